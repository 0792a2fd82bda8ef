"""When one server is started, stopped and started again.

STARTING -> UP        It has answered the handshake.
STARTING -> DOWN      It has not.
UP       -> DOWN      It has died, or has ended the session.
UP       -> STARTING  A 401, or `refresh`. The connection stays if its secrets turn out to be the same.
UP       -> STARTING  A file that its sandbox guards has been replaced, and so has lost that guard.
DOWN     -> STARTING  The wait is over, a request needs it, or one of mcpctl's files has changed.
UP       -> IDLE      It has had no call for its idle_timeout_sec.
IDLE     -> STARTING  A request needs it.
any      -> IDLE      It is lazy, and its lists are known. Such a server is never DOWN.
any      -> STARTING  Its entry is new, or starts something else now.
any      -> OFF       The config does not let it run.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from enum import Enum, auto

from mcpctl.connect.channel import Channel
from mcpctl.connect.prepare import DEFAULT_STARTUP_SECONDS
from mcpctl.connect.prepared import Prepared
from mcpctl.connect.rpc import RpcError
from mcpctl.connect.runtime import first_of, uninterrupted
from mcpctl.connect.session import Connection, explained, open_connection, prepare_aside
from mcpctl.errors import Declined, Failed, LoginNeeded, McpctlError
from mcpctl.gateway.link import Link
from mcpctl.gateway.live_config import Setup, SwitchedOff
from mcpctl.secrets.mask import shown_arguments
from mcpctl.secrets.vault import Vault

_SHORTEST_WAIT, _LONGEST_WAIT = 0.25, 300  # Seconds between two attempts.
_HEALTHY_SECONDS = 30  # After so long a life, the wait is the shortest again.
_QUIET_SECONDS = 10  # A client lists its tools at once, and that must not bring a second prompt.
_LAST_CALLS_SECONDS = 300
_WATCH_SECONDS = 1
_UNCALLED_SECONDS = 60  # For a lazy server that was started only for its lists, and so holds no state.


class Phase(Enum):
    STARTING = auto()
    UP = auto()
    DOWN = auto()
    IDLE = auto()
    OFF = auto()


class LifeCycle:
    examine: Callable[[Connection], Awaitable[None]]  # A new connection, before it gets a request.
    on_up: Callable[[Connection], None]
    has_lists: Callable[[], bool]

    def __init__(self, link: Link, *, is_alone: bool) -> None:
        self.phase, self.has_been_up = Phase.OFF, False
        self.is_lazy = False
        self.requests, self.last_call = 0, 0.0  # Those that are running, and when the last call ended.
        self.setup: Setup | None = None  # The latest, also while it is off.
        self.error: McpctlError | None = None  # Of the last attempt, death or request.
        self._link, self._log, self._is_alone = link, link.log, is_alone
        self._connection: Connection | None = None
        self._since, self._wait = 0.0, _SHORTEST_WAIT
        self._step: asyncio.Task[None] | None = None
        self._closing: dict[asyncio.Task[None], bool] = {}  # And whether the next start waits for it.
        self.settled = asyncio.Event()  # The first attempt with this entry is over, or is not waited for.
        self._attempt_over, self._needed = asyncio.Event(), asyncio.Event()
        self._files_changed, self._is_ending = asyncio.Event(), asyncio.Event()

    @property
    def connection(self) -> Connection | None:
        return self._connection if self._connection and not self._connection.channel.over.is_set() else None

    async def run(self) -> None:
        steps = {
            Phase.STARTING: self._start,
            Phase.UP: self._stay_up,
            Phase.DOWN: self._back_off,
            Phase.IDLE: self._stay_idle,
            Phase.OFF: self._stay_off,
        }
        try:
            while True:
                self._step = step = asyncio.create_task(steps[self.phase]())
                await asyncio.wait([step])
                if not step.cancelled():
                    step.result()
        finally:
            self._leave_for(Phase.OFF, "the session is over")
            self._is_ending.set()
            await uninterrupted(asyncio.create_task(asyncio.wait([step, *self._closing])))

    # What happens to it.

    def follow(self, setup: Setup | McpctlError) -> bool:
        """Returns whether the server that it had is gone."""
        if isinstance(setup, McpctlError):
            is_news = self.phase is not Phase.OFF or str(self.error) != str(setup)
            self._leave_for(Phase.OFF, setup.message)
            if is_news and not (self.setup and isinstance(setup, SwitchedOff)):
                self._log.failure("refusal", setup)
            self.error = setup
            self._end_attempt()
            return is_news
        is_same = self.phase is not Phase.OFF and self.setup is not None and self.setup.key == setup.key
        self.setup = setup
        if is_same:
            self._files_changed.set()
            if self.phase is Phase.DOWN and isinstance(self.error, LoginNeeded):
                self.settled.clear()
            return False
        self._leave_for(Phase.STARTING, "its entry has changed")
        self.error, self._wait = None, _SHORTEST_WAIT
        self.settled.clear()
        return True

    async def connected(self) -> Connection:
        """A server that is down gets one attempt, now."""
        if (connection := self.connection) and self._link.is_outdated(connection):
            self._leave_for(Phase.STARTING, "the client has changed its protocol")
        if why := self._why_its_sandbox_is_stale():
            self._leave_for(Phase.STARTING, why)
        if not self.connection:
            await self.attempt()
        while self._connection is None and self.phase in (Phase.STARTING, Phase.IDLE) and not self.error:
            await self.attempt()
        if self._connection is None:
            raise self.error.with_traceback(None) if self.error else Failed("is not connected")
        return self._connection

    async def attempt(self) -> None:
        """Waits for one, or for the one that is under way."""
        if self.phase is not Phase.OFF:
            self._needed.set()
            await self._attempt_over.wait()

    def rest(self) -> None:
        self._leave_for(Phase.IDLE, "it is not needed yet")
        self._end_attempt()

    def wake(self) -> None:
        """For one that is idle, and may not be. A listing waits for it."""
        if self.phase is Phase.IDLE:
            self.settled.clear()
            self._needed.set()

    def give_up(self, why: str) -> None:
        """On a connection that is open, and does not work."""
        if self.connection:
            self._retire(why, at_once=True)
            self._look_up_anew()
            self._leave_for(Phase.STARTING, why)

    def remind(self) -> None:
        """The client shows interest. No clock retries what the user must mend, so this does."""
        if self.phase is Phase.DOWN and self._is_up_to_the_user and self._age > _QUIET_SECONDS:
            self._needed.set()

    def note(self, connection: Connection | None, error: McpctlError | None) -> None:
        """How a request has ended."""
        if connection is not None and connection is self.connection:
            if error and str(error) != str(self.error):
                self._log.record("error", error.problem.in_full)
            self.error = error

    # Its phases. Each ends by entering the next.

    async def _start(self) -> None:
        assert self.setup
        entry, preparer, _ = self.setup
        self._files_changed.clear()
        is_required = entry.config.get("required")
        if not (self._is_alone or is_required or self.settled.is_set()) and preparer.waits_for_install(entry):
            # The other servers do not wait for an installation. The client is told when it is over.
            asyncio.get_running_loop().call_later(DEFAULT_STARTUP_SECONDS, self.settled.set)
        try:
            prepared = await prepare_aside(preparer, entry, patient=self._is_alone)
            if not (self.connection and self.connection.prepared.is_like(prepared)):
                self._retire("its secrets have changed")
                await self._until_stopped()
                self._connection, self.error = await self._connect(prepared, preparer.vault), None
                self.has_been_up, self._since = True, time.monotonic()
                self.on_up(self._connection)
        except McpctlError as error:
            self._log.failure(
                "failure" if error.problem.code in ("failed", "sandbox-denied") else "refusal", error
            )
            self.error = error
        if self._connection is None:
            self._since = time.monotonic()
        self.phase = Phase.UP if self._connection else self._phase_without_a_connection
        self._end_attempt()

    async def _stay_up(self) -> None:
        assert self._connection
        channel = self._connection.channel
        while not channel.over.is_set():
            if self._needed.is_set():
                self._look_up_anew()
                self.phase = Phase.STARTING
                return
            if (seconds := self._seconds_until_idle) is not None and seconds <= 0:
                self._retire("it has had no call for a while")
                self.error, self.phase = None, Phase.IDLE
                return
            if why := self._why_its_sandbox_is_stale():
                self._retire(why)
                self.phase = Phase.STARTING
                return
            if channel.box and channel.box.view.is_watching:
                seconds = min(seconds or _WATCH_SECONDS, _WATCH_SECONDS)
            self._files_changed.clear()
            await first_of(
                channel.over.wait(), self._needed.wait(), self._files_changed.wait(), seconds=seconds
            )
        self._retire("it has ended the session")
        await self._until_stopped()
        if self._age > _HEALTHY_SECONDS:
            self._wait = _SHORTEST_WAIT
        self.error, self.phase = channel.error or self.error, self._phase_without_a_connection

    async def _back_off(self) -> None:
        seconds, self._wait = self._wait, min(self._wait * 2, _LONGEST_WAIT)
        reasons = [self._needed] if isinstance(self.error, Declined) else [self._needed, self._files_changed]
        await first_of(
            *(each.wait() for each in reasons), seconds=None if self._is_up_to_the_user else seconds
        )
        self._look_up_anew()
        self.phase = Phase.STARTING

    async def _stay_idle(self) -> None:
        await self._needed.wait()
        self._look_up_anew()
        self.phase = Phase.STARTING

    async def _stay_off(self) -> None:
        await asyncio.Future()

    # What those share.

    @property
    def _phase_without_a_connection(self) -> Phase:
        can_rest = self.is_lazy and self.has_lists() and not self._link.subscriptions.are_held
        return Phase.IDLE if can_rest else Phase.DOWN

    @property
    def _seconds_until_idle(self) -> float | None:
        limit: float | None = self.setup.entry.config.get("idle_timeout_sec") if self.setup else None
        if limit is None and self.is_lazy and not self.last_call:
            limit = _UNCALLED_SECONDS
        if limit is None or self.requests or self._link.subscriptions.are_held:
            return limit
        return max(self._since, self.last_call) + limit - time.monotonic()

    def _why_its_sandbox_is_stale(self) -> str | None:
        box = self.connection and self.connection.channel.box
        path = box and box.view.changed()
        return f"{path} has been made or replaced, so its sandbox is built anew" if path else None

    @property
    def _age(self) -> float:
        return time.monotonic() - self._since

    @property
    def _is_up_to_the_user(self) -> bool:
        return isinstance(self.error, LoginNeeded | Declined)

    def _look_up_anew(self) -> None:
        self.setup = self.setup and self.setup._replace(preparer=self.setup.preparer.anew())

    def _end_attempt(self) -> None:
        self._needed.clear()
        self.settled.set()
        self._attempt_over.set()
        self._attempt_over = asyncio.Event()

    def _leave_for(self, phase: Phase, why: str) -> None:
        self._retire(why)
        self.phase = phase
        if self._step:
            self._step.cancel()

    async def _connect(self, prepared: Prepared, vault: Vault) -> Connection:
        self._link.begin(prepared.redactor)
        arguments = shown_arguments(list(map(prepared.redactor.known, prepared.server.args)))
        self._log.record("start", " ".join([prepared.label, *arguments]))
        connection = await open_connection(prepared, vault, self._link)
        try:
            await self._link.adopt(connection)
            await self.examine(connection)
        except BaseException as error:
            self._link.end()
            await connection.channel.close()
            if isinstance(error, RpcError):
                raise explained(error, prepared) from None
            raise
        self._log.record("ready", f"protocol {connection.version}")
        return connection

    def _retire(self, why: str, *, at_once: bool = False) -> None:
        """Calls that are running may finish, beside the next connection."""
        connection, self._connection = self._connection, None
        if connection is None:
            return
        self._link.end()
        channel, is_local = connection.channel, connection.prepared.server.transport == "stdio"
        at_once = at_once or not channel.running or (is_local and channel.over.is_set())
        if not (is_local and channel.over.is_set()) and not channel.error:
            self._log.record("stop", why)
        closing = asyncio.create_task(self._close(channel, at_once=at_once))
        self._closing[closing] = at_once and is_local  # The next process may need what this one holds.
        closing.add_done_callback(self._closing.pop)

    async def _close(self, channel: Channel, *, at_once: bool) -> None:
        if not at_once:
            await first_of(channel.until_idle(), self._is_ending.wait(), seconds=_LAST_CALLS_SECONDS)
        await channel.close()
        if channel.error:  # As it closes, OpenCode signals each descendant, and that is no crash.
            self._log.failure("stop" if channel.was_told_to_end else "exit", channel.error)

    async def _until_stopped(self) -> None:
        if awaited := [closing for closing, is_awaited in self._closing.items() if is_awaited]:
            await asyncio.wait(awaited)
