"""One connection to one server, over any transport and protocol version."""

import math
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import anyio
from mcp import Client
from mcp.shared.exceptions import MCPError
from mcp_types import METHOD_NOT_FOUND, CallToolResult, Implementation, Tool

from mcpctl import __version__
from mcpctl.connect.diagnose import NoAnswer, explain
from mcpctl.connect.evidence import Evidence
from mcpctl.connect.prepare import Prepared
from mcpctl.connect.repairs import usable_tools
from mcpctl.connect.stdio import stdio_transport
from mcpctl.errors import Failed
from mcpctl.formats.values import Table
from mcpctl.secrets.store import Vault

MAX_PAGES = 1000
MAX_ITEMS = 50_000
_FIRST_STATELESS_VERSION = "2026-07-28"


def is_stateless(protocol_version: str) -> bool:
    return protocol_version >= _FIRST_STATELESS_VERSION


@contextmanager
def _within(seconds: float | None, setting: str) -> Iterator[None]:
    with anyio.move_on_after(seconds) as scope:
        yield
    if scope.cancelled_caught:
        raise NoAnswer(seconds or 0, setting)


@dataclass(frozen=True)
class Connection:
    client: Client
    prepared: Prepared
    evidence: Evidence

    async def all_pages(self, fetch: Callable[..., Awaitable[Any]], attribute: str) -> list[Any]:
        items: list[Any] = []
        cursors: list[str | None] = [None]
        with _within(self.prepared.startup_seconds, "startup_timeout_sec"):
            while len(cursors) <= MAX_PAGES and len(items) <= MAX_ITEMS:
                page = await fetch(cursor=cursors[-1])
                items += getattr(page, attribute)
                if not page.next_cursor:
                    return items
                if page.next_cursor in cursors:
                    break
                cursors.append(page.next_cursor)
        raise Failed(f"its list of {attribute} does not end, and was cut off after {len(cursors)} pages")

    async def tools(self) -> list[Tool]:
        try:
            return await self.all_pages(self.client.list_tools, "tools")
        except MCPError as error:
            if error.code == METHOD_NOT_FOUND and self.client.server_capabilities.tools is None:
                return []
            raise

    async def call(
        self, tool: str, arguments: Table | None, on_progress: Any = None, meta: Any = None
    ) -> CallToolResult:
        with _within(self.prepared.server.tool_timeout_sec, "tool_timeout_sec"):
            return await self.client.call_tool(tool, arguments, progress_callback=on_progress, meta=meta)


@asynccontextmanager
async def connect(prepared: Prepared, vault: Vault, on_message: Any = None) -> AsyncIterator[Connection]:
    """Whatever goes wrong, in the block too, leaves as an McpctlError."""
    deadline = anyio.current_time() + prepared.startup_seconds
    modes: tuple[Literal["auto", "legacy"], ...] = ("auto", "legacy")
    for mode in modes:
        evidence = Evidence()
        try:
            with anyio.CancelScope(deadline=deadline) as starting:
                async with _client(prepared, vault, evidence, mode, on_message) as client:
                    starting.deadline, evidence.is_ready = math.inf, True
                    yield Connection(client, prepared, evidence)
            if evidence.is_ready:
                return
            raise NoAnswer(prepared.startup_seconds, "startup_timeout_sec or MCP_TIMEOUT")
        except Exception as error:
            # Some older servers exit on the probe for the newer protocol.
            if mode == "legacy" or evidence.is_ready or evidence.exit_code is None:
                raise explain(error, prepared, evidence) from None


def _client(prepared: Prepared, vault: Vault, evidence: Evidence, mode: Any, on_message: Any) -> Client:
    async def bound_the_probe(message: Any, call_next: Any) -> Any:
        """Other older servers ignore the probe. They get half of the time for the handshake."""
        if message.method != "server/discover":
            return await call_next(message)
        with anyio.move_on_after(prepared.startup_seconds / 2):
            return await call_next(message)
        raise MCPError(METHOD_NOT_FOUND, "no answer to server/discover")

    async def repair_tools(message: Any, call_next: Any) -> Any:
        result = await call_next(message)
        return usable_tools(result, evidence.warnings) if message.method == "tools/list" else result

    return Client(
        _transport(prepared, vault, evidence),
        mode=mode,
        client_info=Implementation(name="mcpctl", version=__version__),
        message_handler=on_message,
        middleware=[repair_tools, *[bound_the_probe] * (prepared.server.transport == "stdio")],
        validate_tool_results=False,
        cache=None,
    )


@asynccontextmanager
async def _transport(prepared: Prepared, vault: Vault, evidence: Evidence) -> AsyncIterator[Any]:
    if prepared.server.transport == "stdio":
        transport = stdio_transport(prepared, evidence)
    else:
        from mcpctl.connect.http import remote_transport

        transport = remote_transport(prepared, vault, evidence)
    async with transport as (incoming, outgoing):
        yield _Watched(incoming, evidence), outgoing


class _Watched:
    """The incoming stream, which notes its own end. The SDK tells only the next caller."""

    def __init__(self, stream: Any, evidence: Evidence) -> None:
        self._stream, self._evidence = stream, evidence

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    async def __aenter__(self) -> "_Watched":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stream.aclose()

    def __aiter__(self) -> "_Watched":
        return self

    async def __anext__(self) -> Any:
        try:
            return await self._stream.receive()
        except anyio.EndOfStream:
            self._evidence.ended.set()
            raise StopAsyncIteration from None
