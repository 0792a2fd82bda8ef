"""The client in front of the gateway: which protocol it speaks, and how it is told and asked things."""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any

from mcpctl.connect.protocol import (
    CAPABILITIES,
    NEW_VERSION,
    OLD_VERSIONS,
    OWN_INTRODUCTION,
    SUBSCRIPTION,
    UNSUPPORTED_VERSION,
    VERSION,
    Introduction,
    meta_of,
    with_meta,
)
from mcpctl.connect.rpc import NO_PARAMS, PARSE_ERROR, Id, OnNotification, Peer, RpcError
from mcpctl.connect.session import Ask
from mcpctl.connect.wire import decode, encode, salvage
from mcpctl.errors import McpctlError
from mcpctl.formats.values import Table, table_at
from mcpctl.gateway import pipes, rounds, subscriptions
from mcpctl.gateway.translate import error_for_new_client, for_new_client

GREETINGS = ("initialize", "server/discover")
_MAX_EARLY_NOTIFICATIONS = 1000


@dataclass(frozen=True, eq=False)
class Request:
    method: str
    params: Table
    id: Id
    client: Introduction
    ask: Ask | None  # Puts a request to the client, on behalf of this one.

    @property
    def capabilities(self) -> Table:
        return (
            table_at(meta_of(self.params), (CAPABILITIES,))
            if self.client.is_new
            else self.client.capabilities
        )


Handler = Callable[[Request], Coroutine[Any, Any, Table]]


class Client:
    on_introduction: Callable[[str | None], None]
    on_request: Handler
    on_notification: OnNotification
    may_be_asked: Callable[[], bool]  # By mcpctl, as opposed to a server of its own protocol.

    def __init__(self, output: pipes.Output) -> None:
        self.output = output
        self.peer = Peer(lambda message: output.write(encode(message)), self._request, self._notification)
        self.introduction = OWN_INTRODUCTION
        self.introduced, self.initialized = asyncio.Event(), asyncio.Event()
        self.listens: dict[Id, Table] = {}  # What each open `subscriptions/listen` is for.
        self._rounds = rounds.Rounds()
        # An old client must hear nothing until it has our greeting and has confirmed it.
        self._ready, self._is_greeted, self._has_confirmed = asyncio.Event(), False, False
        self._early: deque[tuple[str, Table]] = deque(maxlen=_MAX_EARLY_NOTIFICATIONS)

    async def read(self) -> None:
        """Until stdin ends."""
        async for line in pipes.input_lines():
            for message in decode(line) or self._salvaged(line):
                await self.peer.receive(message)

    def _salvaged(self, line: bytearray) -> list[Table]:
        messages, text, damaged = salvage(line)
        if damaged and "id" in damaged:
            self.peer.receive_damaged(damaged)
        elif text.strip():
            self.peer.refuse(None, RpcError.of(PARSE_ERROR, "Parse error"))
        return messages

    async def _request(self, method: str, params: Table, request_id: Id) -> Table:
        if method == "ping" and not self.introduced.is_set():
            return {}
        self._learn_from(method, params)
        client = self.introduction

        def work(ask: Ask | None) -> Coroutine[Any, Any, Table]:
            return self.on_request(Request(method, params, request_id, client, ask))

        if client.is_new:
            can_ask = method in rounds.METHODS and ("requestState" in params or self.may_be_asked())
            try:
                result = await (self._rounds.answer(method, params, work) if can_ask else work(None))
            except RpcError as error:
                raise error_for_new_client(error) from None
            return for_new_client(method, result)
        result = await work(self.ask)
        if method == "initialize":
            self._is_greeted = True
            asyncio.get_running_loop().call_soon(self._update_readiness)  # After the answer has gone.
        return result

    def _learn_from(self, method: str, params: Table) -> None:
        """A client may begin with the new protocol and then fall back to the old."""
        meta, is_first = meta_of(params), not self.introduced.is_set()
        if method == "initialize":
            if is_first or self.introduction.is_new:
                self.introduction = Introduction.of_old_client(params)
                self._is_greeted = self._has_confirmed = False
                self._ready.clear()
            self.initialized.set()
        elif meta.get(VERSION, NEW_VERSION) != NEW_VERSION and self.introduction.is_new:
            data = {"supported": [*OLD_VERSIONS, NEW_VERSION], "requested": meta[VERSION]}
            raise RpcError.of(UNSUPPORTED_VERSION, "Unsupported protocol version", data=data)
        elif method == "server/discover" and not (VERSION in meta and self.introduction.is_new):
            raise RpcError.no_such_method()
        else:
            if is_first:
                self.introduction = (
                    Introduction.of_new_client(meta) if VERSION in meta else Introduction.of_old_client({})
                )
                self._is_greeted = True
            self._confirm()
        if is_first:
            self.on_introduction(self.introduction.client_name)
        self.introduced.set()

    async def _notification(self, method: str, params: Table) -> None:
        self._confirm()
        if method != "notifications/initialized" and self.introduced.is_set():
            await self.on_notification(method, params)

    def _confirm(self) -> None:
        self._has_confirmed = True
        self._update_readiness()

    def _update_readiness(self) -> None:
        if self._is_greeted and self._has_confirmed and not self._ready.is_set():
            self._ready.set()
            while self._early:
                self.peer.notify(*self._early.popleft())

    async def ask(self, method: str, params: Table) -> Table:
        """Only an old client can be asked at any time."""
        await self._ready.wait()
        return await self.peer.request(method, params)

    def notify(self, method: str, params: Table = NO_PARAMS, *, was_subscribed: bool = False) -> None:
        if not self._ready.is_set():
            self._early.append((method, params))
        elif not self.introduction.is_new:
            self.peer.notify(method, params)
        elif was_subscribed or method in subscriptions.NOTIFICATIONS:
            for listen, wanted in self.listens.items():
                if subscriptions.is_wanted(wanted, method, params):
                    self.peer.notify(method, with_meta(params, {SUBSCRIPTION: listen}))
        else:
            self.peer.notify(
                method, self._rounds.progress(params) if method == "notifications/progress" else params
            )

    async def finish(self, seconds: float) -> None:
        """Gives the requests that came before the end of stdin a moment."""
        if running := [task for number, task in self.peer.answering.items() if number not in self.listens]:
            await asyncio.wait(running, timeout=seconds)

    def refuse_all(self, error: McpctlError) -> None:
        for request_id in self.peer.answering.keys() - self.listens.keys():
            self.peer.refuse(request_id, error)
        self.peer.close(error)
