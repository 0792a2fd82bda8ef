"""Brings an old server's own requests to a new client, which can be asked only during one of its calls."""

import asyncio

from mcpctl.connect.rpc import INVALID_REQUEST, NO_PARAMS, RpcError
from mcpctl.connect.session import Ask, Connection
from mcpctl.errors import Refused
from mcpctl.formats.values import Table, table_at, without
from mcpctl.gateway.downstream import Request
from mcpctl.gateway.roots import LIST_ROOTS, SETTLE_SECONDS, let_speak
from mcpctl.gateway.translate import VISIT_REQUIRED

_TRANSLATED = (LIST_ROOTS, "sampling/createMessage", "elicitation/create")


async def visit_first(error: RpcError, request: Request) -> None:
    """An old server's error may ask the user to open an address. It returns once they have."""
    visits = table_at(error.error, ("data",)).get("elicitations")
    if error.code != VISIT_REQUIRED or not (visits and isinstance(visits, list)):
        raise error
    if not (request.ask and "url" in table_at(request.capabilities, ("elicitation",))):
        addresses = ", ".join(str(each.get("url")) for each in visits if isinstance(each, dict))
        raise RpcError(error.error | {"message": f"{error} (open {addresses})"})
    for visit in visits:
        answer = await request.ask("elicitation/create", without(visit, "elicitationId"))
        if answer.get("action") != "accept":
            raise Refused("the user did not open the address that the server asks for")


class Questions:
    """For one connection."""

    def __init__(self) -> None:
        self.needs_roots = False  # It asked for them outside a call. No call may reach it without them.
        self._parked = 0
        self._roots: Table = {}
        self._have_roots = asyncio.Event()

    async def put(self, method: str, params: Table, ask: Ask | None) -> Table:
        """`ask` belongs to a call that is running on this server."""
        if method == "ping":
            return {}
        if method not in _TRANSLATED:
            raise RpcError.no_such_method()
        if ask:
            return await ask(method, without(params, "task") if params else params)
        if method != LIST_ROOTS:
            raise RpcError.of(INVALID_REQUEST, "This client can be asked only during one of its calls")
        self.needs_roots = not self._have_roots.is_set()
        self._parked += 1
        try:
            await self._have_roots.wait()
        finally:
            self._parked -= 1
        return self._roots

    async def before_a_call(self, connection: Connection, ask: Ask) -> None:
        if not self.needs_roots:
            return
        self._roots = await ask(LIST_ROOTS, NO_PARAMS)
        if not self._parked:  # It has given up waiting.
            connection.channel.peer.notify("notifications/roots/list_changed")
        self._have_roots.set()
        await let_speak(connection)
        await asyncio.sleep(SETTLE_SECONDS)
        self.needs_roots = False
