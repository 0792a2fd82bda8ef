"""The SDK's streamable HTTP and legacy SSE transports, with the entry's headers and mcpctl's login."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import anyio
import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared import inbound
from mcp.shared.message import ClientMessageMetadata, SessionMessage
from mcp_types import JSONRPCError, jsonrpc_message_adapter

from mcpctl.connect import diagnose
from mcpctl.connect.channel import Caller, Channel, Rejected, SessionExpired
from mcpctl.connect.header_auth import HeaderAuth
from mcpctl.connect.network import http_client
from mcpctl.connect.network_causes import route
from mcpctl.connect.oauth.tokens import stored_auth
from mcpctl.connect.prepared import Prepared
from mcpctl.connect.protocol import NEW_VERSION, VERSION, meta_of
from mcpctl.connect.rpc import NOT_MCP, Id, RpcError
from mcpctl.connect.wire import MAX_MESSAGE_BYTES, TOO_BIG, encode, readable
from mcpctl.errors import Failed, McpctlError
from mcpctl.formats.values import Table, table_at
from mcpctl.secrets.vault import Vault

_CONNECT_SECONDS = 30
_ABOUT_THE_SESSION = re.compile("(?i)session|not initialized")
_OWN_REQUEST = re.compile(rb'\{"jsonrpc":"2.0","id":(\d+),"method"')
# How the SDK words an error of its own, which it passes off as the server's.
_SDK_ERRORS = {
    "Failed to parse": NOT_MCP,
    "Unexpected content type": NOT_MCP,
    "server answered a request with 202": NOT_MCP,
    "SSE stream failed": TOO_BIG,
}


class _Body(httpx2.AsyncByteStream):
    """A response's body, unpacked, bounded, and without the broken characters that the SDK would refuse."""

    def __init__(self, response: httpx2.Response, on_whole_json: Callable[[bytearray], None]) -> None:
        self._on_whole_json = on_whole_json
        self._raw = httpx2.Response(
            response.status_code, headers=response.headers.copy(), stream=response.stream
        )
        self._is_events = "text/event-stream" in response.headers.get("content-type", "")
        response.headers.pop("content-encoding", None)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        pending = bytearray()
        async for chunk in self._raw.aiter_bytes():
            pending += chunk
            if len(pending) > MAX_MESSAGE_BYTES:
                raise httpx2.ReadError(TOO_BIG)
            if self._is_events and (b"\n" in chunk or b"\r" in chunk):
                whole_lines = max(pending.rfind(b"\n"), pending.rfind(b"\r")) + 1
                yield readable(pending[:whole_lines]).encode()
                del pending[:whole_lines]
        if not self._is_events:
            self._on_whole_json(pending)
        yield readable(pending).encode()

    async def aclose(self) -> None:
        await self._raw.aclose()


class Http(Channel):
    max_requests = 200  # Each holds a socket, and macOS gives a process 256.

    def __init__(self, prepared: Prepared, caller: Caller, vault: Vault) -> None:
        self._vault, self._is_sse = vault, prepared.server.transport == "sse"
        self._outbox: asyncio.Queue[Table] = asyncio.Queue()
        self._login_scopes: list[str] = []
        self._rejections: dict[Id | None, Rejected] = {}  # By request. None is the legacy SSE stream.
        self._pings: set[Id] = set()  # Those that test the session.
        self._has_session = False
        self._header_maps: dict[str, dict[tuple[str, ...], str]] = {}
        super().__init__(prepared, caller)

    def send(self, message: Table) -> None:
        self._outbox.put_nowait(message)

    def no_answer(self, seconds: float, setting: str) -> Failed:
        message = f"no answer within {seconds:g} s{route(self.prepared)} (timed out)"
        return Failed(message, f"If it is only slow, raise {setting}.")

    def callable_tools(self, tools: list[Table]) -> list[Table]:
        """The new protocol repeats marked arguments in headers, and forbids a tool whose marks are wrong."""
        if self.version != NEW_VERSION:
            return tools
        kept = []
        for tool in tools:
            if inbound.find_invalid_x_mcp_header(tool["inputSchema"]):
                self.warnings[
                    f"its tool '{tool['name'][:100]}' has a wrong x-mcp-header, and is left out"
                ] = None
            else:
                self._header_maps[tool["name"]] = inbound.x_mcp_header_map(tool["inputSchema"])
                kept.append(tool)
        return kept

    async def _live(self) -> None:
        # Cancelled anyio's way, which lets the SDK save a renewed token and end the session.
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._converse)
                await self.closing.wait()
                tasks.cancel_scope.cancel()
        except Exception as error:
            raise self._rejections.get(None) or self._explain(error) from None

    async def _converse(self) -> None:
        async with self._streams() as (incoming, outgoing), anyio.create_task_group() as tasks:
            tasks.start_soon(self._write, outgoing)
            self.opened.set()
            async for received in incoming:
                if isinstance(received, Exception):  # An unreadable message that belongs to no request.
                    self.caller.on_noise("an event that cannot be parsed")
                    continue
                message = received.message
                if isinstance(message, JSONRPCError) and (error := self._own_error(received)):
                    tasks.start_soon(self._fail, message.id, error)
                else:
                    await self.peer.receive(message.model_dump(exclude_unset=True))
            raise Failed("closed the connection")

    @asynccontextmanager
    async def _streams(self) -> AsyncIterator[Any]:
        prepared, url = self.prepared, self.prepared.server.url or ""
        auth: httpx2.Auth | None = None
        if not prepared.has_own_credentials:
            auth = stored_auth(prepared, self._vault, self._login_scopes)
        if prepared.header_command:
            auth = HeaderAuth(prepared.header_command, auth)

        def client(*_: Any, **__: Any) -> httpx2.AsyncClient:
            # The entry's timeouts bound each request, so reading has none of its own.
            timeout = httpx2.Timeout(max(_CONNECT_SECONDS, prepared.startup_seconds or 0), read=None)
            return http_client(
                headers=prepared.headers,
                auth=auth,
                timeout=timeout,
                event_hooks={"response": [self._observe]},
            )

        if self._is_sse:
            async with sse_client(
                url, auth=auth, httpx_client_factory=client, max_sse_event_size=MAX_MESSAGE_BYTES
            ) as streams:
                yield streams
        else:
            async with (
                client() as http,
                streamable_http_client(
                    url,
                    http_client=http,
                    max_sse_event_size=MAX_MESSAGE_BYTES,
                    keep_open_on_network_error=True,
                ) as streams,
            ):
                yield streams

    async def _write(self, outgoing: Any) -> None:
        while True:
            message = await self._outbox.get()
            try:
                typed = jsonrpc_message_adapter.validate_json(encode(message), by_name=False)
            except ValueError:
                if "method" in message and "id" in message:
                    self.peer.fail(
                        message["id"], Failed("the request is nested too deeply, or has invalid Unicode")
                    )
                continue
            try:
                await outgoing.send(
                    SessionMessage(typed, ClientMessageMetadata(headers=self._headers(message)))
                )
            except (anyio.BrokenResourceError, anyio.ClosedResourceError):
                raise Failed("closed the connection") from None

    def _headers(self, message: Table) -> dict[str, str]:
        method, params = message.get("method", ""), table_at(message, ("params",))
        version = meta_of(params).get(VERSION) or self.version
        headers = {inbound.MCP_PROTOCOL_VERSION_HEADER: version} if version else {}
        if version == NEW_VERSION and method:
            headers[inbound.MCP_METHOD_HEADER] = inbound.encode_header_value(method)
            name = params.get(inbound.NAME_BEARING_METHODS.get(method, "taskId"))
            if isinstance(name, str):
                headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(name)
                marked = self._header_maps.get(name, {}) if method == "tools/call" else {}
                headers |= inbound.mcp_param_headers(marked, table_at(params, ("arguments",)))
        return headers

    async def _observe(self, response: httpx2.Response) -> None:
        """Keeps what the SDK does not hand on: the status and the body that turned a request down."""
        request = response.request
        response.stream = _Body(response, partial(self._expect_an_answer, response))
        self._has_session |= response.is_success and "mcp-session-id" in response.headers
        if request.method != "POST" and not self._is_sse:  # Those are optional, and may be refused.
            return
        is_sse_post = self._is_sse and request.method == "POST"
        is_rejected = not response.is_success or (diagnose.is_web_page(response) and not is_sse_post)
        if not is_rejected and not self._rejections:
            return
        sent = json.loads(request.content) if request.method == "POST" else {}
        key = sent.get("id")
        self._rejections.pop(key, None)  # A redirect or a renewed token has brought a second response.
        if not is_rejected:
            return
        await response.aread()
        error = diagnose.rejection(response, self.prepared)
        if is_sse_post and response.is_error and "www-authenticate" not in response.headers:
            response.status_code = 202  # Or the SDK would end the connection, and all other calls with it.
            if "method" in sent and key is not None:
                self.peer.fail(key, error)
        elif not sent or ("method" in sent and key in self.peer.waiting):
            self._rejections[key] = error

    def _expect_an_answer(self, response: httpx2.Response, body: bytearray) -> None:
        """The SDK would go on waiting after a body that answers another request."""
        is_answer = response.status_code == 200 and response.request.method == "POST" and not self._is_sse
        found = _OWN_REQUEST.match(response.request.content) if is_answer else None
        if found and body.startswith(b"{") and not re.search(rb'"error"|"id"\s*:\s*"?%s\b' % found[1], body):
            self.peer.fail(int(found[1]), Failed(NOT_MCP))

    def _own_error(self, received: Any) -> McpctlError | None:
        """None for an error that the server sent in the usual way."""
        rejection = self._rejections.pop(received.message.id, None)
        if cause := getattr(received.metadata, "cause", None):
            return self._explain(cause)
        if rejection:
            return rejection
        text = received.message.error.message
        known = next((ours for start, ours in _SDK_ERRORS.items() if text.startswith(start)), None)
        if known or received.metadata:
            return Failed(known or "closed the connection before it answered")
        return None

    def _explain(self, error: BaseException) -> McpctlError:
        return diagnose.explain(error, self.prepared, self._login_scopes)

    async def _fail(self, request_id: Any, error: McpctlError) -> None:
        if isinstance(error, Rejected) and request_id not in self._pings and await self._lost_session(error):
            self.over.set()
            if error.status == 404 or _ABOUT_THE_SESSION.search(error.said):
                error = SessionExpired(error.message)
        self.peer.fail(request_id, error)

    async def _lost_session(self, error: Rejected) -> bool:
        """The protocol's sign is 404. Many servers say 400, and some use both for a call's own fault."""
        if not self._has_session or self.version == NEW_VERSION or error.status not in (400, 404):
            return False
        if error.status == 404 and (error.answer is None or _ABOUT_THE_SESSION.search(error.said)):
            return True
        self._pings.add(ping := self.peer.new_id())
        try:
            with anyio.move_on_after(_CONNECT_SECONDS):
                await self.peer.request("ping", request_id=ping)
        except (McpctlError, RpcError) as failure:
            return isinstance(failure, Rejected) and failure.message == error.message
        finally:
            self._pings.discard(ping)
        return False
