"""GitHub Copilot CLI. It reads Claude Code's `.mcp.json` too, so it is given the file that is its alone."""

from dataclasses import replace

from mcpctl.clients import variables
from mcpctl.clients.adapter import Certainty, Client
from mcpctl.clients.folders import folder_in, home
from mcpctl.clients.translation import Incoming, Outgoing, compact
from mcpctl.formats.values import KeyPath, Table

_ALL_TOOLS = ["*"]


def write(server: Outgoing) -> Table:
    if server.is_stdio:
        connection = {"type": "local", **server.process(), "cwd": server.cwd()}
        connection["args"] = connection["args"] or []
    else:
        oauth = server.oauth(client_id="oauthClientId", scopes="oauthScopes")
        connection = {"type": server.transport, **server.address(), **oauth}
    return connection | {
        "tools": server.allowed_tools() or _ALL_TOOLS,
        "timeout": server.milliseconds("tool_timeout_sec"),
    }


def read(entry: Incoming) -> Table:
    tools = entry.take("tools")
    return entry.connection(cwd=True) | {
        "oauth": compact({"client_id": entry.text("oauthClientId", "oauth")}),
        "scopes": entry.take("oauthScopes"),
        "enabled_tools": None if tools in (_ALL_TOOLS, "*") else tools,
        "tool_timeout_sec": entry.seconds("timeout"),
    }


def recognises(table: KeyPath, entry: Table) -> Certainty:
    return Certainty.LIKELY if isinstance(entry.get("tools"), list) else Certainty.NO_SIGN


CLIENT = Client(
    "copilot",
    "Copilot CLI",
    lambda: [(folder_in("COPILOT_HOME") or home() / ".copilot") / "mcp-config.json"],
    write,
    read,
    rank=11,
    programs=("copilot",),
    recognises=recognises,
    dialect=replace(variables.SHELL_LIKE, fields=frozenset({"env", "http_headers"})),
    project_files=(".github/mcp.json",),
    also_reads=(".mcp.json",),
    may_omit_table=True,
    inherits="all",
)
