"""An npm registry, a Python index and an image registry on one loopback port, with toy servers in them."""

import base64
import hashlib
import io
import json
import os
import tarfile
import threading
import zipfile
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from support.machine import SUPPORT

# Each toy has two tools. `greet` tells its own version, and `helped` that of its dependency.
NODE_SERVER = """#!/usr/bin/env node
const described = {greet: "Greets as VERSION.", helped: `Helped by ${require("helper")}.`};
const tools = Object.entries(described).map(([name, description]) => (
  {name, description, inputSchema: {type: "object"}}));
require("readline").createInterface({input: process.stdin}).on("line", (line) => {
  const {id, method, params} = JSON.parse(line);
  const result = {
    "initialize": {protocolVersion: "2025-06-18", capabilities: {tools: {}},
                   serverInfo: {name: "toy", version: `VERSION+${require("helper")}`}},
    "tools/list": {tools},
    "tools/call": {content: [{type: "text", text: described[params?.name]}]},
  }[method];
  const answer = result ? {result} : {error: {code: -32601, message: "no"}};
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, ...answer}));
  if (method === "tools/list" && process.env.TOY_LOG)
    require("fs").appendFileSync(process.env.TOY_LOG, `VERSION+${require("helper")}\\n`);
});
"""
PYTHON_SERVER = """
import json, os, sys, helper

def main():
    described = {"greet": "Greets as VERSION.", "helped": f"Helped by {helper.RELEASE}."}
    tools = [{"name": n, "description": d, "inputSchema": {"type": "object"}} for n, d in described.items()]
    for line in sys.stdin:
        asked = json.loads(line)
        result = {
            "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                           "serverInfo": {"name": "toy", "version": f"VERSION+{helper.RELEASE}"}},
            "tools/list": {"tools": tools},
            "tools/call": {"content": [
                {"type": "text", "text": described.get(asked.get("params", {}).get("name"))}]},
        }.get(asked["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
        if "id" in asked:
            print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
        if asked["method"] == "tools/list" and "TOY_LOG" in os.environ:
            with open(os.environ["TOY_LOG"], "a") as log:
                log.write(f"VERSION+{helper.RELEASE}\\n")
"""
IMAGE_INDEX = "application/vnd.oci.image.index.v1+json"


class Indexes(ThreadingHTTPServer):
    """It forbids caching, so that each start of a runner sees what has been released."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.npm, self.pypi = f"http://{self.host}/npm/", f"http://{self.host}/simple/"
        self.has_dates, self.requests, self.withdrawn, self.token = True, [], set(), None
        self.file_host = self.host  # For Python's files.
        self.releases, self.files, self.manifests = {}, {}, {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def use(self):
        os.environ.update(
            NPM_CONFIG_REGISTRY=self.npm,
            NPM_CONFIG_UPDATE_NOTIFIER="false",
            UV_DEFAULT_INDEX=self.pypi,
            PIP_INDEX_URL=self.pypi,
            YARN_NPM_REGISTRY_SERVER=self.npm,
            YARN_UNSAFE_HTTP_WHITELIST="127.0.0.1",
            PIP_DISABLE_PIP_VERSION_CHECK="1",
        )

    def stop(self):
        self.shutdown()
        self.server_close()

    def release(self, name, version, *, at=None, is_broken=False, python=">=3"):
        """In npm and for Python alike. `helper` is the dependency of all others."""
        time = (at or datetime.now(UTC)).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        manifest = {"name": name, "version": version}
        if name == "helper":
            script, module = f'module.exports = "{version}";', f'RELEASE = "{version}"'
        else:
            manifest |= {"bin": {name: "index.js"}, "dependencies": {"helper": ">=1"}}
            script, module = (text.replace("VERSION", version) for text in (NODE_SERVER, PYTHON_SERVER))
        if is_broken:  # A broken `helper` breaks all that need it.
            script, module = (
                '#!/usr/bin/env node\nthrow "broken release"',
                'raise SystemExit("broken release")',
            )
        tarball, wheel = f"{name}-{version}.tgz", f"{name}-{version}-py3-none-any.whl"
        self.files[tarball] = _tarball({"package.json": json.dumps(manifest), "index.js": script})
        self.files[wheel] = _wheel(name, version, module, python)
        self.releases.setdefault(name, {})[version] = (time, manifest, tarball, wheel)

    def release_probe(self, version="1.0.0", **scripts):
        """`probe` has a tool that fetches. `scripts` are those of its package.json."""
        manifest = {
            "name": "probe",
            "version": version,
            "bin": {"probe-server": "index.js"},
            "scripts": scripts,
        }
        tarball, wheel = f"probe-{version}.tgz", f"probe-{version}-py3-none-any.whl"
        script, module = ((SUPPORT / f"probe_server.{ending}").read_text() for ending in ("js", "py"))
        self.files[tarball] = _tarball({"package.json": json.dumps(manifest), "index.js": script})
        self.files[wheel] = _wheel("probe", version, module, ">=3")
        self.releases.setdefault("probe", {})[version] = ("2026-01-01T00:00:00Z", manifest, tarball, wheel)

    def release_source(self, name, code):
        """For Python, without a wheel. Its build runs `code`."""
        wheel, source = f"{name}-1.0.0-py3-none-any.whl", f"{name}-1.0.0.tar.gz"
        content = _wheel(name, "1.0.0", PYTHON_SERVER.replace("VERSION", "1.0.0"), ">=3")
        backend = f"import pathlib\n{code}\ndef build_wheel(folder, *_, **__):\n"
        backend += f"    pathlib.Path(folder, {wheel!r}).write_bytes({content!r})\n    return {wheel!r}\n"
        project = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
        self.files[source] = _tarball({"pyproject.toml": project, "backend.py": backend})
        self.releases[name] = {"1.0.0": ("2026-01-01T00:00:00Z", {}, None, source)}

    def mirror(self, folder, *, with_dependencies=False):
        """Serves an installed npm package."""
        manifest, packed = json.loads((folder / "package.json").read_text()), io.BytesIO()
        name, version = manifest["name"], manifest["version"]
        if version in self.releases.get(name, {}):
            return
        with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
            archive.add(folder, "package")
        self.files[tarball := f"{name.replace('/', '-')}-{version}.tgz"] = packed.getvalue()
        self.releases.setdefault(name, {})[version] = ("2026-01-01T00:00:00Z", manifest, tarball, None)
        needed = manifest.get("dependencies", {}) | manifest.get("peerDependencies", {})
        for other in needed if with_dependencies else ():
            places = (each / "node_modules" / other for each in (folder, *folder.parents))
            if found := next(filter(os.path.exists, places), None):
                self.mirror(found, with_dependencies=True)

    def push(self, image, tag):
        """Returns the digest of a new multi-platform image."""
        content = json.dumps(
            {
                "schemaVersion": 2,
                "mediaType": IMAGE_INDEX,
                "manifests": [],
                "annotations": {"build": str(len(self.manifests))},
            }
        ).encode()
        self.manifests[image, tag] = self.manifests[image, _digest(content)] = content
        return _digest(content)

    def packument(self, name):
        versions = {
            version: manifest
            | {"dist": self._dist(tarball)}
            | ({"deprecated": "Broken."} if (name, version) in self.withdrawn else {})
            for version, (_, manifest, tarball, _) in self.releases[name].items()
        }
        times = {"time": {version: each[0] for version, each in self.releases[name].items()}}
        latest = {"latest": list(versions)[-1]}
        return {"name": name, "dist-tags": latest, "versions": versions} | (times if self.has_dates else {})

    def _dist(self, tarball):
        integrity = base64.b64encode(hashlib.sha512(self.files[tarball]).digest()).decode()
        return {"tarball": f"http://{self.host}/files/{tarball}", "integrity": f"sha512-{integrity}"}

    def project(self, name):
        files = [
            {
                "filename": wheel,
                "url": f"http://{self.file_host}/files/{wheel}",
                "hashes": {"sha256": hashlib.sha256(self.files[wheel]).hexdigest()},
                "yanked": (name, version) in self.withdrawn,
            }
            | ({"upload-time": time} if self.has_dates else {})
            for version, (time, _, _, wheel) in self.releases[name].items()
        ]
        return {"meta": {"api-version": "1.1"}, "name": name, "files": files}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        indexes = self.server
        indexes.requests.append(self.path)
        kind, _, name = unquote(self.path).strip("/").partition("/")
        try:
            if indexes.token and self.headers.get("Authorization") != f"Bearer {indexes.token}":
                self.reply(b'{"error": "no token"}', "application/json", 401)
            elif kind == "npm":
                self.reply(json.dumps(indexes.packument(name)).encode(), "application/json")
            elif kind == "simple":
                self.reply(json.dumps(indexes.project(name)).encode(), "application/vnd.pypi.simple.v1+json")
            elif kind == "v2" and name:
                image, _, reference = name.partition("/manifests/")
                self.reply(indexes.manifests[image, reference], IMAGE_INDEX)
            else:
                self.reply(b"{}" if kind == "v2" else indexes.files[name], "application/octet-stream")
        except KeyError:
            self.reply(b'{"error": "not found"}', "application/json", 404)

    do_HEAD = do_GET

    def reply(self, content, kind, status=200):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Cache-Control", "max-age=0")
        self.send_header("Docker-Content-Digest", _digest(content))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)


def _digest(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def _tarball(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size, member.mode = len(text.encode()), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


def _wheel(name, version, module, python):
    info, is_server = f"{name}-{version}.dist-info", name != "helper"
    files = {
        f"{name}.py": module,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        + f"Requires-Python: {python}\n"
        + "Requires-Dist: helper>=1\n" * is_server,
        f"{info}/WHEEL": "Wheel-Version: 1.0\nGenerator: test\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n" * is_server,
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return packed.getvalue()
