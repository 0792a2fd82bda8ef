"""`run`: one server, as it is but for the entry's rules."""

import re
from contextlib import suppress

from mcpctl.connect.lists import LISTED_BY, TOOLS
from mcpctl.connect.protocol import NEW_VERSION, OWN_INFO, Introduction
from mcpctl.connect.session import Connection
from mcpctl.errors import LoginNeeded, McpctlError, NotFound
from mcpctl.formats.values import Table, overlay
from mcpctl.gateway import built_in
from mcpctl.gateway.downstream import Request
from mcpctl.gateway.lifecycle import Phase
from mcpctl.gateway.translate import Greeting, for_old_client, old_version_for, tool_for_old_client
from mcpctl.gateway.upstream import Upstream
from mcpctl.gateway.view import EVERY_LIST, Route, View

_TOOLS_MAY_CHANGE = {"capabilities": {"tools": {"listChanged": True}}}  # By an edit, or a restart.


class Bridge(View):
    @property
    def server(self) -> Upstream:
        return next(iter(self.everyone.values()))

    @property
    def failure(self) -> McpctlError | None:
        server = self.server
        return None if server.life.has_been_up or isinstance(server.error, LoginNeeded) else server.error

    def server_of(self, tool: str) -> Upstream:
        return self.server

    async def greet(self, client: Introduction) -> Table:
        server = self.server
        await server.settled()
        if (connection := server.greeted) is None:
            info = OWN_INFO | {"name": server.name}
            return Greeting(EVERY_LIST, info, built_in.notice(server, self._folder)).result_for(client)
        if connection.is_new != client.is_new:
            greeting = Greeting.of(connection, client).result_for(client)
        elif client.is_new:
            greeting = connection.description | {"supportedVersions": [NEW_VERSION]}
        else:  # An older server must not keep the client from what mcpctl itself needs, such as approvals.
            greeting = connection.description | {
                "protocolVersion": old_version_for(client, connection.version)
            }
        return overlay(greeting, _TOOLS_MAY_CHANGE) if "tools" in connection.capabilities else greeting

    async def own_tool(self, name: str, arguments: Table) -> Table | None:
        if name not in built_in.STAND_INS:
            return None
        await self.server.connected()
        return built_in.text_result(built_in.WORKS_NOW)

    async def tool(self, name: str) -> Route:
        """A name that is not listed is the server's to refuse, unless it could slip past a rule."""
        server = self.server
        if not (server.is_sure_of(TOOLS) or server.rules.refusal(name)):
            await server.connected()
            await server.update(TOOLS)
        listed = server.offers.known[TOOLS]
        if name not in listed:
            spelled_alike = [known for known in listed if _letters(known) == _letters(name)]
            if any(server.rules.restricts(known) for known in spelled_alike):
                raise NotFound(f"no tool named '{name}'")
        return Route(server, listed.get(name, {"name": name}))

    async def resource(self, uri: str) -> tuple[Upstream, str]:
        return self.server, uri

    async def answer(self, request: Request) -> Table:
        server, kind = self.server, LISTED_BY.get(request.method)
        if request.method == "ping" and not server.connection:
            return {}
        if kind is None:
            return await server.forward(request, request.params)
        await server.settled()
        if server.is_idle:
            await server.update(kind)
        if kind is TOOLS:
            return await self._list_tools(request)
        with suppress(LoginNeeded):
            if self._is_worth_asking:
                return await server.forward(request, request.params)
        return {kind.key: list(server.offers.known[kind].values())}

    @property
    def _is_worth_asking(self) -> bool:
        """For a list. Else each of a client's four would repeat a start that has failed."""
        return self.server.life.has_been_up and self.server.life.phase not in (Phase.OFF, Phase.IDLE)

    async def _list_tools(self, request: Request) -> Table:
        server, result = self.server, None
        try:
            if self._is_worth_asking:
                result = await server.use(lambda connection: self._fetch_tools(connection, request))
        except McpctlError as error:
            if server.connection and not (server.offers.known[TOOLS] or isinstance(error, LoginNeeded)):
                raise error.about(server.name) from None
        if result is None and not (server.offers.known[TOOLS] or server.is_idle):
            return {"tools": built_in.stand_in(server, self._folder)}
        if result is None:  # A call tries again, and can say what is wrong.
            known = server.offers.known[TOOLS].values()
            result = {"tools": known if request.client.is_new else map(tool_for_old_client, known)}
        return result | {
            "tools": [tool for tool in result["tools"] if not server.offers.refusal(tool["name"])]
        }

    async def _fetch_tools(self, connection: Connection, request: Request) -> Table:
        offers = self.server.offers
        changes = offers.changes(TOOLS)
        result = await connection.whole_list(TOOLS, request.params)
        tools = result["tools"]
        offers.review(tools, connection)
        if connection.is_new and not request.client.is_new:
            result = for_old_client(result) | {"tools": list(map(tool_for_old_client, tools))}
        if request.params.get("cursor") is None:
            offers.put(TOOLS, tools, changes)
            offers.save(connection)
        return result


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
