"""`serve`: many servers as one."""

import asyncio
from contextlib import suppress
from functools import reduce
from pathlib import Path

from mcpctl.connect.lists import LISTED_BY, PROMPTS, RESOURCES, TEMPLATES, TOOLS, Kind
from mcpctl.connect.protocol import OWN_INFO, Introduction
from mcpctl.connect.rpc import RpcError
from mcpctl.connect.runtime import first_of
from mcpctl.connect.session import MAX_PAGES
from mcpctl.errors import McpctlError, NotFound
from mcpctl.formats.values import Table, overlay, table_at, without
from mcpctl.gateway import built_in
from mcpctl.gateway.downstream import Request
from mcpctl.gateway.lifecycle import Phase
from mcpctl.gateway.link import SET_LEVEL
from mcpctl.gateway.routes import Routes
from mcpctl.gateway.translate import NO_SUCH_RESOURCE, Greeting, tool_for_old_client
from mcpctl.gateway.upstream import Upstream
from mcpctl.gateway.view import EVERY_LIST, Route, View
from mcpctl.policy.tool_rules import STATUS_TOOL

_GREETING_SECONDS = 8  # The hastiest clients wait 10 s for it.


class Hub(View):
    OWN_NAMES: tuple[str, ...] = (STATUS_TOOL,)

    def __init__(self, folder: Path | None, *, is_launcher: bool) -> None:
        """A launcher is in every project, and so has no tool of its own where it has no server."""
        super().__init__(folder)
        self._routes, self._is_launcher = Routes(self.OWN_NAMES), is_launcher

    def add(self, upstream: Upstream) -> None:
        super().add(upstream)
        self._routes.take(self.everyone.values())

    @property
    def failure(self) -> McpctlError | None:
        is_all_off = self._is_launcher and all(each.life.phase is Phase.OFF for each in self.upstreams)
        return next((each.error for each in self.upstreams), None) if is_all_off else None

    def server_of(self, tool: str) -> Upstream | None:
        known = self._routes.of(TOOLS).get(tool)
        return known.upstream if known else next(iter(self._that_could_serve(tool)), None)

    def _that_could_serve(self, name: str) -> list[Upstream]:
        found = [each for each in self.everyone.values() if each.rules.could_serve(name)]
        return sorted(found, key=lambda each: each.is_switched_off)

    async def greet(self, client: Introduction) -> Table:
        await first_of(asyncio.gather(*(up.settled() for up in self.upstreams)), seconds=_GREETING_SECONDS)
        for upstream in [each for each in self.upstreams if each.rules.server.required]:
            await upstream.settled()
        greetings = {up: Greeting.of(up.greeted, client) for up in self.upstreams if up.greeted}
        capabilities = reduce(
            overlay, (_granted(each.capabilities) for each in greetings.values()), EVERY_LIST
        )
        return Greeting(capabilities, OWN_INFO, self._instructions_at_the_start()).result_for(client)

    def _instructions_at_the_start(self) -> str:
        return "\n\n".join(
            f"# {up.name}\nIts tools and prompts have the prefix {up.rules.full_name('')} here.\n\n{text}"
            for up in self.upstreams
            if up.greeted and (text := up.greeted.instructions)
        )

    async def own_tool(self, name: str, arguments: Table) -> Table | None:
        if name == STATUS_TOOL:
            return await built_in.status(self.upstreams, self._routes, arguments)
        if name not in built_in.STAND_INS or not self._is_launcher:
            return None
        if self.failure:
            raise self.failure
        return built_in.text_result(built_in.WORKS_NOW)

    @property
    def _own_tools(self) -> list[Table]:
        if self.failure:
            return built_in.stand_in(self.upstreams[0], self._folder)
        return [] if self._is_launcher and not self.upstreams else [built_in.STATUS]

    async def tool(self, name: str) -> Route:
        return await self._named(TOOLS, name)

    async def _named(self, kind: Kind, name: str) -> Route:
        """Waits only for the servers that the name could belong to."""
        known = self._routes.of(kind).get(name)
        if known and known.upstream.is_sure_of(kind):
            return known
        for upstream in [known.upstream] if known else self._that_could_serve(name):
            if not (known and kind is TOOLS and upstream.rules.refusal(known.item["name"])):
                await upstream.connected()
                await upstream.update(kind)
            if name in self._routes.of(kind):
                break
        if name not in self._routes.of(kind):
            raise NotFound(f"no {kind.key.removesuffix('s')} named '{name}'")
        return self._routes.of(kind)[name]

    async def resource(self, uri: str) -> tuple[Upstream, str]:
        if self._routes.resource(uri) is None:
            await asyncio.gather(self._update(RESOURCES), self._update(TEMPLATES))
            await self._list(TOOLS)  # A tool may name a page that is not listed.
        if found := self._routes.resource(uri) or self._routes.guess(uri, self._having("resources")):
            return found
        raise RpcError.of(NO_SUCH_RESOURCE, f"no server has the resource {uri}", data={"uri": uri})

    async def answer(self, request: Request) -> Table:
        method, params = request.method, request.params
        if method in LISTED_BY:
            items = await self._list(kind := LISTED_BY[method])
            is_translated = kind is TOOLS and not request.client.is_new
            return {kind.key: list(map(tool_for_old_client, items)) if is_translated else items}
        if method == "ping":
            return {}
        if method == SET_LEVEL:
            await asyncio.gather(
                *(up.forward(request, params) for up in self._having("logging")), return_exceptions=True
            )
            return {}
        if method == "tasks/list":
            lists = await asyncio.gather(
                *(_tasks_of(up, request) for up in self._having("tasks") if up.connection)
            )
            return {"tasks": [task for tasks in lists for task in tasks]}
        if method == "completion/complete":
            upstream, reference = await self._owner(table_at(params, ("ref",)), is_prompt=True)
            if upstream.greeted and "completions" not in upstream.greeted.capabilities:
                return {"completion": {"values": []}}  # The client was promised it for all.
            return await upstream.forward(request, params | {"ref": reference})
        upstream, params = await self._owner(params, is_prompt=method == "prompts/get")
        return await upstream.forward(request, params)

    async def _owner(self, params: Table, *, is_prompt: bool) -> tuple[Upstream, Table]:
        """By what a request names, so that methods which mcpctl does not know find their server too."""
        if isinstance(params.get("uri"), str):
            upstream, uri = await self.resource(params["uri"])
            return upstream, params | {"uri": uri}
        if is_prompt:
            upstream, prompt = await self._named(PROMPTS, str(params.get("name")))
            return upstream, params | {"name": prompt["name"]}
        if "taskId" in params:
            if found := self._routes.task(str(params["taskId"])):
                return found, params
            raise NotFound(f"no server has the task {params['taskId']}")
        if len(self.upstreams) == 1:
            return self.upstreams[0], params
        raise RpcError.no_such_method()

    def _having(self, capability: str) -> list[Upstream]:
        return [up for up in self.upstreams if up.greeted and capability in up.greeted.capabilities]

    async def _update(self, kind: Kind) -> None:
        async def update(upstream: Upstream) -> None:
            await upstream.settled()
            await upstream.update(kind)

        await asyncio.gather(*map(update, self.upstreams))

    async def _list(self, kind: Kind) -> list[Table]:
        await self._update(kind)
        if kind in (RESOURCES, TEMPLATES):
            return [
                self._routes.with_served_pages(upstream, item)
                | {kind.name_field: self._routes.served_uri(upstream, uri)}
                for upstream in self.upstreams
                for uri, item in upstream.offers.known[kind].items()
            ]
        items = [
            self._routes.with_served_pages(upstream, item) | {"name": name}
            for name, (upstream, item) in self._routes.of(kind).items()
            if kind is PROMPTS or self._lists(upstream, item["name"])
        ]
        return items if kind is PROMPTS else items + self._own_tools

    def _lists(self, upstream: Upstream, tool: str) -> bool:
        return not upstream.offers.refusal(tool)


def _granted(capabilities: Table) -> Table:
    """Without what a server says that it cannot do, which another may."""
    return {
        key: _granted(value) if isinstance(value, dict) else value
        for key, value in capabilities.items()
        if value is not False and value is not None
    }


async def _tasks_of(upstream: Upstream, request: Request) -> list[Table]:
    tasks: list[Table] = []
    params = without(request.params, "cursor")
    with suppress(RpcError, McpctlError, TypeError):
        for _ in range(MAX_PAGES):
            page = await upstream.forward(request, params)
            tasks += page.get("tasks", [])
            if page.get("nextCursor") in (None, params.get("cursor")):
                break
            params = params | {"cursor": page["nextCursor"]}
    return tasks
