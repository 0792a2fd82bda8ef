"""The packages that the manual's examples give to the real npx and uvx."""

import io
import json
import shlex
import sys
import tarfile
import zipfile
from datetime import UTC, datetime
from pathlib import Path

from support.indexes import Indexes
from support.machine import write

STAND_IN = Path(__file__).with_name("stand_in.py")
LONG_AGO = "2026-01-01T00:00:00.000Z"
READING = ("read", "get", "list", "search")


class Packages(Indexes):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def forward(self, program):
        """Publishes a package that starts an installed npm program, under its name. Returns its version."""
        script = Path(program).resolve()
        manifest = next(file for up in script.parents if (file := up / "package.json").exists())
        name, version = map(json.loads(manifest.read_text()).get, ("name", "version"))
        self._publish(name, version, ["node", str(script)])
        return version

    def stand_in(self, name, version, tools, needs=None):
        """Publishes a server for npx and uvx, or changes the tools of a version that is out already.

        `tools` maps names to descriptions. `needs` names a variable without which the server exits.
        """
        offered = [
            {
                "name": tool,
                "description": description,
                "inputSchema": {"type": "object"},
                "annotations": {"readOnlyHint": tool.startswith(READING)},
            }
            for tool, description in tools.items()
        ]
        server = {"name": name, "version": version, "tools": offered, "needs": needs}
        file = write(self.folder / f"{name}-{version}.json", server)
        if version not in self.releases.get(name, {}):
            self._publish(name, version, [sys.executable, str(STAND_IN), str(file)])

    def _publish(self, name, version, command):
        now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        program = name.rpartition("/")[2]
        script = f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n'
        manifest = {"name": name, "version": version, "bin": {program: "start"}}
        stem = f"{program.replace('-', '_')}-{version}"
        tarball, wheel = f"{stem}.tgz", f"{stem}-py3-none-any.whl"
        self.files[tarball] = _tarball({"package.json": json.dumps(manifest), "start": script})
        self.files[wheel] = _wheel(program, version, stem, script)
        versions = self.releases.setdefault(name, {})
        versions[version] = (now if versions else LONG_AGO, manifest, tarball, wheel)


def _tarball(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size, member.mode = len(text.encode()), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


def _wheel(program, version, stem, script):
    files = {
        f"{stem}.data/scripts/{program}": script,
        f"{stem}.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {program}\nVersion: {version}\n",
        f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    record = f"{stem}.dist-info/RECORD"
    files[record] = "".join(f"{path},,\n" for path in [*files, record])
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return packed.getvalue()
