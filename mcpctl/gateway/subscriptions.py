"""What one server has been asked to report. It holds in either protocol, and after a restart."""

import asyncio
import json
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from mcpctl.connect.protocol import SUBSCRIPTION, meta_of
from mcpctl.connect.rpc import Id, RpcError
from mcpctl.connect.runtime import first_of
from mcpctl.connect.session import Connection
from mcpctl.errors import McpctlError
from mcpctl.formats.values import Table, table_at, without

LISTEN = "subscriptions/listen"
ACKNOWLEDGED = "notifications/subscriptions/acknowledged"
SUBSCRIBE, UNSUBSCRIBE = "resources/subscribe", "resources/unsubscribe"
UPDATED = "notifications/resources/updated"
URIS = "resourceSubscriptions"
# Each notification of a changed list, with the key that asks for it.
LIST_CHANGES = {
    f"notifications/{name}/list_changed": f"{name}ListChanged" for name in ("tools", "prompts", "resources")
}
NOTIFICATIONS = (*LIST_CHANGES, UPDATED)

_ANSWER_SECONDS = 5  # A server that does not confirm must hold up nothing else for long.
_LONGEST_PAUSE_SECONDS = 30


def other_topics(wanted: Table) -> Table:
    """The part of a filter that an extension defines."""
    return without(wanted, URIS, *LIST_CHANGES.values())


def is_wanted(wanted: Table, method: str, params: Table) -> bool:
    if method == UPDATED:  # It may be about a part of what was subscribed to.
        return str(params.get("uri")).startswith(tuple(wanted.get(URIS, ())))
    return bool(wanted.get(LIST_CHANGES[method]) if method in LIST_CHANGES else other_topics(wanted))


class Subscriptions:
    """A topic is a filter of `subscriptions/listen`, as text. It has one resource at most."""

    def __init__(self, on_resumed: Callable[[], None]) -> None:
        self._on_resumed = on_resumed
        self._holders: Counter[str] = Counter()
        self._acknowledged: dict[str, Table] = {}
        self._listeners: dict[str, asyncio.Task[None]] = {}
        self._awaited: dict[Id, asyncio.Future[Table]] = {}
        self._farewells: set[asyncio.Task[None]] = set()

    @property
    def are_held(self) -> bool:
        return bool(self._holders)

    async def renew(self, connection: Connection) -> None:
        self.stop_listening()
        topics = list(self._holders)
        if any(
            table_at(connection.capabilities, (name,)).get("listChanged") for name in connection.capabilities
        ):
            topics.append(json.dumps(dict.fromkeys(LIST_CHANGES.values(), True)))
        await asyncio.gather(*(self._open(connection, topic) for topic in topics), return_exceptions=True)

    def stop_listening(self) -> None:
        while self._listeners:
            self._listeners.popitem()[1].cancel()

    async def hold(self, connection: Connection, wanted: Table) -> Table:
        """Returns the part that the server agreed to. Each success needs a `release`."""
        topic = json.dumps(wanted)
        self._holders[topic] += 1
        try:
            if self._holders[topic] == 1:
                self._acknowledged[topic] = await self._open(connection, topic)
        except BaseException:
            self.release(None, wanted)
            raise
        return self._acknowledged.get(topic, wanted)

    def release(self, connection: Connection | None, wanted: Table) -> None:
        topic = json.dumps(wanted)
        self._holders[topic] -= 1
        if self._holders[topic] > 0:
            return
        del self._holders[topic]
        self._acknowledged.pop(topic, None)
        if listener := self._listeners.pop(topic, None):
            listener.cancel()
        elif connection and not connection.is_new and URIS in wanted:
            self._farewells.add(task := asyncio.create_task(_unsubscribe(connection, wanted[URIS][0])))
            task.add_done_callback(self._farewells.discard)

    async def for_old_client(self, connection: Connection, method: str, params: Table) -> Table:
        """Its own request goes to an old server as it is. It counts once, however often it comes."""
        wanted = {URIS: [params.get("uri")]}
        result = {} if connection.is_new else await connection.request(method, params)
        if method == UNSUBSCRIBE:
            self.release(None, wanted)
        elif not connection.is_new:
            self._holders[json.dumps(wanted)] = 1
        elif json.dumps(wanted) not in self._holders:
            await self.hold(connection, wanted)
        return result

    def on_acknowledged(self, params: Table) -> None:
        number = meta_of(params).get(SUBSCRIPTION)
        if isinstance(number, int) and (acknowledged := self._awaited.get(number)):
            if acknowledged.done():
                self._on_resumed()
            else:
                acknowledged.set_result(table_at(params, ("notifications",)))

    async def _open(self, connection: Connection, topic: str) -> Table:
        wanted = dict(json.loads(topic))
        if connection.is_new:
            acknowledged: asyncio.Future[Table] = asyncio.get_running_loop().create_future()
            self._listeners[topic] = asyncio.create_task(self._listen(connection, wanted, acknowledged))
            await asyncio.wait([acknowledged], timeout=_ANSWER_SECONDS)
            return acknowledged.result() if acknowledged.done() else wanted
        if URIS not in wanted:
            return {}
        await first_of(connection.request(SUBSCRIBE, {"uri": wanted[URIS][0]}), seconds=_ANSWER_SECONDS)
        return wanted

    async def _listen(
        self, connection: Connection, wanted: Table, acknowledged: "asyncio.Future[Table]"
    ) -> None:
        """Proxies cut a quiet stream, so one that has worked is opened again."""
        peer, pause = connection.channel.peer, 0.0
        while not connection.channel.over.is_set():
            number, since = peer.new_id(), time.monotonic()
            self._awaited[number] = acknowledged
            try:
                await peer.request(LISTEN, connection.fitted({"notifications": wanted}), number)
            except (RpcError, McpctlError) as error:
                if not acknowledged.done():
                    acknowledged.set_exception(error)
                    return
            finally:
                self._awaited.pop(number, None)
            was_steady = time.monotonic() - since > _LONGEST_PAUSE_SECONDS
            pause = 0.25 if was_steady or not pause else min(pause * 2, _LONGEST_PAUSE_SECONDS)
            await asyncio.sleep(pause)


async def _unsubscribe(connection: Connection, uri: str) -> None:
    with suppress(RpcError, McpctlError):
        await connection.request(UNSUBSCRIBE, {"uri": uri})
