"""Factory Droid. It ignores `cwd`."""

from dataclasses import replace

from mcpctl.clients import variables
from mcpctl.clients.adapter import Client, ToolNames
from mcpctl.clients.folders import home
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.formats.values import Table


def write(server: Outgoing) -> Table:
    return {
        "type": server.transport,
        **(server.process() if server.is_stdio else server.address()),
        "disabled": server.disabled(),
        "enabledTools": server.allowed_tools(),
        "disabledTools": server.take("disabled_tools"),
        "connectTimeout": server.milliseconds("startup_timeout_sec"),
        "timeout": server.milliseconds("tool_timeout_sec"),
    }


def read(entry: Incoming) -> Table:
    return entry.connection() | {
        "enabled": entry.enabled_unless("disabled"),
        "enabled_tools": entry.take("enabledTools"),
        "disabled_tools": entry.take("disabledTools"),
        "startup_timeout_sec": entry.seconds("connectTimeout"),
        "tool_timeout_sec": entry.seconds("timeout"),
    }


CLIENT = Client(
    "droid",
    "Factory Droid",
    lambda: [home() / ".factory" / "mcp.json"],
    write,
    read,
    rank=22,
    evidence="ci",
    programs=("droid",),
    project_files=(".factory/mcp.json",),
    dialect=replace(variables.BRACED, unset="failure", fields=frozenset({"env", "http_headers"})),
    can_disable=True,
    inherits="all",
    rejects=lambda file: "starts with a byte order mark" if file.has_bom else None,
    tool_names=ToolNames("{server}___{tool}"),
)
