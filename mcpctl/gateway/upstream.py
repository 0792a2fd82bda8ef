"""One server behind the gateway: its long-lived connection, what it offers, and its restarts."""

import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, Literal, TypeVar

import anyio
import mcp_types as types
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from mcpctl.config.entries import Entry
from mcpctl.connect.diagnose import explain
from mcpctl.connect.prepare import Preparer
from mcpctl.connect.session import Connection, connect, is_stateless
from mcpctl.errors import Failed, LoginNeeded, McpctlError
from mcpctl.secrets.mask import Redactor

T = TypeVar("T")
Kind = Literal["tools", "prompts", "resources", "resource_templates"]
KINDS: tuple[Kind, ...] = ("tools", "prompts", "resources", "resource_templates")

_RESTART_DELAYS = (0.25, 0.5, 1, 2, 4, 8, 16, 30)  # After these, only a request or `refresh` tries again.
_HEALTHY_SECONDS = 30
_LOGIN_POLL_SECONDS = 1
_RELIST_PAUSE_SECONDS = 0.05
_LIST_CHANGES = (
    types.ToolListChangedNotification,
    types.PromptListChangedNotification,
    types.ResourceListChangedNotification,
)


class Upstream:
    def __init__(
        self, entry: Entry, preparer: Preparer, on_error: Callable[[str, McpctlError], None]
    ) -> None:
        self.entry, self.name, self.rules = entry, entry.name, preparer.rules(entry)
        self.offers: dict[Kind, list[Any]] = {kind: [] for kind in KINDS}  # Kept while it is down.
        self.error: McpctlError | None = None
        self.connection: Connection | None = None
        self.redactor = Redactor()
        self.started = anyio.Event()  # The first attempt is over, well or not.
        self.turn = anyio.Lock() if self.rules.server.supports_parallel_tool_calls is False else None
        self.on_change: Callable[[Kind], Awaitable[None]] | None = None
        self._preparer, self._on_error = preparer, on_error
        self._attempt_over, self._wake, self._stale = anyio.Event(), anyio.Event(), anyio.Event()

    async def supervise(self) -> None:
        restarts: int | None = None  # A server that never started is left out.
        while True:
            credentials, since = self._preparer.vault.stamp(), anyio.current_time()
            try:
                await self._stay_connected()
            except McpctlError as error:
                self.error = error
                self._on_error(self.name, error)
            if self.connection:
                restarts = 0 if anyio.current_time() - since > _HEALTHY_SECONDS else restarts or 0
            else:
                self._wake = anyio.Event()
                self._finish_attempt()
            self.connection, delay = None, math.inf
            if restarts is not None and restarts < len(_RESTART_DELAYS) and not self.needs_login:
                delay, restarts = _RESTART_DELAYS[restarts], restarts + 1
            with anyio.move_on_after(delay):
                await self._wait_for_a_reason(credentials)

    @property
    def needs_login(self) -> bool:
        return isinstance(self.error, LoginNeeded)

    async def _wait_for_a_reason(self, credentials: object) -> None:
        while not self._wake.is_set() and not (
            self.needs_login and self._preparer.vault.stamp() != credentials
        ):
            with anyio.move_on_after(_LOGIN_POLL_SECONDS if self.needs_login else None):
                await self._wake.wait()

    def _finish_attempt(self) -> None:
        self.started.set()
        self._attempt_over.set()
        self._attempt_over = anyio.Event()

    async def _stay_connected(self) -> None:
        prepared = self._preparer.prepare(self.entry)
        self.redactor = prepared.redactor
        async with connect(prepared, self._preparer.vault, self._on_message) as connection:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._listen, connection)
                await self._load(connection)
                self.connection, self.error, self._wake = connection, None, anyio.Event()
                self._finish_attempt()
                tasks.start_soon(self._reload_when_stale, connection)
                await connection.evidence.ended.wait()
                tasks.cancel_scope.cancel()
            raise ConnectionClosedError(types.CONNECTION_CLOSED, "closed")

    async def _load(self, connection: Connection) -> None:
        client = connection.client
        found: dict[Kind, list[Any]] = {"tools": await connection.tools()}
        for kind in KINDS[1:]:
            found[kind] = []
            if getattr(client.server_capabilities, "prompts" if kind == "prompts" else "resources"):
                with suppress(MCPError):  # Many offer resources and no templates.
                    found[kind] = await connection.all_pages(getattr(client, f"list_{kind}"), kind)
        for kind, items in found.items():
            changed, self.offers[kind] = items != self.offers[kind], items
            if changed and self.on_change:
                await self.on_change(kind)

    async def _on_message(self, message: Any) -> None:
        if isinstance(message, _LIST_CHANGES):
            self._stale.set()

    async def _listen(self, connection: Connection) -> None:
        if is_stateless(connection.client.protocol_version):
            with suppress(Exception):  # Without it the lists are only older, and `refresh` renews them.
                async with connection.client.listen(
                    tools_list_changed=True, prompts_list_changed=True, resources_list_changed=True
                ) as changes:
                    async for _ in changes:
                        self._stale.set()

    async def _reload_when_stale(self, connection: Connection) -> None:
        while True:
            await self._stale.wait()
            self._stale = anyio.Event()
            with suppress(Exception):  # The next request finds out what is wrong, and reports it.
                await self._load(connection)
            await anyio.sleep(_RELIST_PAUSE_SECONDS)

    async def connected(self) -> Connection:
        """A server that is down gets one attempt, now."""
        if self.connection is None or self.connection.evidence.ended.is_set():
            attempt_over = self._attempt_over
            self._wake.set()
            await attempt_over.wait()
        if self.connection is None:
            raise self.error.with_traceback(None) if self.error else Failed("is not connected")
        return self.connection

    async def refresh(self) -> None:
        was_connected = self.connection is not None
        with suppress(McpctlError, MCPError):
            await (self.request(self._load) if was_connected else self.connected())

    async def request(self, send: Callable[[Connection], Awaitable[T]]) -> T:
        try:
            return await self._send_once(send)
        except SessionNotFoundError:  # The one answer which proves that the request did not run.
            return await self._send_once(send)

    async def _send_once(self, send: Callable[[Connection], Awaitable[T]]) -> T:
        connection = await self.connected()
        evidence = connection.evidence
        try:
            result = await send(connection)
        except Exception as error:
            is_rejected = evidence.http_status in (400, 404) and not is_stateless(
                connection.client.protocol_version
            )
            if is_rejected or isinstance(error, ConnectionClosedError | SessionNotFoundError):
                evidence.ended.set()
            if isinstance(error, SessionNotFoundError):
                raise
            if type(error) is MCPError and not is_rejected:  # The server's own error goes on to the client.
                raise MCPError(**self.redactor.known_in_data(error.error.model_dump())) from None
            explained = explain(error, connection.prepared, evidence)
            if is_rejected:
                explained.hint = "The server may have restarted. mcpctl connects anew, so try again."
            self.error = explained if isinstance(explained, LoginNeeded) else self.error
            raise explained from None
        self.error = None
        return result
