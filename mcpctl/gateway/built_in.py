"""The gateway's own tools. They change no config and show no secret."""

import asyncio
import json
from pathlib import Path

from mcpctl.connect.check import status_of
from mcpctl.connect.lists import TOOLS
from mcpctl.errors import BadUsage, LoginNeeded
from mcpctl.formats.values import Table
from mcpctl.gateway.routes import Routes
from mcpctl.gateway.upstream import Upstream
from mcpctl.policy.tool_lock import how_to_accept
from mcpctl.policy.tool_rules import STATUS_TOOL
from mcpctl.shell import mcpctl

_ACTIONS = ["status", "servers", "refresh"]
STAND_INS = _LOGIN_TOOL, _HELP_TOOL = "mcpctl_login_needed", "mcpctl_not_started"
WORKS_NOW = "The server works now. List the tools again."

STATUS: Table = {
    "name": STATUS_TOOL,
    "description": "About the MCP servers behind this gateway. status: which are up, and why not. "
    "servers: what each is for, and its tools. refresh: reconnect those that do not work, and list again.",
    "inputSchema": {
        "type": "object",
        "properties": {"action": {"type": "string", "enum": _ACTIONS}},
        "required": ["action"],
    },
    "annotations": {"destructiveHint": False, "idempotentHint": True},
}


def text_result(text: str, *, is_error: bool = False) -> Table:
    return {"content": [{"type": "text", "text": text}], "isError": is_error}


def notice(upstream: Upstream, folder: Path | None) -> str | None:
    """Why it has no tools, since a client shows its user no stderr."""
    error = upstream.error
    if error is None or upstream.is_switched_off:
        return None
    if isinstance(error, LoginNeeded):
        return f"{upstream.name}: {error.problem.in_full}\nTell the user to run that command in a terminal."
    lines = [f"mcpctl could not start this server. {error.about(upstream.name).problem.in_full}"]
    if error.problem.fix is None:
        lines.append(f"For more, see: {mcpctl('logs', upstream.name)}")
    if folder:
        lines.append(f"That is for a terminal in {folder}.")
    return "\n".join([*lines, "Tell the user this. Once it is mended, call this tool to try again."])


def stand_in(upstream: Upstream, folder: Path | None) -> list[Table]:
    """The one tool that takes the place of its own, if there is something to say."""
    name = _LOGIN_TOOL if isinstance(upstream.error, LoginNeeded) else _HELP_TOOL
    description = notice(upstream, folder)
    return (
        [{"name": name, "description": description, "inputSchema": {"type": "object"}}] if description else []
    )


async def status(upstreams: list[Upstream], routes: Routes, arguments: Table) -> Table:
    action = arguments.get("action", "status")
    if action not in _ACTIONS:
        raise BadUsage(f"action must be one of: {', '.join(_ACTIONS)}")
    if action == "refresh":
        await asyncio.gather(*(upstream.refresh() for upstream in upstreams))
    report = {"servers": [described(routes, upstream, in_full=action == "servers") for upstream in upstreams]}
    return text_result(json.dumps(report, indent=1)) | {"structuredContent": report}


def _status(upstream: Upstream) -> str:
    if upstream.error or upstream.connection:
        return status_of(upstream.error)
    return "idle" if upstream.is_idle else "starting"


def described(routes: Routes, upstream: Upstream, *, in_full: bool) -> Table:
    tools = [
        name
        for name, route in routes.of(TOOLS).items()
        if route.upstream is upstream and not upstream.offers.refusal(route.item["name"])
    ]
    facts: Table = {
        "name": upstream.name,
        "status": _status(upstream),
        "tool_count": len(tools),
        "error": upstream.error and upstream.error.problem.in_full,
    }
    if upstream.offers.guard and upstream.offers.guard.withheld:  # Their names are the server's words too.
        facts["withheld"] = (
            f"{len(upstream.offers.guard.withheld)} differ from the lock. {how_to_accept(upstream.name)}"
        )
    if in_full:
        facts |= {
            "transport": upstream.transport,
            "description": upstream.link.redactor.text(upstream.rules.server.description or ""),
            "instructions": upstream.greeted and upstream.greeted.instructions,
            "tools": tools,
        }
    return facts
