"""A stdio MCP server in front of one upstream (`run`) or many (`serve`)."""

from collections.abc import Callable
from contextlib import closing, nullcontext, suppress
from typing import Any

import anyio
import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
from mcp.shared.exceptions import MCPError
from mcp.shared.subscriptions import PromptsListChanged, ResourcesListChanged, ToolsListChanged

from mcpctl import __version__
from mcpctl.config.entries import Entry
from mcpctl.connect.audit import AuditLog
from mcpctl.connect.prepare import Preparer
from mcpctl.connect.session import is_stateless
from mcpctl.errors import McpctlError, NotFound
from mcpctl.gateway import built_in, pipes
from mcpctl.gateway.approval import Approvals, needs_approval
from mcpctl.gateway.routes import BUILT_IN_TOOL, Route, Routes
from mcpctl.gateway.upstream import Kind, Upstream

Context = ServerRequestContext[Any]

_UPSTREAM_STAMP = "io.modelcontextprotocol/serverInfo"
_THIS_HOP_ONLY = ("io.modelcontextprotocol/", "progress_token", "progressToken")
_CHANGES: dict[Kind, tuple[Any, str]] = {
    "tools": (ToolsListChanged(), "send_tool_list_changed"),
    "prompts": (PromptsListChanged(), "send_prompt_list_changed"),
    "resources": (ResourcesListChanged(), "send_resource_list_changed"),
    "resource_templates": (ResourcesListChanged(), "send_resource_list_changed"),
}


async def serve(
    preparer: Preparer,
    entries: list[Entry],
    *,
    merged: bool,
    on_error: Callable[[str, McpctlError], None],
    warn: Callable[[str], None],
) -> None:
    """Until stdin ends."""
    is_serving = False

    def is_essential(upstream: Upstream) -> bool:
        return upstream.rules.server.required if merged else not upstream.needs_login

    def report(name: str, error: McpctlError) -> None:
        if is_serving or not any(up.name == name and is_essential(up) for up in upstreams):
            on_error(name, error)

    upstreams = [Upstream(entry, preparer, report) for entry in entries]
    audit = AuditLog(preparer.workspace, "serve" if merged else "run", warn)
    gateway = _Gateway(Routes(upstreams, merged=merged), audit)
    async with anyio.create_task_group() as tasks:
        for upstream in upstreams:
            upstream.on_change = gateway.announce
            tasks.start_soon(upstream.supervise)
        for upstream in filter(is_essential, upstreams):
            await upstream.started.wait()
            if upstream.error and is_essential(upstream):
                raise upstream.error.about(upstream.name)
        is_serving = True
        await gateway.run()
        tasks.cancel_scope.cancel()


class _Server(Server[Any]):
    def get_capabilities(self, *args: Any, **options: Any) -> types.ServerCapabilities:
        capabilities = super().get_capabilities(*args, **options)
        if capabilities.resources:  # The SDK takes a listener for list changes to mean this too.
            capabilities.resources.subscribe = False
        return capabilities


class _Gateway:
    def __init__(self, routes: Routes, audit: AuditLog) -> None:
        self._routes, self._audit = routes, audit
        self._approvals, self._bus = Approvals(), InMemorySubscriptionBus()
        self._older_session: Any = None
        self._listed: set[Kind] = set()

    async def run(self) -> None:
        alone = None if self._routes.merged else self._routes.upstreams[0]
        instructions = None
        if alone:
            instructions = (
                alone.connection.client.instructions if alone.connection else built_in.login_notice(alone)
            )
        server = _Server(
            alone.name if alone else "mcpctl",
            version=__version__,
            instructions=instructions,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_prompts=self._lister("prompts", types.ListPromptsResult),
            on_get_prompt=self._get_prompt,
            on_list_resources=self._lister("resources", types.ListResourcesResult),
            on_list_resource_templates=self._lister("resource_templates", types.ListResourceTemplatesResult),
            on_read_resource=self._read_resource,
            on_subscriptions_listen=ListenHandler(self._bus),
        )
        options = server.create_initialization_options(NotificationOptions(True, True, True))
        stdin: Any = pipes.Input()
        stdout: Any = pipes.Output()
        with closing(stdout):
            async with stdio_server(stdin, stdout) as (incoming, outgoing):
                await server.run(incoming, outgoing, options)

    async def announce(self, kind: Kind) -> None:
        self._routes.forget()
        if kind in self._listed:
            event, method = _CHANGES[kind]
            await self._bus.publish(event)
            if self._older_session:
                with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
                    await getattr(self._older_session, method)()

    async def _list(self, ctx: Context, kind: Kind) -> list[Any]:
        for upstream in self._routes.upstreams:
            await upstream.started.wait()
            if upstream.needs_login and upstream.connection is None:
                await upstream.refresh()
        if not is_stateless(ctx.protocol_version):
            self._older_session = ctx.session
        self._listed.add(kind)
        return self._routes.listed(kind)

    def _lister(self, kind: Kind, result: Any) -> Any:
        async def handle(ctx: Context, _: Any) -> Any:
            return result(**{kind: await self._list(ctx, kind)})

        return handle

    async def _list_tools(self, ctx: Context, _: Any) -> types.ListToolsResult:
        tools = await self._list(ctx, "tools")
        if self._routes.merged:
            tools.append(built_in.STATUS_TOOL)
        elif not tools and self._routes.upstreams[0].needs_login:
            tools.append(built_in.login_tool(self._routes.upstreams[0]))
        return types.ListToolsResult(tools=tools)

    async def _route(self, kind: Kind, name: str) -> Route:
        """Waits only for the servers that the name could belong to."""
        routes = self._routes
        if name not in routes.of(kind):
            for upstream in routes.upstreams:
                if not routes.merged or upstream.rules.could_serve(name):
                    with suppress(McpctlError):
                        await upstream.connected()
                    if upstream.error and name not in routes.of(kind):
                        raise upstream.error.about(upstream.name)
        if name not in routes.of(kind):
            raise NotFound(f"no {kind.removesuffix('s')} named '{name}'")
        return routes.of(kind)[name]

    async def _call_tool(self, ctx: Context, params: types.CallToolRequestParams) -> Any:
        try:
            return await self._audited_call(ctx, params)
        except McpctlError as error:
            if isinstance(error, NotFound) and params.name == built_in.LOGIN_TOOL and not self._routes.merged:
                return _text_result("The login works now. List the tools again.", is_error=False)
            return _text_result(error.with_hint(), is_error=True)

    async def _audited_call(self, ctx: Context, params: types.CallToolRequestParams) -> Any:
        with self._audit.recording(None, params.name, params.arguments or {}) as call:
            call.redactors = lambda: [each.redactor for each in self._routes.upstreams]
            if self._routes.merged and params.name == BUILT_IN_TOOL:
                return await built_in.answer(self._routes, call.arguments)
            route = upstream, tool = await self._route("tools", params.name)
            call.server, call.tool = upstream.name, tool.name
            if refusal := upstream.rules.refusal(tool.name):
                raise refusal
            if needs_approval(route) and (question := await self._approvals.ask(ctx, params, route)):
                call.outcome = None
                return question
            on_progress = ctx.session.report_progress if "progress_token" in (ctx.meta or {}) else None
            meta = {k: v for k, v in (ctx.meta or {}).items() if not k.startswith(_THIS_HOP_ONLY)} or None
            async with upstream.turn or nullcontext():
                result = await _relay(
                    upstream, lambda up: up.call(tool.name, params.arguments, on_progress, meta)
                )
            call.outcome = "tool-error" if result.is_error else "ok"
            return result

    async def _get_prompt(self, _: Context, params: types.GetPromptRequestParams) -> Any:
        try:
            upstream, prompt = await self._route("prompts", params.name)
            return await _relay(upstream, lambda up: up.client.get_prompt(prompt.name, params.arguments))
        except McpctlError as error:
            raise _protocol_error(error) from None

    async def _read_resource(self, ctx: Context, params: types.ReadResourceRequestParams) -> Any:
        if self._routes.resource_route(params.uri) is None:
            await self._list(ctx, "resources")
        try:
            if (route := self._routes.resource_route(params.uri)) is None:
                raise NotFound(f"no server has the resource {params.uri}")
            return await _relay(route[0], lambda up: up.client.read_resource(route[1]))
        except McpctlError as error:
            raise _protocol_error(error) from None


async def _relay(upstream: Upstream, send: Any) -> Any:
    try:
        result = await upstream.request(send)
    except McpctlError as error:
        raise error.about(upstream.name) from None
    if result.meta and _UPSTREAM_STAMP in result.meta:  # The client talks to the gateway, not to that server.
        result.meta = {key: value for key, value in result.meta.items() if key != _UPSTREAM_STAMP} or None
    return result


def _text_result(text: str, *, is_error: bool) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=is_error)


def _protocol_error(error: McpctlError) -> MCPError:
    return MCPError(
        types.INVALID_PARAMS if isinstance(error, NotFound) else types.INTERNAL_ERROR, error.with_hint()
    )
