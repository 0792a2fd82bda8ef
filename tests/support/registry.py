"""An MCP registry on loopback, with the reads of its API. It is an OAuth provider too."""

import threading
from urllib.parse import parse_qsl, unquote, urlsplit

from support import provider

OFFICIAL = "io.modelcontextprotocol.registry/official"


def npm_package(identifier="notes-mcp", version="1.0.0", **more):
    return {
        "registryType": "npm",
        "identifier": identifier,
        "version": version,
        "transport": {"type": "stdio"},
    } | more


def server_json(name="com.example/notes", version="1.0.0", description="Keeps notes.", **more):
    ways = more or {"packages": [npm_package(version=version)]}
    return {"name": name, "version": version, "description": description} | ways


class Registry(provider.Provider):
    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = _Handler
        self.url = self.resource = f"{self.base}/team"
        self.rows, self.requests, self.answers = [], [], []
        self.page_size = 100
        self.faults = []  # What the next requests get instead: "hang", or a status, a body and headers.
        self.wants = None  # "login", or the value of an X-Api-Key.
        self.is_over = threading.Event()

    def publish(self, server, status="active", **facts):
        self.rows.append({"server": server, "_meta": {OFFICIAL: {"status": status, **facts}}})

    def read(self, path, query):
        with_deleted = query.get("include_deleted") == "true"
        rows = [row for row in self.rows if with_deleted or row["_meta"][OFFICIAL]["status"] != "deleted"]
        latest = {row["server"]["name"]: row for row in rows}
        if path == ["servers"]:
            rows = list(latest.values()) if query.get("version") == "latest" else rows
            found = [row for row in rows if query.get("search", "").lower() in row["server"]["name"].lower()]
            found.sort(key=lambda row: row["server"]["name"])
            start = int(query.get("cursor", "at 0")[3:])
            end = start + min(self.page_size, int(query.get("limit", 30)))
            more = {"nextCursor": f"at {end}"} if found[end:] else {}
            return 200, {"servers": found[start:end], "metadata": {"count": len(found[start:end]), **more}}
        if len(path) == 4 and path[::2] == ["servers", "versions"]:
            versions = {row["server"]["version"]: row for row in rows if row["server"]["name"] == path[1]}
            if row := latest.get(path[1]) if path[3] == "latest" else versions.get(path[3]):
                return 200, row
        return 404, {"error": "Server not found"}


class _Handler(provider.Handler):
    def do_GET(self):
        registry, url = self.server, urlsplit(self.path)
        if not url.path.startswith("/team/v0.1/"):
            return super().do_GET() if "well-known" in url.path or "auth" in url.path else self.answer(404)
        query = dict(parse_qsl(url.query))
        registry.requests.append((url.path.removeprefix("/team"), query, self.headers))
        if registry.faults:
            fault = registry.faults.pop(0)
            return registry.is_over.wait() if fault == "hang" else self.answer(*fault[:2], **fault[2])
        token = self.headers.get("authorization", "").removeprefix("Bearer ")
        if registry.wants == "login" and token not in registry.valid:
            metadata = f"{registry.base}/.well-known/oauth-protected-resource/team"
            return self.answer(401, www_authenticate=f'Bearer resource_metadata="{metadata}"')
        if registry.wants not in (None, "login", self.headers.get("x-api-key")):
            return self.answer(403, {"detail": f"no such key: {self.headers.get('x-api-key')}"})
        answer = registry.read([unquote(part) for part in url.path.split("/")[3:]], query)
        registry.answers.append(answer)
        return self.answer(*answer)
