"""`serve`: many servers as one."""

import asyncio
from contextlib import suppress
from functools import reduce

from mcpctl.connect.lists import LISTED_BY, PROMPTS, RESOURCES, TEMPLATES, TOOLS, Kind
from mcpctl.connect.protocol import OWN_INFO, Introduction
from mcpctl.connect.rpc import RpcError
from mcpctl.connect.runtime import first_of
from mcpctl.connect.session import MAX_PAGES
from mcpctl.errors import McpctlError, NotFound
from mcpctl.formats.values import Table, overlay, table_at, without
from mcpctl.gateway import built_in
from mcpctl.gateway.downstream import Request
from mcpctl.gateway.link import SET_LEVEL
from mcpctl.gateway.routes import BUILT_IN_TOOL, Routes
from mcpctl.gateway.translate import Greeting, tool_for_old_client
from mcpctl.gateway.upstream import Upstream
from mcpctl.gateway.view import EVERY_LIST, Route, View

_GREETING_SECONDS = 8  # The hastiest clients wait 10 s for it.


class Hub(View):
    def __init__(self, upstreams: list[Upstream]) -> None:
        super().__init__(upstreams)
        self._routes = Routes(upstreams)

    def is_essential(self, upstream: Upstream) -> bool:
        return upstream.rules.server.required

    async def greet(self, client: Introduction) -> Table:
        await first_of(asyncio.gather(*(up.settled() for up in self.upstreams)), seconds=_GREETING_SECONDS)
        for upstream in filter(self.is_essential, self.upstreams):
            await upstream.settled()
        greetings = {up: Greeting.of(up.connection, client) for up in self.upstreams if up.connection}
        instructions = [
            f"# {up.name}\nIts tools and prompts have the prefix {up.rules.full_name('')} here.\n\n{text}"
            for up, greeting in greetings.items()
            if (text := greeting.instructions)
        ]
        capabilities = reduce(
            overlay, (_granted(each.capabilities) for each in greetings.values()), EVERY_LIST
        )
        return Greeting(capabilities, OWN_INFO, "\n\n".join(instructions)).result_for(client)

    async def own_tool(self, name: str, arguments: Table) -> Table | None:
        return (
            await built_in.status(self.upstreams, self._routes, arguments) if name == BUILT_IN_TOOL else None
        )

    async def tool(self, name: str) -> Route:
        return await self._named(TOOLS, name)

    async def _named(self, kind: Kind, name: str) -> Route:
        """Waits only for the servers that the name could belong to."""
        if known := self._routes.of(kind).get(name):
            await known.upstream.update(kind)
        else:
            for upstream in (each for each in self.upstreams if each.rules.could_serve(name)):
                with suppress(McpctlError):
                    await upstream.connected()
                await upstream.update(kind)
                if name in self._routes.of(kind):
                    break
                if upstream.error:
                    raise upstream.error.about(upstream.name)
        if name not in self._routes.of(kind):
            raise NotFound(f"no {kind.key.removesuffix('s')} named '{name}'")
        return self._routes.of(kind)[name]

    async def resource(self, uri: str) -> tuple[Upstream, str]:
        if self._routes.resource(uri) is None:
            await asyncio.gather(self._update(RESOURCES), self._update(TEMPLATES))
        if found := self._routes.resource(uri):
            return found
        raise NotFound(f"no server has the resource {uri}")

    async def answer(self, request: Request) -> Table:
        method, params = request.method, request.params
        if method in LISTED_BY:
            return {LISTED_BY[method].key: await self._list(LISTED_BY[method], request.client)}
        if method == "ping":
            return {}
        if method == SET_LEVEL:
            await asyncio.gather(
                *(up.forward(request, params) for up in self._having("logging")), return_exceptions=True
            )
            return {}
        if method == "tasks/list":
            lists = await asyncio.gather(*(_tasks_of(up, request) for up in self._having("tasks")))
            return {"tasks": [task for tasks in lists for task in tasks]}
        if method == "completion/complete":
            upstream, reference = await self._owner(table_at(params, ("ref",)), is_prompt=True)
            if upstream.connection and "completions" not in upstream.connection.capabilities:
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
            if found := self._routes.unprefixed(str(params["taskId"])):
                return found[0], params
            raise NotFound(f"no server has the task {params['taskId']}")
        if len(self.upstreams) == 1:
            return self.upstreams[0], params
        raise RpcError.no_such_method()

    def _having(self, capability: str) -> list[Upstream]:
        return [up for up in self.upstreams if up.connection and capability in up.connection.capabilities]

    async def _update(self, kind: Kind) -> None:
        async def update(upstream: Upstream) -> None:
            await upstream.settled()
            if upstream.needs_login and not upstream.connection:
                await upstream.refresh()
            await upstream.update(kind)

        await asyncio.gather(*map(update, self.upstreams))

    async def _list(self, kind: Kind, client: Introduction) -> list[Table]:
        await self._update(kind)
        if kind in (RESOURCES, TEMPLATES):
            return [
                item | {kind.name_field: self._routes.served_uri(upstream, uri)}
                for upstream in self.upstreams
                for uri, item in upstream.offers.known[kind].items()
            ]
        items = [
            item | {"name": name}
            for name, (upstream, item) in self._routes.of(kind).items()
            if kind is PROMPTS or not upstream.refusal(item["name"])
        ]
        if kind is PROMPTS:
            return items
        return [*(items if client.is_new else map(tool_for_old_client, items)), built_in.STATUS_TOOL]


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
