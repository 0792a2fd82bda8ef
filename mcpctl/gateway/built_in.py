"""The gateway's own tools. They change no config and show no secret."""

import json

import anyio
import mcp_types as types

from mcpctl.connect.check import status_of
from mcpctl.errors import BadUsage
from mcpctl.formats.values import Table
from mcpctl.gateway.routes import BUILT_IN_TOOL, Routes
from mcpctl.gateway.upstream import Upstream

_ACTIONS = ["status", "servers", "refresh"]
LOGIN_TOOL = "mcpctl_login_needed"

STATUS_TOOL = types.Tool(
    name=BUILT_IN_TOOL,
    description="About the MCP servers behind this gateway. status: which are up, and why not. "
    "servers: what each is for, and its tools. refresh: reconnect those that are down, and list again.",
    input_schema={
        "type": "object",
        "properties": {"action": {"type": "string", "enum": _ACTIONS}},
        "required": ["action"],
    },
    annotations=types.ToolAnnotations(destructive_hint=False, idempotent_hint=True),
)


def login_notice(upstream: Upstream) -> str | None:
    return (
        f"{upstream.name}: {upstream.error.with_hint()}" if upstream.error and upstream.needs_login else None
    )


def login_tool(upstream: Upstream) -> types.Tool:
    """Stands in for the tools of a server that cannot be asked yet, since clients show no stderr."""
    description = f"{login_notice(upstream)}\nTell the user to run that command in a terminal."
    return types.Tool(name=LOGIN_TOOL, description=description, input_schema={"type": "object"})


async def answer(routes: Routes, arguments: Table) -> types.CallToolResult:
    action = arguments.get("action", "status")
    if action not in _ACTIONS:
        raise BadUsage(f"action must be one of: {', '.join(_ACTIONS)}")
    if action == "refresh":
        async with anyio.create_task_group() as tasks:
            for upstream in routes.upstreams:
                tasks.start_soon(upstream.refresh)
    servers = [_describe(routes, upstream, in_full=action == "servers") for upstream in routes.upstreams]
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=json.dumps({"servers": servers}, indent=1))],
        structured_content={"servers": servers},
    )


def _describe(routes: Routes, upstream: Upstream, *, in_full: bool) -> Table:
    tools = [
        name
        for name, route in routes.of("tools").items()
        if route.upstream is upstream and not upstream.rules.refusal(route.item.name)
    ]
    facts: Table = {
        "name": upstream.name,
        "status": status_of(upstream.error) if upstream.started.is_set() else "starting",
        "tool_count": len(tools),
        "error": upstream.error and upstream.error.with_hint(),
    }
    if in_full:
        description = upstream.redactor.text(upstream.rules.server.description or "")
        facts |= {"transport": upstream.entry.transport, "description": description, "tools": tools}
    return facts
