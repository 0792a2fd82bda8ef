"""A Python SDK server with every feature: feature_server.py both|old|new. `forks.py` serves it over HTTP."""

import sys
import warnings
from typing import Annotated

import anyio
import mcp_types as types
from mcp.server.mcpserver import Context, Elicit, Image, ListRoots, MCPServer, Resolve, Sample
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError
from mcp.shared.message import SessionMessage
from pydantic import BaseModel

[PROTOCOL] = sys.argv[1:]
REFUSED = {"old": "server/discover", "new": "initialize"}.get(PROTOCOL, "nothing")
warnings.simplefilter("ignore")


async def one_protocol(ctx, call_next):
    if ctx.method == REFUSED:
        raise MCPError(-32601, "Method not found")
    return await call_next(ctx)


server = MCPServer("features", instructions="Be kind.", log_level="CRITICAL", middleware=[one_protocol])
started, cancelled = anyio.Event(), anyio.Event()


class Person(BaseModel):
    name: str


def who():
    return Elicit("Who?", Person)


def a_word():
    message = types.SamplingMessage(role="user", content=types.TextContent(type="text", text="A word"))
    return Sample([message], max_tokens=5)


def the_roots():
    return ListRoots()


@server.tool()
def greet(person: Annotated[Person, Resolve(who)]) -> str:
    return f"Hello {person.name}"


@server.tool()
def sample(word: Annotated[types.CreateMessageResult, Resolve(a_word)]) -> str:
    return word.content.text


@server.tool()
def roots(found: Annotated[types.ListRootsResult, Resolve(the_roots)]) -> str:
    return str(found.roots[0].uri)


@server.tool()
def client(ctx: Context) -> str:
    return ctx.client_capabilities.model_dump_json(exclude_none=True)


@server.tool()
def numbers() -> list[int]:
    return [1, 2]


@server.tool()
def image() -> Image:
    return Image(data=bytes(range(256)), format="png")


@server.tool()
def fail() -> str:
    raise ToolError("it went wrong")


@server.tool()
def withheld() -> str:
    return "ran"


@server.tool()
async def steps(ctx: Context) -> str:
    for step in (1, 2):
        await ctx.report_progress(step, 2, f"step {step}")
    await ctx.warning("careful")
    return "done"


@server.tool()
async def endless() -> str:
    started.set()
    try:
        await anyio.sleep_forever()
    finally:
        cancelled.set()


@server.tool()
async def when(event: str) -> str:
    await {"started": started, "cancelled": cancelled}[event].wait()
    return event


@server.tool()
async def change(ctx: Context) -> str:
    server.add_tool(lambda: "new", name="grown")
    if ctx.protocol_version < "2026":
        await ctx.session.send_tool_list_changed()
        await ctx.session.send_resource_updated("note://one")
    else:
        await ctx.notify_tools_changed()
        await ctx.notify_resource_updated("note://one")
    return "changed"


@server.completion()
async def complete(ref, argument, context):
    return types.Completion(values=[argument.value + "da"])


async def accept(ctx, params):
    return types.EmptyResult()


for method, params in [
    ("resources/subscribe", types.SubscribeRequestParams),
    ("resources/unsubscribe", types.UnsubscribeRequestParams),
    ("logging/setLevel", types.SetLevelRequestParams),
]:
    server._lowlevel_server.add_request_handler(method, params, accept)

server.prompt(name="welcome")(lambda name: f"Welcome {name}")
server.resource("note://one", name="one")(lambda: "first")
server.resource("item://{number}", name="item")(lambda number: f"item {number}")


async def on_stdio():
    """The SDK settles on the protocol of the first message that it sees, even of one that it refuses."""
    inner, (passed, kept) = server._lowlevel_server, anyio.create_memory_object_stream()
    async with stdio_server() as (incoming, outgoing), anyio.create_task_group() as tasks, passed:
        tasks.start_soon(inner.run, kept, outgoing, inner.create_initialization_options())
        async for item in incoming:
            if getattr(item.message, "method", None) == REFUSED:
                error = types.ErrorData(code=-32601, message="Method not found")
                await outgoing.send(
                    SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=item.message.id, error=error))
                )
            else:
                await passed.send(item)


def web_app(base):
    return server.streamable_http_app()


if __name__ == "__main__":
    anyio.run(on_stdio)
