"""`serve --search`: three tools in the place of all, by which a model finds and calls the others."""

import asyncio
import json
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from mcpctl.connect.lists import TOOLS
from mcpctl.connect.tool_index import ServedTool, ToolIndex
from mcpctl.errors import BadUsage, NotFound, did_you_mean
from mcpctl.formats.values import Table
from mcpctl.gateway import built_in
from mcpctl.gateway.downstream import Request
from mcpctl.gateway.hub import Hub
from mcpctl.gateway.upstream import Upstream
from mcpctl.gateway.view import Route
from mcpctl.policy.tool_rules import CALL_READ_ONLY_TOOL, CALL_TOOL, OWN_TOOLS_OF_A_SEARCH, SEARCH_TOOL

_USUAL_LIMIT, _LARGEST_LIMIT = 5, 100
_ROOM_FOR_SERVERS = 600  # Characters of the search tool's description, which every request carries.

_SEARCH_SCHEMA = {
    "type": "object",
    "properties": {
        "query": {"type": "string", "description": "What the tool should do, or its name."},
        "limit": {"type": "integer", "description": f"Default {_USUAL_LIMIT}."},
        "server": {"type": "string", "description": "Only this server's tools."},
    },
    "required": ["query"],
}
_CALL_SCHEMA = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "arguments": {"type": "object", "additionalProperties": True}},
    "required": ["name"],
}
_CALL_TOOLS = [
    {
        "name": name,
        "description": f"Call a tool from {SEARCH_TOOL} whose call_with is {name}.",
        "inputSchema": _CALL_SCHEMA,
        "annotations": {"readOnlyHint": name == CALL_READ_ONLY_TOOL},
    }
    for name in (CALL_READ_ONLY_TOOL, CALL_TOOL)
]


class SearchHub(Hub):
    OWN_NAMES = OWN_TOOLS_OF_A_SEARCH

    def __init__(self, folder: Path | None, *, is_launcher: bool) -> None:
        super().__init__(folder, is_launcher=is_launcher)
        self._index, self._indexed = ToolIndex([]), dict[str, Route]()
        self._instructed: set[str] = set()

    def _instructions_at_the_start(self) -> str:
        """A server's own come with its first tool that is found."""
        return ""

    def _lists(self, upstream: Upstream, tool: str) -> bool:
        return tool in upstream.rules.server.always_listed_tools and super()._lists(upstream, tool)

    @property
    def _own_tools(self) -> list[Table]:
        if (usual := super()._own_tools) != [built_in.STATUS]:
            return usual
        names = [each.name for each in self.upstreams if each.offers.known[TOOLS]]
        shown = ", ".join(names)
        if len(shown) > _ROOM_FOR_SERVERS:
            shown = f"{shown[:_ROOM_FOR_SERVERS].rpartition(', ')[0]} and more"
        description = (
            "Find tools of the user's MCP servers. Search here before you say that you cannot do something. "
            f"An empty query lists the servers, or all tools of one. Servers: {shown or 'none yet'}."
        )
        search = {"name": SEARCH_TOOL, "description": description, "inputSchema": _SEARCH_SCHEMA}
        return [search | {"annotations": {"readOnlyHint": True}}, *_CALL_TOOLS]

    def unwrapped(self, request: Request) -> tuple[Request, bool]:
        wrapper, given = request.params["name"], request.params.get("arguments")
        if wrapper not in (CALL_READ_ONLY_TOOL, CALL_TOOL):
            return request, False
        given = given if isinstance(given, dict) else {}
        name, arguments = given.get("name"), given.get("arguments") or {}
        if isinstance(arguments, str):  # Some models write an object as text.
            with suppress(ValueError, RecursionError):
                arguments = json.loads(arguments)
        if not (isinstance(name, str) and isinstance(arguments, dict)) or given.keys() - {
            "name",
            "arguments",
        }:
            raise BadUsage(f"{wrapper} takes a tool's name, and that tool's arguments as one object")
        if name in self.OWN_NAMES and wrapper == CALL_READ_ONLY_TOOL:
            raise NotFound(f"no tool named '{name}'")
        inner = replace(request, params=request.params | {"name": name, "arguments": arguments})
        return inner, wrapper == CALL_READ_ONLY_TOOL

    async def tool(self, name: str) -> Route:
        try:
            return await super().tool(name)
        except NotFound as error:
            raise error.but(hint=f"Take a name from {SEARCH_TOOL}.") from None

    async def own_tool(self, name: str, arguments: Table) -> Table | None:
        if name != SEARCH_TOOL:
            return await super().own_tool(name, arguments)
        query, server = arguments.get("query") or "", arguments.get("server") or None
        limit = arguments.get("limit") or (_USUAL_LIMIT if query else _LARGEST_LIMIT)
        if not (isinstance(query, str) and isinstance(server, str | None) and isinstance(limit, int | float)):
            raise BadUsage("query and server must be text, and limit a number")
        upstreams = self._named_servers(server)
        if waited_for := [each for each in upstreams if not each.has_current_tools]:
            await asyncio.gather(*map(_until_listed, waited_for))
        found = list(
            islice(self._current_index().search(query, server), int(max(1, min(limit, _LARGEST_LIMIT))))
        )
        report = {"tools": [each.as_json() for each in found]} | self._beside(found, upstreams)
        return built_in.text_result(json.dumps(report, ensure_ascii=False)) | {"structuredContent": report}

    def _named_servers(self, server: str | None) -> list[Upstream]:
        found = [
            each for each in self.upstreams if server is None or each.name.casefold() == server.casefold()
        ]
        if server and not found:
            hint = (
                did_you_mean(server, [each.name for each in self.upstreams]) or "An empty query lists them."
            )
            raise NotFound(f"no server named '{server}'", hint)
        return found

    def _current_index(self) -> ToolIndex:
        if (routes := self._routes.of(TOOLS)) is not self._indexed:
            self._index.close()
            offered = [
                ServedTool(name, upstream.name, tool)
                for name, (upstream, tool) in routes.items()
                if not upstream.offers.refusal(tool["name"])
            ]
            self._index, self._indexed = ToolIndex(offered), routes
        return self._index

    def _beside(self, found: list[ServedTool], upstreams: list[Upstream]) -> Table:
        """The servers that fail, or all if nothing was found, and the instructions that are new."""
        servers = [
            built_in.described(self._routes, each, in_full=False)
            for each in upstreams
            if each.error or not found
        ]
        new = [self.everyone[name] for name in dict.fromkeys(each.server for each in found)]
        instructions = {
            each.name: text
            for each in new
            if each.name not in self._instructed and each.greeted and (text := each.greeted.instructions)
        }
        self._instructed.update(instructions)
        return {key: value for key, value in (("servers", servers), ("instructions", instructions)) if value}


async def _until_listed(upstream: Upstream) -> None:
    await upstream.settled()
    await upstream.offers.update(TOOLS)
