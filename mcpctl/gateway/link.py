"""What passes between the client and one server. It is changed only where their protocols differ."""

import asyncio
import secrets
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from typing import Any

from mcpctl.connect.channel import Caller
from mcpctl.connect.protocol import LOG_LEVEL, SUBSCRIPTION, Introduction, meta_of, with_meta, without_meta
from mcpctl.connect.rpc import Id, RpcError
from mcpctl.connect.runtime import first_of
from mcpctl.connect.session import Connection, Greeted
from mcpctl.errors import McpctlError, Refused
from mcpctl.formats.values import Table
from mcpctl.gateway import rounds, subscriptions
from mcpctl.gateway.downstream import Client, Request
from mcpctl.gateway.log import ServerLog
from mcpctl.gateway.questions import Questions, visit_first
from mcpctl.gateway.roots import LIST_ROOTS, FirstRoots, let_speak
from mcpctl.gateway.translate import error_for_old_client, for_old_client
from mcpctl.problem import Problem
from mcpctl.secrets.mask import Redactor

SET_LEVEL = "logging/setLevel"
_LEVELS = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"]
_LISTS = ("tools", "prompts", "resources")
_SET_LEVEL_SECONDS = 5
_GONE_IN_NEW_PROTOCOL = ("notifications/roots/list_changed", "notifications/progress")


class Renaming:
    """Of resources and tasks, where several servers must be told apart. This one changes nothing."""

    def outward(self, data: Table) -> Table:
        return data

    def inward(self, data: Table) -> Table:
        return data


class Link(Caller):
    on_list_change: Callable[[str], None]

    def __init__(self, client: Client, log: ServerLog) -> None:
        self._client, self.log = client, log
        self.renaming, self.questions = Renaming(), Questions()
        self.greeted: Greeted | None = None  # Its last connection, or its catalog.
        self.subscriptions = subscriptions.Subscriptions(self._on_resumed)
        self._connection: Connection | None = None
        self._roots = FirstRoots()
        self._running: list[Request] = []
        self._level: Any = None  # Of logging, as the client last set it.

    @property
    def redactor(self) -> Redactor:
        return self.log.redactor

    def begin(self, redactor: Redactor) -> None:
        redactor.learn_from(self.redactor)  # The earlier connection may still be finishing its calls.
        self.log.redactor, self.questions, self._connection = redactor, Questions(), None
        self._roots.start_anew()

    async def adopt(self, connection: Connection) -> None:
        """Tells a new connection what the earlier ones were told."""
        self._connection = self.greeted = connection
        await self.subscriptions.renew(connection)
        if not connection.is_new:
            await self._send_level(connection)
            if connection.introduction.is_new and "roots" in connection.introduction.capabilities:
                await let_speak(connection)

    def stand_in(self, greeted: Greeted) -> None:
        """For a server that is not started yet."""
        self.greeted = greeted
        self._roots.expect_them()

    def keep_level(self, params: Table) -> None:
        if params.get("level") in _LEVELS:
            self._level = params["level"]

    def end(self) -> None:
        self._connection = None
        self.subscriptions.stop_listening()

    def is_for(self, connection: Connection) -> bool:
        return connection is self._connection

    def is_outdated(self, connection: Connection) -> bool:
        """An old server learns what the client can do only once."""
        told, now = connection.introduction, self._client.introduction
        return not connection.is_new and told is not now and told.initialize != now.initialize

    def announce_lists(self, capabilities: Iterable[str] = _LISTS) -> None:
        for capability in capabilities:
            if capability == "tools" or (self.greeted and capability in self.greeted.capabilities):
                self._client.notify(f"notifications/{capability}/list_changed")

    def _on_resumed(self) -> None:
        for capability in _LISTS:
            self.on_list_change(capability)
        self.announce_lists()

    # From the client.

    async def forward(self, connection: Connection, request: Request, params: Table) -> Table:
        params = self.renaming.inward(params)
        if not request.client.is_new:
            result = await self._from_old_client(connection, request, params)
        elif connection.is_new:
            result = await connection.request(request.method, params)
        else:
            result = await self._to_old_server(connection, request, params)
        return self.renaming.outward(result)

    async def _from_old_client(self, connection: Connection, request: Request, params: Table) -> Table:
        method = request.method
        if method in (subscriptions.SUBSCRIBE, subscriptions.UNSUBSCRIBE):
            return await self.subscriptions.for_old_client(connection, method, params)
        if method == SET_LEVEL:
            self.keep_level(params)
        if not connection.is_new:
            await self._roots.wait(connection)
            return await connection.request(method, params)
        if method in ("ping", SET_LEVEL):
            return {}
        params = with_meta(params, request.client.envelope | {LOG_LEVEL: self._level or _LEVELS[0]})
        try:
            return for_old_client(await connection.request(method, params, self._ask_old_client))
        except RpcError as error:
            raise error_for_old_client(method, error) from None

    async def _ask_old_client(self, method: str, params: Table) -> Table:
        if params.get("mode") == "url":  # The old protocol requires an id, and the new has none.
            params = {"elicitationId": secrets.token_hex(8)} | params
        return await self._client.ask(method, params)

    async def _to_old_server(self, connection: Connection, request: Request, params: Table) -> Table:
        if "requestState" in params:  # From an earlier gateway. The call may have run.
            raise Refused(rounds.NOT_OPEN)
        if _rank(level := meta_of(params).get(LOG_LEVEL)) < _rank(self._level):
            self._level = level
            await self._send_level(connection)
        if request.ask:
            await self.questions.before_a_call(connection, request.ask)
        self._running.append(request)
        try:
            while True:
                try:
                    return await connection.request(request.method, params)
                except RpcError as error:
                    await visit_first(error, request)
        finally:
            self._running.remove(request)

    async def _send_level(self, connection: Connection) -> None:
        if self._level and "logging" in connection.capabilities:
            with suppress(RpcError, McpctlError):
                await first_of(
                    connection.request(SET_LEVEL, {"level": self._level}), seconds=_SET_LEVEL_SECONDS
                )

    def tell(self, method: str, params: Table) -> None:
        connection = self._connection
        if connection and not (connection.is_new and method in _GONE_IN_NEW_PROTOCOL):
            connection.channel.peer.notify(method, _in_meta(self.renaming.inward, params))

    # From the server.

    async def introduction(self) -> Introduction:
        await self._client.introduced.wait()
        return self._client.introduction

    async def on_request(self, method: str, params: Table, request_id: Id) -> Table:
        with self._roots.being_asked_for() if method == LIST_ROOTS else nullcontext():
            return await self._ask_client(method, params)

    async def _ask_client(self, method: str, params: Table) -> Table:
        # Any other task id in these is one of the client's own.
        params = _in_meta(self.renaming.outward, params)
        if self._client.introduction.is_new:
            # The old protocol does not say which call a request belongs to. Any can carry it.
            ask = next((request.ask for request in reversed(self._running) if request.ask), None)
            answer = asyncio.create_task(self.questions.put(method, params, ask))
            await first_of(answer, self._client.initialized.wait())  # It may fall back to the old protocol.
            if answer.done():
                return answer.result()
        return _in_meta(self.renaming.inward, await self._client.ask(method, params))

    async def on_notification(self, method: str, params: Table) -> None:
        if method == subscriptions.ACKNOWLEDGED:
            self.subscriptions.on_acknowledged(params)
            return
        if method in subscriptions.LIST_CHANGES:
            self.on_list_change(method.split("/")[1])
        elif method == "notifications/message":
            if not self._is_log_wanted(params):
                return
            params = self.redactor.known_in_data(params)
        was_subscribed = SUBSCRIPTION in meta_of(params)
        params = self.renaming.outward(without_meta(params, SUBSCRIPTION))
        self._client.notify(method, params, was_subscribed=was_subscribed)
        await self._client.output.drain()

    def _is_log_wanted(self, params: Table) -> bool:
        """A new client asks for logs with each request, which an old server does not know."""
        if not self._client.introduction.is_new or (self._connection and self._connection.is_new):
            return True
        levels = [meta_of(request.params).get(LOG_LEVEL) for request in self._running]
        return any(level in _LEVELS and _rank(level) <= _rank(params.get("level")) for level in levels)

    def on_stderr(self, lines: bytes) -> None:
        self.log.stderr(lines)

    def on_denial(self, denial: Problem) -> None:
        self.log.warn(self.redactor.known(denial.in_full), "denied")

    def on_noise(self, line: str) -> None:
        self.log.noise(line)


def _rank(level: Any) -> int:
    return _LEVELS.index(level) if level in _LEVELS else len(_LEVELS)


def _in_meta(rename: Callable[[Table], Table], data: Table) -> Table:
    return data | rename({"_meta": data["_meta"]}) if "_meta" in data else data
