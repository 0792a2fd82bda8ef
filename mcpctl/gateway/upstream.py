"""One server behind the gateway, and the requests that go to it."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from typing import TypeVar

from mcpctl.connect.channel import Rejected, SessionExpired, answer_in
from mcpctl.connect.lists import LISTED_BY, TOOLS, Kind
from mcpctl.connect.rpc import RpcError
from mcpctl.connect.session import Connection, Greeted
from mcpctl.errors import Failed, LoginNeeded, McpctlError, Refused
from mcpctl.formats.values import Table
from mcpctl.gateway.downstream import Request
from mcpctl.gateway.lifecycle import LifeCycle, Phase
from mcpctl.gateway.link import SET_LEVEL, Link
from mcpctl.gateway.listing import Listing
from mcpctl.gateway.live_config import Setup, SwitchedOff, Wanted
from mcpctl.gateway.role import Role
from mcpctl.policy.tool_rules import ToolRules

T = TypeVar("T")

_RENEWAL_PAUSE_SECONDS = 5
_HOUSEKEEPING = ("ping", SET_LEVEL)  # A client sends these by itself, and they start no server.


class Upstream:
    def __init__(self, name: str, link: Link, role: Role, *, is_late: bool) -> None:
        """It `is_late` if the client may have listed its tools without this server."""
        self.name, self.link, self.offers = name, link, Listing(name, link, self._fetch)
        self.transport: str | None = None
        self.life = LifeCycle(link, is_alone=not role.merged)
        self.life.examine, self.life.on_up = self._examine, self._on_up
        self.life.has_lists = lambda: TOOLS in self.offers.loaded
        self._role, self._is_late = role, is_late
        self._turn, self._renews_after = asyncio.Lock(), 0.0
        self._loading: asyncio.Task[None] | None = None

    @property
    def rules(self) -> ToolRules:
        return self.offers.rules

    @property
    def connection(self) -> Connection | None:
        return self.life.connection

    @property
    def greeted(self) -> Greeted | None:
        is_about_to_be_up = self.life.phase in (Phase.IDLE, Phase.STARTING) and self.life.has_lists()
        return self.connection or (self.link.greeted if is_about_to_be_up else None)

    @property
    def error(self) -> McpctlError | None:
        return self.life.error

    @property
    def is_idle(self) -> bool:
        return self.life.phase is Phase.IDLE

    @property
    def is_switched_off(self) -> bool:
        return isinstance(self.error, SwitchedOff)

    @property
    def may_have_questions(self) -> bool:
        """That mcpctl must put to a new client: its own for approval, and those of an old server."""
        return self.rules.may_need_approval or not (self.connection and self.connection.is_new)

    @property
    def turn(self) -> AbstractAsyncContextManager[None]:
        return self._turn if self.rules.server.supports_parallel_tool_calls is False else nullcontext()

    def follow(self, wanted: Wanted) -> None:
        life, setup = self.life, wanted.setup
        is_first = life.setup is None and self.error is None
        self.link.log.subject = wanted.subject
        self.transport = wanted.entry.transport if wanted.entry else None
        if is_replaced := life.follow(setup):
            self.offers.forget()
        has_new_rules = False
        if isinstance(setup, Setup):
            has_new_rules, life.is_lazy = self.offers.take_rules(setup), self._is_lazy(setup)
            if is_replaced and life.is_lazy:
                self.offers.load_catalog()
            if not (self._may_be_idle and life.has_lists()):
                life.wake()
            elif is_replaced:
                life.rest()
        self._is_late |= not is_first
        if (is_replaced or has_new_rules) and self._is_late:
            self.link.announce_lists()

    def _is_lazy(self, setup: Setup) -> bool:
        setting = setup.preparer.state.user_settings.lazy
        is_lazy = setup.entry.is_lazy(self._role.is_lazy_by_default if setting is None else setting)
        return is_lazy and not self._role.is_watched

    @property
    def _may_be_idle(self) -> bool:
        return self.life.is_lazy or self.rules.server.idle_timeout_sec is not None

    # Its lists.

    @property
    def _keeps_lists(self) -> bool:
        """Else it is asked only for those that the client asks for."""
        return self._role.merged or self._may_be_idle

    async def _examine(self, connection: Connection) -> None:
        """A call that has waited for a start must not reach a tool that the lock has not seen."""
        self.offers.outdate_all()
        if self._keeps_lists or (self.offers.guard and self.life.has_been_up):
            await self.offers.load_tools(connection)

    def _on_up(self, connection: Connection) -> None:
        is_news = self._is_late or self.life.settled.is_set()
        if self._keeps_lists:
            self._loading = asyncio.create_task(self.offers.load_the_rest(connection, is_news=is_news))
        elif is_news:
            self.link.announce_lists()

    async def _fetch(self, kind: Kind) -> list[Table]:
        if not self.connection:  # A list is no reason to cut the wait for a restart short.
            raise Failed("is not connected")
        return await self.use(lambda connection: self.offers.offered_by(connection, kind))

    @property
    def has_current_tools(self) -> bool:
        return self.life.settled.is_set() and (self.is_idle or self.offers.is_current(TOOLS))

    def is_sure_of(self, kind: Kind) -> bool:
        """Then a request for one of those need not wait for a start or a listing."""
        return self.connection is not None and self.offers.is_sure_of(kind)

    async def update(self, kind: Kind) -> None:
        if self.is_idle and kind not in self.offers.loaded and not self.error:
            with suppress(McpctlError):
                await self.life.connected()
        await self.offers.update(kind, for_the_lock=True)

    # Requests.

    async def settled(self) -> None:
        """Until it has started or failed. A server that was told of another client than this starts anew."""
        self.life.remind()
        await self.life.settled.wait()
        if (connection := self.connection) and self.link.is_outdated(connection):
            with suppress(McpctlError):
                await self.life.connected()

    async def connected(self) -> Connection:
        try:
            return await self.life.connected()
        except McpctlError as error:
            raise error.about(self.name) from None

    async def refresh(self) -> None:
        """One that answers stays as it is, unless its secrets have changed: it may hold a browser's state."""
        if self.connection and not self.error:
            self.offers.outdate_all()
            await self.update(TOOLS)
            self.link.announce_lists()
        if self.error:
            self.life.give_up("it did not work, and was refreshed")
        if self.error or not self.is_idle:
            await self.life.attempt()

    async def forward(self, request: Request, params: Table) -> Table:
        def send(connection: Connection) -> Awaitable[Table]:
            if request.method == "tools/call" and (refusal := self.offers.refusal(params["name"])):
                raise refusal  # It was allowed before the wait for approval, its turn or a restart.
            return self.link.forward(connection, request, params)

        if self.is_idle and request.method in _HOUSEKEEPING:
            self.link.keep_level(params)
            return {}
        try:
            return await self.use(send)
        except McpctlError as error:
            raise error.about(self.name) from None
        finally:
            if request.method not in _HOUSEKEEPING and request.method not in LISTED_BY:
                self.life.last_call = time.monotonic()

    async def use(self, send: Callable[[Connection], Awaitable[T]]) -> T:
        """It is sent again only if the server has turned it away, for its session or its credentials."""
        connection = await self.life.connected()
        try:
            return await self._once(connection, send)
        except SessionExpired:
            return await self._once(await self.life.connected(), send)
        except McpctlError as error:
            if not (_is_unauthorized(error) and (renewed := await self._renewed(connection))):
                raise
        try:
            return await self._once(renewed, send)
        except McpctlError as error:
            if _is_unauthorized(error):  # Each new connection makes the client list, which would never end.
                self._renews_after = time.monotonic() + _RENEWAL_PAUSE_SECONDS
            raise

    async def _renewed(self, refused: Connection) -> Connection | None:
        """One with other credentials, if there are any."""
        setup = self.life.setup
        if not (setup and setup.has_secrets_to_look_up) or time.monotonic() < self._renews_after:
            return None
        if self.connection is refused or self.life.phase is Phase.STARTING:
            await self.life.attempt()
        if not self.connection and self.error:
            raise self.error.with_traceback(None)
        renewed = self.connection
        return None if renewed is None or renewed.prepared.is_like(refused.prepared) else renewed

    async def _once(self, connection: Connection, send: Callable[[Connection], Awaitable[T]]) -> T:
        """An error that the server sent goes on to the client as it is, but for the entry's secrets."""
        self.life.requests += 1
        try:
            result = await send(connection)
        except Refused:
            raise
        except (RpcError, McpctlError) as error:
            answer = answer_in(error) if isinstance(error, RpcError | Rejected) else None
            # For these, the hint about the entry's credentials matters more than the error's code.
            if answer is None or (isinstance(error, Rejected) and error.status in (401, 403)):
                assert isinstance(error, McpctlError)
                self.life.note(connection, error)
                raise
            self.life.note(connection, None)
            raise RpcError(self.link.redactor.known_in_data(answer.error)) from None
        finally:
            self.life.requests -= 1
        self.life.note(connection, None)
        return result


def _is_unauthorized(error: McpctlError) -> bool:
    """A key in another header than `Authorization` makes a 401 look like the want of a login."""
    return isinstance(error, LoginNeeded) or (isinstance(error, Rejected) and error.status == 401)
