"""A server made with the Python SDK: sdk_server.py LOG stdio. `forks.py` serves it as http, sse or oauth."""

import json
import sys

from authorization import Provider
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

LOG, KIND = sys.argv[1:]


def log(event, **facts):
    with open(LOG, "a") as file:
        file.write(json.dumps({"event": event, **facts}) + "\n")


def build(**options):
    server = MCPServer("sdk", instructions="Be kind.", log_level="CRITICAL", **options)

    @server.tool()
    def add(a: int, b: float = 0) -> float:
        """Adds two numbers."""
        return float(a + b)

    @server.tool(structured_output=False)
    def typed(text: str = "", flag: bool = False, items: list[int] | None = None) -> str:
        return json.dumps([text, flag, items])

    @server.tool(structured_output=False)
    def big(size: int) -> str:
        return "é" * size

    @server.tool()
    def image() -> Image:
        return Image(data=bytes(range(256)), format="png")

    @server.tool()
    def fail() -> str:
        raise ToolError("it went wrong")

    @server.tool()
    async def steps(ctx: Context) -> str:
        for step in (1, 2):
            await ctx.report_progress(step, 2, f"step {step}")
        return "done"

    @server.tool()
    async def grow(ctx: Context) -> str:
        server.add_tool(lambda: "new", name="grown")
        await ctx.notify_tools_changed()
        return "grew"

    server.prompt(name="greet")(lambda name: f"Hello {name}")
    server.resource("note://kind", name="kind")(lambda: KIND)
    server.resource(KIND + "://item/{number}", name="item")(lambda number: f"{KIND} item {number}")
    return server


def web_app(base):
    provider = Provider(base, log)
    auth = AuthSettings(
        issuer_url=base,
        resource_server_url=f"{base}/mcp",
        client_registration_options=ClientRegistrationOptions(enabled=True, default_scopes=["read", "write"]),
        revocation_options=RevocationOptions(enabled=True),
        validate_token_resource=True,
    )
    server = build(auth_server_provider=provider, auth=auth) if KIND == "oauth" else build()
    inner = server.sse_app() if KIND == "sse" else server.streamable_http_app()

    async def app(scope, receive, send):
        if scope["type"] != "http":
            return await inner(scope, receive, send)
        request = Request(scope, receive)
        log("request", path=request.url.path, headers=dict(request.headers))
        respond = inner
        if request.url.path == "/control":
            provider.control(await request.json())
            respond = JSONResponse({})
        elif request.url.path.startswith("/status/"):
            respond = Response(
                status_code=int(request.url.path[8:]), headers={"location": "http://localhost:9/"}
            )
        elif request.url.path == "/page":
            respond = HTMLResponse("<html>")
        return await respond(scope, receive, send)

    return app


if __name__ == "__main__":
    build().run()
