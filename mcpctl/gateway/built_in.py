"""The gateway's own tools. They change no config and show no secret."""

import asyncio
import json

from mcpctl.connect.check import status_of
from mcpctl.connect.lists import TOOLS
from mcpctl.errors import BadUsage
from mcpctl.formats.values import Table
from mcpctl.gateway.routes import BUILT_IN_TOOL, Routes
from mcpctl.gateway.upstream import Upstream
from mcpctl.policy.tool_lock import how_to_accept

_ACTIONS = ["status", "servers", "refresh"]
LOGIN_TOOL = "mcpctl_login_needed"

STATUS_TOOL: Table = {
    "name": BUILT_IN_TOOL,
    "description": "About the MCP servers behind this gateway. status: which are up, and why not. "
    "servers: what each is for, and its tools. refresh: reconnect those that are down, and list again.",
    "inputSchema": {
        "type": "object",
        "properties": {"action": {"type": "string", "enum": _ACTIONS}},
        "required": ["action"],
    },
    "annotations": {"destructiveHint": False, "idempotentHint": True},
}


def text_result(text: str, *, is_error: bool = False) -> Table:
    return {"content": [{"type": "text", "text": text}], "isError": is_error}


def login_notice(upstream: Upstream) -> str | None:
    return (
        f"{upstream.name}: {upstream.error.problem.in_full}"
        if upstream.error and upstream.needs_login
        else None
    )


def login_tool(upstream: Upstream) -> Table:
    """Stands in for the tools of a server that cannot be asked yet, since clients show no stderr."""
    description = f"{login_notice(upstream)}\nTell the user to run that command in a terminal."
    return {"name": LOGIN_TOOL, "description": description, "inputSchema": {"type": "object"}}


async def status(upstreams: list[Upstream], routes: Routes, arguments: Table) -> Table:
    action = arguments.get("action", "status")
    if action not in _ACTIONS:
        raise BadUsage(f"action must be one of: {', '.join(_ACTIONS)}")
    if action == "refresh":
        await asyncio.gather(*(upstream.refresh() for upstream in upstreams))
    report = {"servers": [_describe(routes, upstream, in_full=action == "servers") for upstream in upstreams]}
    return text_result(json.dumps(report, indent=1)) | {"structuredContent": report}


def _describe(routes: Routes, upstream: Upstream, *, in_full: bool) -> Table:
    tools = [
        name
        for name, route in routes.of(TOOLS).items()
        if route.upstream is upstream and not upstream.refusal(route.item["name"])
    ]
    facts: Table = {
        "name": upstream.name,
        "status": "starting" if upstream.is_starting else status_of(upstream.error),
        "tool_count": len(tools),
        "error": upstream.error and upstream.error.problem.in_full,
    }
    if upstream.guard and upstream.guard.withheld:  # Their names are the server's words too.
        facts["withheld"] = (
            f"{len(upstream.guard.withheld)} differ from the lock. {how_to_accept(upstream.name)}"
        )
    if in_full:
        facts |= {
            "transport": upstream.entry.transport,
            "description": upstream.link.redactor.text(upstream.rules.server.description or ""),
            "instructions": upstream.connection and upstream.connection.description.get("instructions"),
            "tools": tools,
        }
    return facts
