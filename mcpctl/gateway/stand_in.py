"""Takes the place of a server that cannot be started, since a client shows its user no stderr."""

import asyncio
from contextlib import closing

from mcpctl.connect.lists import LISTED_BY, TOOLS
from mcpctl.connect.protocol import OWN_INFO
from mcpctl.connect.rpc import RpcError
from mcpctl.connect.runtime import first_of
from mcpctl.formats.values import Table
from mcpctl.gateway import pipes
from mcpctl.gateway.built_in import text_result
from mcpctl.gateway.downstream import GREETINGS, Client, Request
from mcpctl.gateway.translate import Greeting

HELP_TOOL = "mcpctl_not_started"
_CLIENT_SECONDS = (
    10  # A client speaks at once. A script that has only left stdin open waits for the exit code.
)
_LAST_ANSWERS_SECONDS = 2


def answer_without_servers(client: Client, notice: str | None) -> None:
    """The one tool gives the notice. Without a notice there are no tools."""

    async def answer(request: Request) -> Table:
        if request.method in GREETINGS:
            return Greeting({"tools": {}}, OWN_INFO, notice).result_for(request.client)
        if request.method == TOOLS.method and notice:
            return {"tools": [{"name": HELP_TOOL, "description": notice, "inputSchema": {"type": "object"}}]}
        if request.method in LISTED_BY:
            return {LISTED_BY[request.method].key: []}
        if request.method == "tools/call":
            return text_result(notice or "This server has no tools here.", is_error=True)
        if request.method == "ping":
            return {}
        raise RpcError.no_such_method()

    async def ignore(method: str, params: Table) -> None:
        pass

    client.on_request, client.on_notification, client.may_be_asked = answer, ignore, lambda: False


async def stand_in(notice: str | None) -> None:
    """Until stdin ends."""
    with closing(pipes.Output(1)) as stdout:
        answer_without_servers(client := Client(stdout), notice)
        reading = asyncio.create_task(client.read())
        await first_of(asyncio.shield(reading), client.introduced.wait(), seconds=_CLIENT_SECONDS)
        if notice is None or reading.done() or client.introduced.is_set():
            await reading
            await client.finish(_LAST_ANSWERS_SECONDS)
