"""A stdio MCP server in front of one server (`run`) or many (`serve`). It relays plain messages."""

import asyncio
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, redirect_stderr, suppress
from pathlib import Path
from typing import IO, cast

from mcpctl.config.paths import find_state_folder
from mcpctl.connect.audit import AuditLog
from mcpctl.connect.prepare import DEFAULT_STARTUP_SECONDS
from mcpctl.connect.protocol import OLD_VERSIONS, OWN_INFO, SUBSCRIPTION
from mcpctl.connect.rpc import RpcError
from mcpctl.connect.runtime import first_of
from mcpctl.errors import Failed, LoginNeeded, McpctlError
from mcpctl.formats.values import Table, table_at
from mcpctl.gateway import pipes, subscriptions
from mcpctl.gateway.bridge import Bridge
from mcpctl.gateway.calls import Calls
from mcpctl.gateway.downstream import GREETINGS, Client, Request
from mcpctl.gateway.hub import Hub
from mcpctl.gateway.link import Link
from mcpctl.gateway.live_config import LiveConfig
from mcpctl.gateway.log import Log, ServerLog, Voice
from mcpctl.gateway.role import Role
from mcpctl.gateway.roots import folders_of
from mcpctl.gateway.translate import Greeting
from mcpctl.gateway.upstream import Upstream
from mcpctl.gateway.view import EVERY_LIST, View

_LAST_ANSWERS_SECONDS = 2
_CLIENT_SECONDS = 10  # A client speaks at once. A script that only leaves stdin open waits for the exit code.
_POLL_SECONDS = 1
_SAVING_SECONDS, _SAVING_ROUNDS = 0.1, 10  # An editor empties a file, or moves it away, before it writes.


async def serve(config: LiveConfig, role: Role, voice: Voice) -> McpctlError | None:
    """Until stdin ends. Returns the failure that decides the exit code, which has been reported."""
    with _on_stdio() as (client, log):
        relay = _Relay(client, log, config, role, voice)
        return await relay.run(asyncio.create_task(client.read()))


async def serve_by_roots(choose: Callable[[list[Path]], LiveConfig], role: Role, voice: Voice) -> None:
    """For a client that starts us outside its project, and names that only when it is asked."""
    chosen = asyncio.Event()

    async def until_chosen(request: Request) -> Table:
        if request.method in GREETINGS:  # Only the old protocol has roots before a call.
            greeting = Greeting(EVERY_LIST, OWN_INFO, None).result_for(request.client)
            return greeting | {"supportedVersions": list(OLD_VERSIONS)} if request.client.is_new else greeting
        await chosen.wait()
        return await client.on_request(request)

    with _on_stdio() as (client, log):
        client.on_request, client.may_be_asked = until_chosen, lambda: False
        client.on_notification = lambda method, params: asyncio.sleep(0)
        reading, asking = asyncio.create_task(client.read()), asyncio.create_task(folders_of(client))
        await asyncio.wait([reading, asking], return_when=asyncio.FIRST_COMPLETED)
        relay = _Relay(client, log, choose(asking.result() if asking.done() else []), role, voice)
        chosen.set()
        await relay.run(reading)


@contextmanager
def _on_stdio() -> Iterator[tuple[Client, Log]]:
    with (
        closing(pipes.Output(1)) as stdout,
        closing(pipes.Output(2)) as stderr,
        Log(find_state_folder(), stderr) as log,
        redirect_stderr(cast(IO[str], log)),
    ):
        os.dup2(2, 1)  # From here on, a stray print cannot corrupt the protocol.
        client = Client(stdout)
        client.on_introduction = log.name_client
        yield client, log


def _view_for(role: Role, folder: Path | None) -> View:
    if role.searches:
        from mcpctl.gateway.search import SearchHub

        return SearchHub(folder, is_launcher=role.is_launcher)
    return Hub(folder, is_launcher=role.is_launcher) if role.merged else Bridge(folder)


class _Relay:
    def __init__(self, client: Client, log: Log, config: LiveConfig, role: Role, voice: Voice) -> None:
        self._client, self._log, self._config, self._role, self._voice = client, log, config, role, voice
        self._view = view = _view_for(role, config.folder)
        self._audit = AuditLog(config.state_folder, "serve" if role.merged else "run", voice.warning)
        self._calls, self._following = Calls(view, self._audit), asyncio.Lock()
        self._tasks, self._lives = asyncio.TaskGroup(), list[asyncio.Task[None]]()
        client.on_request, client.on_notification = self._answer, self._pass_on
        client.may_be_asked = lambda: any(upstream.may_have_questions for upstream in view.upstreams)

    async def run(self, reading: "asyncio.Task[None]") -> McpctlError | None:
        async with self._tasks as tasks:
            self._apply_config(is_late=False)
            self._essentials = tasks.create_task(self._failure_of_an_essential())
            ending, polling = tasks.create_task(self._until_it_is_useless()), tasks.create_task(self._poll())
            await asyncio.wait([reading, ending], return_when=asyncio.FIRST_COMPLETED)
            if reading.done():
                reading.result()
                await self._finish(ending)
            fatal = self._essentials.result() if self._essentials.done() else None
            if fatal and self._role.is_watched:  # Its exit and its stderr say more than an answer would.
                self._client.peer.close(fatal)
            else:
                self._client.refuse_all(fatal or Failed("the session is over"))
            failure = fatal or self._view.failure
            for task in [reading, polling, ending, self._essentials, *self._lives]:
                task.cancel()
        return failure

    async def _finish(self, ending: "asyncio.Task[None]") -> None:
        self._client.introduced.set()  # Without a client too, the exit code says whether the servers start.
        view = self._view
        started = view.server.settled() if isinstance(view, Bridge) else asyncio.shield(self._essentials)
        await first_of(started, seconds=DEFAULT_STARTUP_SECONDS)
        await first_of(self._client.finish(_LAST_ANSWERS_SECONDS), asyncio.shield(ending))

    async def _failure_of_an_essential(self) -> McpctlError | None:
        async def failure_of(upstream: Upstream) -> McpctlError | None:
            await upstream.life.settled.wait()
            can_wait = isinstance(upstream.error, LoginNeeded) and not self._role.merged
            return None if can_wait or upstream.error is None else upstream.error.about(upstream.name)

        outcomes = [
            failure_of(self._view.everyone[name])
            for name, wanted in self._config.servers.items()
            if self._role.depends_on(wanted.entry)
        ]
        for outcome in asyncio.as_completed(outcomes):
            if error := await outcome:
                return error
        return None

    async def _until_it_is_useless(self) -> None:
        if not await asyncio.shield(self._essentials):
            await first_of(self._client.introduced.wait(), seconds=_CLIENT_SECONDS)
            if self._client.introduced.is_set() or not self._view.failure:
                await asyncio.Future()

    def _apply_config(self, *, is_late: bool) -> None:
        self._audit.is_enabled, merged = self._config.keeps_audit_log, self._role.merged
        for name, wanted in self._config.servers.items():
            if name not in self._view.everyone:
                link = Link(self._client, ServerLog(self._log, self._voice, wanted.subject, merged=merged))
                self._view.add(upstream := Upstream(name, link, self._role, is_late=is_late))
                self._lives.append(self._tasks.create_task(upstream.life.run()))
            self._view.everyone[name].follow(wanted)

    async def _poll(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            await self._follow_config()

    async def _follow_config(self) -> None:
        config = self._config
        if config.reading.is_current and not self._following.locked():
            return
        async with self._following:
            if config.reading.is_current:
                return
            for _ in range(_SAVING_ROUNDS):
                reading = config.read()
                await asyncio.sleep(_SAVING_SECONDS)
                if reading.state is None or reading.is_current:
                    break
            if reading.error and str(reading.error) != str(config.reading.error):
                self._voice.warning(message := f"edits have no effect until this is mended: {reading.error}")
                for upstream in self._view.upstreams:
                    upstream.link.log.record("error", message)
            config.accept(reading)
            self._apply_config(is_late=True)

    async def _answer(self, request: Request) -> Table:
        await self._follow_config()
        if request.method == "tools/call":
            return await self._calls.answer(request)
        if request.method in GREETINGS:
            return await self._greet(request)
        if request.method == subscriptions.LISTEN and request.client.is_new:
            return await self._listen(request)
        return await self._view.answer(request)

    async def _greet(self, request: Request) -> Table:
        greeting = await self._view.greet(request.client)
        if await asyncio.shield(self._essentials):
            await asyncio.Future()  # The gateway is ending, and says why.
        if request.client.is_new and any(each.link.questions.needs_roots for each in self._view.upstreams):
            # Roots bound what such a server may touch, and only the old protocol has them before a call.
            return greeting | {"supportedVersions": list(OLD_VERSIONS)}
        return greeting

    async def _listen(self, request: Request) -> Table:
        """Until the client cancels it. It outlasts the servers' restarts."""
        wanted = table_at(request.params, ("notifications",))
        honoured: Table = {key: True for key in subscriptions.LIST_CHANGES.values() if wanted.get(key)}
        with ExitStack() as stack:

            async def hold(upstream: Upstream, topic: Table) -> Table:
                held = upstream.link.subscriptions
                agreed = await upstream.use(lambda connection: held.hold(connection, topic))
                stack.callback(lambda: held.release(upstream.connection, topic))
                return agreed

            uris = wanted.get(subscriptions.URIS)
            for uri in dict.fromkeys(map(str, uris)) if isinstance(uris, list) else ():
                with suppress(McpctlError, RpcError):
                    upstream, own_uri = await self._view.resource(uri)
                    if (await hold(upstream, {subscriptions.URIS: [own_uri]})).get(subscriptions.URIS):
                        honoured.setdefault(subscriptions.URIS, []).append(uri)
            if (others := subscriptions.other_topics(wanted)) and isinstance(self._view, Bridge):
                with suppress(McpctlError, RpcError):
                    honoured |= await hold(self._view.server, others)
            self._client.listens[request.id] = honoured
            stack.callback(self._client.listens.pop, request.id, None)
            acknowledgement = {"notifications": honoured, "_meta": {SUBSCRIPTION: request.id}}
            self._client.peer.notify(subscriptions.ACKNOWLEDGED, acknowledgement)
            return await asyncio.Future[Table]()

    async def _pass_on(self, method: str, params: Table) -> None:
        if method != "tools/call":  # Without an id it would pass no rule, and a lax server would run it.
            for upstream in self._view.upstreams:
                upstream.link.tell(method, params)
