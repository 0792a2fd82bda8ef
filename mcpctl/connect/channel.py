"""What carries messages to one server and back, and for whom."""

import asyncio
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, NoReturn

from mcpctl.connect.prepared import Prepared
from mcpctl.connect.protocol import ABLE_INTRODUCTION, OWN_INTRODUCTION, Introduction
from mcpctl.connect.rpc import Id, Peer, RpcError
from mcpctl.connect.runtime import uninterrupted
from mcpctl.errors import Failed, McpctlError
from mcpctl.formats.values import Table
from mcpctl.problem import Problem

if TYPE_CHECKING:
    from mcpctl.sandbox.box import Box


class Caller:
    """The client that a connection speaks for. This one is mcpctl itself, which cannot be asked anything."""

    async def introduction(self) -> Introduction:
        return OWN_INTRODUCTION

    async def on_request(self, method: str, params: Table, request_id: Id) -> Table:
        if method != "ping":
            raise RpcError.no_such_method()
        return {}

    async def on_notification(self, method: str, params: Table) -> None:
        """The server's next message waits until this returns."""

    def on_stderr(self, lines: bytes) -> None:
        """Whole lines, since a secret could not be masked in pieces."""

    def on_noise(self, line: str) -> None:
        """What came in the place of a message."""

    def on_denial(self, denial: Problem) -> None:
        """By its sandbox."""


class AbleCaller(Caller):
    """For a lock. Some servers offer a tool only to a client that can answer what the tool asks."""

    async def introduction(self) -> Introduction:
        return ABLE_INTRODUCTION

    async def on_request(self, method: str, params: Table, request_id: Id) -> Table:
        return (
            {"roots": []} if method == "roots/list" else await super().on_request(method, params, request_id)
        )


class Rejected(Failed):
    """An HTTP status in place of an answer."""

    status = 0
    said = ""  # In the body, unmasked.
    answer: RpcError | None = None  # If the body is a JSON-RPC error.


def answer_in(refusal: RpcError | Rejected) -> RpcError | None:
    return refusal.answer if isinstance(refusal, Rejected) else refusal


class SessionExpired(Failed):
    """The one failure which proves that the request did not run."""


class Channel(ABC):
    """It starts when it is made, and runs until `close`, which must be awaited in any case."""

    max_requests: int | None = None  # At a time. More wait for their turn.
    box: "Box | None" = None  # Its sandbox.

    def __init__(self, prepared: Prepared, caller: Caller) -> None:
        self.prepared, self.caller = prepared, caller
        self.peer = Peer(self.send, caller.on_request, caller.on_notification)
        self.version: str | None = None  # Once the handshake has settled it.
        self.warnings: dict[str, None] = {}  # Each once, in order.
        self.error: McpctlError | None = None  # Why it ended, if it did by itself.
        self.has_exited = False  # A child did, by itself.
        self.was_told_to_end = False  # Probably, and by another program.
        self.was_probed = False
        self.opened, self.closing = asyncio.Event(), asyncio.Event()
        self.over = asyncio.Event()  # It takes no new request. Those that run may still finish.
        self._life = asyncio.create_task(self._run())

    @abstractmethod
    def send(self, message: Table) -> None: ...

    @abstractmethod
    async def _live(self) -> None:
        """Returns after `closing`, or raises why it ended before. Nothing that it started is left."""

    @abstractmethod
    def no_answer(self, seconds: float, setting: str) -> Failed: ...

    def callable_tools(self, tools: list[Table]) -> list[Table]:
        """Told of each listing, since a transport may need the schemas."""
        return tools

    async def _run(self) -> None:
        try:
            await self._live()
        except McpctlError as error:
            self.error = error
        finally:
            self.over.set()
            self.peer.close(self.error or Failed("closed the connection"))

    async def ended(self) -> NoReturn:
        """Once it is `over`, waits for the reason."""
        await asyncio.wait([self._life])
        raise self.error or Failed("closed the connection")

    @property
    def running(self) -> list["asyncio.Future[Table]"]:
        return [answer for answer in self.peer.waiting.values() if not answer.done()]

    async def until_idle(self) -> None:
        while running := self.running:
            await asyncio.wait(running)

    async def close(self) -> None:
        self.closing.set()
        await uninterrupted(self._life)
