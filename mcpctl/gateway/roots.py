"""Roots bound what a server may touch, so a call must not overtake those that it asks for at its start."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mcpctl.connect.rpc import RpcError
from mcpctl.connect.runtime import first_of
from mcpctl.connect.session import Connection
from mcpctl.errors import McpctlError
from mcpctl.gateway.downstream import Client

LIST_ROOTS = "roots/list"
SETTLE_SECONDS = 0.25  # A server does not say when it has applied its roots.
_PING_SECONDS = 5
_ANSWER_SECONDS = 10  # A client that answers only between its calls must not wait for ever.


class FirstRoots:
    """Between an old client and one old server, which mcpctl may start while a call is waiting for it."""

    def __init__(self) -> None:
        self._has_ever_asked = False
        self.start_anew()

    def expect_them(self) -> None:
        """Of a server that has not run yet, and will start for a call."""
        self._has_ever_asked = True

    def start_anew(self) -> None:
        self._will_ask, self._has_asked, self._applied = self._has_ever_asked, False, asyncio.Event()

    @contextmanager
    def being_asked_for(self) -> Iterator[None]:
        self._has_asked = self._has_ever_asked = True
        applied = self._applied
        try:
            yield
        finally:
            asyncio.get_running_loop().call_later(SETTLE_SECONDS, applied.set)

    async def wait(self, connection: Connection) -> None:
        applied = self._applied
        if self._will_ask and "roots" in connection.introduction.capabilities:
            await let_speak(connection)
            self._will_ask = False
        if self._has_asked and not applied.is_set():
            await first_of(applied.wait(), seconds=_ANSWER_SECONDS)
            applied.set()


async def let_speak(connection: Connection) -> None:
    """Until the server has sent what our last message made it send. One answer could overtake that."""

    async def ping_twice() -> None:
        for _ in range(2):
            with suppress(RpcError, McpctlError):
                await connection.request("ping")

    await first_of(ping_twice(), seconds=_PING_SECONDS)


async def folders_of(client: Client) -> list[Path]:
    """Those that it has open on this machine."""
    from urllib.parse import urlsplit
    from urllib.request import url2pathname

    await client.initialized.wait()
    with suppress(RpcError, McpctlError, TimeoutError, TypeError, KeyError, ValueError, AttributeError):
        if "roots" in client.introduction.capabilities:
            answer = await asyncio.wait_for(client.ask(LIST_ROOTS, {}), _ANSWER_SECONDS)
            addresses = [urlsplit(root["uri"]) for root in answer["roots"]]
            return [Path(url2pathname(each.path)) for each in addresses if each.scheme == "file"]
    return []
