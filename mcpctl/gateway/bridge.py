"""`run`: one server, as it is but for the entry's rules."""

import re

from mcpctl.connect.lists import LISTED_BY, TOOLS
from mcpctl.connect.protocol import NEW_VERSION, OWN_INFO, Introduction
from mcpctl.connect.session import Connection
from mcpctl.errors import LoginNeeded, McpctlError, NotFound
from mcpctl.formats.values import Table
from mcpctl.gateway import built_in
from mcpctl.gateway.downstream import Request
from mcpctl.gateway.translate import Greeting, for_old_client, old_version_for, tool_for_old_client
from mcpctl.gateway.upstream import Upstream
from mcpctl.gateway.view import EVERY_LIST, Route, View


class Bridge(View):
    def __init__(self, upstream: Upstream) -> None:
        super().__init__([upstream])
        self._server = upstream

    def is_essential(self, upstream: Upstream) -> bool:
        return not upstream.needs_login

    async def greet(self, client: Introduction) -> Table:
        server = self._server
        await server.settled()
        if server.needs_login and not server.connection:
            info = OWN_INFO | {"name": server.name}
            return Greeting(EVERY_LIST, info, built_in.login_notice(server)).result_for(client)
        connection = await server.connected()
        if connection.is_new != client.is_new:
            return Greeting.of(connection, client).result_for(client)
        if client.is_new:
            return connection.description | {"supportedVersions": [NEW_VERSION]}
        # An older server must not keep the client from what mcpctl itself needs, such as asking for approval.
        return connection.description | {"protocolVersion": old_version_for(client, connection.version)}

    async def own_tool(self, name: str, arguments: Table) -> Table | None:
        if name != built_in.LOGIN_TOOL:
            return None
        await self.tool(name)
        return built_in.text_result("The login works now. List the tools again.")

    async def tool(self, name: str) -> Route:
        """A name that is not listed is the server's to refuse, unless it could slip past a rule."""
        server = self._server
        if not server.rules.refusal(name):
            try:
                await server.connected()
            except McpctlError as error:
                raise error.about(server.name) from None
            await server.update(TOOLS)
        listed = server.offers.known[TOOLS]
        if name not in listed:
            spelled_alike = [known for known in listed if _letters(known) == _letters(name)]
            if any(server.rules.restricts(known) for known in spelled_alike):
                raise NotFound(f"no tool named '{name}'")
        return Route(server, listed.get(name, {"name": name}))

    async def resource(self, uri: str) -> tuple[Upstream, str]:
        return self._server, uri

    async def answer(self, request: Request) -> Table:
        if request.method == TOOLS.method:
            return await self._list_tools(request)
        if request.method == "ping" and not self._server.connection:
            return {}
        try:
            return await self._server.forward(request, request.params)
        except LoginNeeded:
            if request.method not in LISTED_BY:
                raise
            return {LISTED_BY[request.method].key: []}

    async def _list_tools(self, request: Request) -> Table:
        server = self._server
        try:
            result = await server.use(lambda connection: self._fetch_tools(connection, request))
        except McpctlError as error:
            known = list(server.offers.known[TOOLS].values())
            if not known and not server.needs_login:
                raise error.about(server.name) from None
            if not known:
                return {"tools": [built_in.login_tool(server)]}
            result = {"tools": known}  # A call tries again, and can say what is wrong.
        return result | {"tools": [tool for tool in result["tools"] if not server.refusal(tool["name"])]}

    async def _fetch_tools(self, connection: Connection, request: Request) -> Table:
        offers = self._server.offers
        changes = offers.changes(TOOLS)
        result = await connection.whole_list(TOOLS, request.params)
        if guard := self._server.guard:
            guard.review(result["tools"], connection.prepared)
        if connection.is_new and not request.client.is_new:
            result = for_old_client(result) | {"tools": list(map(tool_for_old_client, result["tools"]))}
        if request.params.get("cursor") is None:
            offers.put(TOOLS, result["tools"], changes)
        return result


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
