"""A stdio MCP server in front of one server (`run`) or many (`serve`). It relays plain messages."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from mcpctl.config.entries import Entry
from mcpctl.connect.audit import AuditLog
from mcpctl.connect.prepare import DEFAULT_STARTUP_SECONDS, Preparer
from mcpctl.connect.protocol import OLD_VERSIONS, OWN_INFO, SUBSCRIPTION
from mcpctl.connect.rpc import RpcError
from mcpctl.errors import Failed, McpctlError
from mcpctl.formats.values import Table, table_at
from mcpctl.gateway import pipes, subscriptions
from mcpctl.gateway.bridge import Bridge
from mcpctl.gateway.calls import Calls
from mcpctl.gateway.downstream import GREETINGS, Client, Request
from mcpctl.gateway.guard import Guard
from mcpctl.gateway.hub import Hub
from mcpctl.gateway.link import Link
from mcpctl.gateway.roots import folders_of
from mcpctl.gateway.stand_in import answer_without_servers
from mcpctl.gateway.translate import Greeting
from mcpctl.gateway.upstream import Upstream
from mcpctl.gateway.view import EVERY_LIST, View

_LAST_ANSWERS_SECONDS = 2


OnError = Callable[[McpctlError], None]
Choose = Callable[[list[Path]], tuple[Preparer, list[Entry]] | None]


async def serve(
    preparer: Preparer, entries: list[Entry], *, merged: bool, on_error: OnError, warn: Callable[[str], None]
) -> None:
    """Until stdin ends."""
    with _on_stdio() as (client, stderr):
        await _Relay.of(client, stderr, preparer, entries, merged, on_error, warn).run(client.read())


async def serve_by_roots(choose: Choose, *, on_error: OnError, warn: Callable[[str], None]) -> None:
    """For a client that starts us outside its project, and names that only when it is asked."""
    chosen = asyncio.Event()

    async def until_chosen(request: Request) -> Table:
        if request.method in GREETINGS:  # Only the old protocol has roots before a call.
            greeting = Greeting(EVERY_LIST, OWN_INFO, None).result_for(request.client)
            return greeting | {"supportedVersions": list(OLD_VERSIONS)} if request.client.is_new else greeting
        await chosen.wait()
        return await client.on_request(request)

    with _on_stdio() as (client, stderr):
        answer_without_servers(client, None)
        without_servers, client.on_request = client.on_request, until_chosen
        reading, asking = asyncio.create_task(client.read()), asyncio.create_task(folders_of(client))
        await asyncio.wait([reading, asking], return_when=asyncio.FIRST_COMPLETED)
        client.on_request = without_servers
        found = choose(asking.result()) if asking.done() else None
        relay = found and _Relay.of(client, stderr, *found, True, on_error, warn)
        chosen.set()
        await (relay.run(reading) if relay else reading)


@contextmanager
def _on_stdio() -> Iterator[tuple[Client, pipes.Output]]:
    with closing(pipes.Output(1)) as stdout, closing(pipes.Output(2)) as stderr:
        os.dup2(2, 1)  # From here on, a stray print cannot corrupt the protocol.
        yield Client(stdout), stderr


def _as_shown(upstream: Upstream, error: McpctlError) -> McpctlError:
    """Without its quote of stderr, which has been passed on."""
    shown = error.about(upstream.name)
    shown.quoted = []
    return shown


class _Relay:
    def __init__(self, client: Client, view: View, calls: Calls) -> None:
        self._client, self._view, self._calls = client, view, calls
        client.on_request, client.on_notification = self._answer, self._pass_on
        client.may_be_asked = lambda: any(upstream.may_have_questions for upstream in view.upstreams)

    @classmethod
    def of(
        cls,
        client: Client,
        stderr: pipes.Output,
        preparer: Preparer,
        entries: list[Entry],
        merged: bool,
        on_error: OnError,
        warn: Callable[[str], None],
    ) -> "_Relay":
        def report(upstream: Upstream, error: McpctlError) -> None:
            if upstream.started.is_set() or not view.is_essential(upstream):  # Else it ends the gateway.
                on_error(_as_shown(upstream, error))

        preparer.is_in_a_client = True
        upstreams = []
        for entry in entries:
            log = pipes.ServerLog(stderr, f"[{entry.name}] " if merged else "")
            guard = Guard(entry, preparer, warn) if entry.is_guarded else None
            upstreams.append(Upstream(entry, preparer, Link(client, log), report, guard, merged=merged))
        view = Hub(upstreams) if merged else Bridge(upstreams[0])
        return cls(client, view, Calls(view, AuditLog(preparer.state, "serve" if merged else "run", warn)))

    async def run(self, reading: Awaitable[None]) -> None:
        client = self._client
        async with asyncio.TaskGroup() as tasks:
            servers = [tasks.create_task(upstream.supervise()) for upstream in self._view.upstreams]
            essentials = [
                tasks.create_task(self._require(upstream))
                for upstream in filter(self._view.is_essential, self._view.upstreams)
            ]
            await reading
            client.introduced.set()  # Without a client too, the exit code says whether the servers start.
            if essentials:
                await asyncio.wait(essentials, timeout=DEFAULT_STARTUP_SECONDS)
            await client.finish(_LAST_ANSWERS_SECONDS)
            client.peer.close(Failed("the client has gone"))
            for task in [*servers, *essentials]:
                task.cancel()

    async def _require(self, upstream: Upstream) -> None:
        await upstream.started.wait()
        if upstream.error and self._view.is_essential(upstream):
            self._client.refuse_all(upstream.error.about(upstream.name))
            raise _as_shown(upstream, upstream.error)

    async def _answer(self, request: Request) -> Table:
        if request.method == "tools/call":
            return await self._calls.answer(request)
        if request.method in GREETINGS:
            return await self._greet(request)
        if request.method == subscriptions.LISTEN and request.client.is_new:
            return await self._listen(request)
        return await self._view.answer(request)

    async def _greet(self, request: Request) -> Table:
        greeting = await self._view.greet(request.client)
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
                    honoured |= await hold(self._view.upstreams[0], others)
            self._client.listens[request.id] = honoured
            stack.callback(self._client.listens.pop, request.id, None)
            acknowledgement = {"notifications": honoured, "_meta": {SUBSCRIPTION: request.id}}
            self._client.peer.notify(subscriptions.ACKNOWLEDGED, acknowledgement)
            return await asyncio.Future[Table]()

    async def _pass_on(self, method: str, params: Table) -> None:
        if method != "tools/call":  # Without an id it would pass no rule, and a lax server would run it.
            for upstream in self._view.upstreams:
                upstream.link.tell(method, params)
