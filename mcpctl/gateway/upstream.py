"""One server behind the gateway: its long-lived connection and its restarts."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from mcpctl.config.entries import Entry
from mcpctl.connect.channel import Rejected, SessionExpired, answer_in
from mcpctl.connect.lists import KINDS, TOOLS, Kind
from mcpctl.connect.prepare import DEFAULT_STARTUP_SECONDS, Preparer
from mcpctl.connect.rpc import RpcError
from mcpctl.connect.runtime import first_of
from mcpctl.connect.session import Connection, explained, open_connection, prepare_aside
from mcpctl.errors import Failed, LoginNeeded, McpctlError, Refused
from mcpctl.formats.values import Table
from mcpctl.gateway.downstream import Request
from mcpctl.gateway.guard import Guard
from mcpctl.gateway.link import Link
from mcpctl.gateway.offers import Offers

T = TypeVar("T")

_RESTART_DELAYS = (0.25, 0.5, 1, 2, 4, 8, 16, 30)  # After these, only a request or `refresh` tries again.
_HEALTHY_SECONDS = 30
_LOGIN_POLL_SECONDS = 1


class Upstream:
    def __init__(
        self,
        entry: Entry,
        preparer: Preparer,
        link: Link,
        on_error: Callable[["Upstream", McpctlError], None],
        guard: Guard | None,
        *,
        merged: bool,
    ) -> None:
        self.entry, self.name, self.rules, self.link = entry, entry.name, preparer.rules(entry), link
        self.guard = guard
        self.offers = Offers(lambda kind: self.use(lambda connection: self._offered(connection, kind)))
        self.error: McpctlError | None = None
        self.started = asyncio.Event()  # The first attempt is over, well or not, or is not waited for.
        self.turn = asyncio.Lock() if self.rules.server.supports_parallel_tool_calls is False else None
        self._preparer, self._on_error, self._merged = preparer, on_error, merged
        self._connection: Connection | None = None
        self._attempt_over, self._wake = asyncio.Event(), asyncio.Event()
        link.on_list_change = self.offers.outdate

    @property
    def connection(self) -> Connection | None:
        return (
            None if self._connection is None or self._connection.channel.over.is_set() else self._connection
        )

    @property
    def is_starting(self) -> bool:
        return self._connection is None and self.error is None

    @property
    def needs_login(self) -> bool:
        return isinstance(self.error, LoginNeeded)

    @property
    def may_have_questions(self) -> bool:
        """That mcpctl must put to a new client: its own for approval, and those of an old server."""
        return self.rules.may_need_approval or not (self.connection and self.connection.is_new)

    def refusal(self, tool: str) -> Refused | None:
        return self.rules.refusal(tool) or (self.guard.refusal(tool) if self.guard else None)

    async def _offered(self, connection: Connection, kind: Kind) -> list[Table]:
        items = await connection.offers(kind)
        if kind is TOOLS and self.guard:
            self.guard.review(items, connection.prepared)
        return items

    async def supervise(self) -> None:
        restarts: int | None = None  # A server that never started is left out.
        if self._merged and not self.rules.server.required and self._preparer.waits_for_install(self.entry):
            # The other servers do not wait for an installation. The client is told when it is over.
            asyncio.get_running_loop().call_later(DEFAULT_STARTUP_SECONDS, self.started.set)
        async with asyncio.TaskGroup() as tasks:
            while True:
                credentials, since = self._preparer.vault.stamp(), time.monotonic()
                if connection := await self._attempt():
                    await self._stay_connected(connection, tasks)
                    restarts = 0 if time.monotonic() - since > _HEALTHY_SECONDS else restarts or 0
                delay = None
                if restarts is not None and restarts < len(_RESTART_DELAYS) and not self.needs_login:
                    delay, restarts = _RESTART_DELAYS[restarts], restarts + 1
                await first_of(self._wake.wait(), self._new_login(credentials), seconds=delay)

    async def _attempt(self) -> Connection | None:
        try:
            self._connection, self.error = await self._connect(), None
        except McpctlError as error:
            self._connection = None
            self._report(error)
        self._wake.clear()
        self.started.set()
        self._attempt_over.set()
        self._attempt_over = asyncio.Event()
        return self._connection

    async def _connect(self) -> Connection:
        if self.started.is_set():  # The user may have unlocked their password manager since.
            self._preparer.secrets.forget_failures()
        prepared = await prepare_aside(self._preparer, self.entry, patient=not self._merged)
        self.link.begin(prepared.redactor)
        connection = await open_connection(prepared, self._preparer.vault, self.link)
        try:
            await self.link.adopt(connection)
            if self._merged:
                changes = self.offers.changes(TOOLS)
                self.offers.put(TOOLS, await self._offered(connection, TOOLS), changes)
            if self.started.is_set():  # Last, since the client asks at once.
                self.link.lists_changed(connection)
        except BaseException as error:
            await connection.channel.close()
            if isinstance(error, RpcError):
                raise explained(error, prepared) from None
            raise
        return connection

    async def _stay_connected(self, connection: Connection, tasks: asyncio.TaskGroup) -> None:
        channel = connection.channel
        for kind in KINDS if self._merged else ():  # A link in a result is routed by them.
            tasks.create_task(self.update(kind))
        try:
            await channel.over.wait()
        except asyncio.CancelledError:
            await channel.close()
            raise
        finally:
            self.link.subscriptions.stop_listening()
        if self.entry.transport == "stdio":  # The next process may need what this one holds.
            await channel.close()
        else:
            tasks.create_task(channel.close_when_idle())
        if channel.error:
            self._report(channel.error)

    def _report(self, error: McpctlError) -> None:
        self.error = error
        self._on_error(self, error)

    async def _new_login(self, credentials: object) -> None:
        if not self.needs_login:
            await asyncio.Future()
        while self._preparer.vault.stamp() == credentials:
            await asyncio.sleep(_LOGIN_POLL_SECONDS)

    async def settled(self) -> None:
        """Until it has started or failed. A server that was told of another client than this starts anew."""
        await self.started.wait()
        if (connection := self.connection) and self.link.is_outdated(connection):
            await self._try_again()

    async def connected(self) -> Connection:
        """A server that is down gets one attempt, now."""
        if not self.started.is_set():
            await self.settled()
        elif not self.connection or self.link.is_outdated(self.connection):
            await self._try_again()
        if self._connection is None:
            raise self.error.with_traceback(None) if self.error else Failed("is not connected")
        return self._connection

    async def _try_again(self) -> None:
        if self._connection:
            self._connection.channel.over.set()
        self._wake.set()
        await self._attempt_over.wait()

    async def update(self, kind: Kind) -> None:
        if kind is TOOLS and self.guard:  # A server need not say that they have changed.
            self.offers.outdate(kind.capability)
        if self.connection:
            await self.offers.update(kind)

    async def refresh(self) -> None:
        if self.connection:
            self.link.lists_changed(self.connection)
            await self.update(TOOLS)
        else:
            await self._try_again()

    async def forward(self, request: Request, params: Table) -> Table:
        try:
            return await self.use(lambda connection: self.link.forward(connection, request, params))
        except McpctlError as error:
            raise error.about(self.name) from None

    async def use(self, send: Callable[[Connection], Awaitable[T]]) -> T:
        """An error that the server sent goes on to the client as it is, but for the entry's secrets."""
        try:
            try:
                result = await send(await self.connected())
            except SessionExpired:
                result = await send(await self.connected())
        except LoginNeeded as error:
            self.error = error
            raise
        except (RpcError, Rejected) as error:
            answer = answer_in(error)
            if answer is None or (isinstance(error, Rejected) and error.status in (401, 403)):
                raise  # For those, the hint about the entry's credentials matters more than the error's code.
            raise RpcError(self.link.redactor.known_in_data(answer.error)) from None
        self.error = None
        return result
