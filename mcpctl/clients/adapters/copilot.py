"""GitHub Copilot CLI. Where a project has Claude Code's `.mcp.json`, it reads that and not its own file."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from mcpctl.clients import variables
from mcpctl.clients.adapter import Borrowing, Certainty, Client, ToolNames
from mcpctl.clients.folders import moved_or_at_home
from mcpctl.clients.policies import copilots_policy
from mcpctl.clients.settings import (
    Settings,
    Switch,
    listed_as_off,
    names_at,
    nearest_verdict,
    untrusted_folder,
)
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.config.scopes import Scope
from mcpctl.formats.values import KeyPath, Table, compact
from mcpctl.problem import Problem

_ALL_TOOLS = ["*"]
_folder = partial(moved_or_at_home, "COPILOT_HOME", ".copilot")


def write(server: Outgoing) -> Table:
    if server.is_stdio:
        connection = {"type": "local", **server.process(), "cwd": server.take("cwd")}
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


def switches(settings: Settings, name: str, scope: Scope) -> Iterator[Switch]:
    return listed_as_off([settings.load(_folder() / "settings.json")], ("disabledMcpServers",), name)


def awaits(settings: Settings, root: Path, name: str, scope: Scope) -> Problem | None:
    folders = names_at(settings.load(_folder() / "config.json"), "trustedFolders")
    is_trusted = nearest_verdict(root, dict.fromkeys(map(str, folders), True))
    return None if is_trusted else untrusted_folder("copilot")


CLIENT = Client(
    "copilot",
    "Copilot CLI",
    lambda: [_folder() / "mcp-config.json"],
    write,
    read,
    rank=11,
    programs=("copilot",),
    recognises=recognises,
    dialect=replace(
        variables.SHELL_LIKE,
        keeps_empty=True,
        fields=variables.SHELL_LIKE.fields - {"cwd"},
        only_braced=frozenset({"command", "args", "url"}),
    ),
    project_files=(".github/mcp.json",),
    keeps_found_file=True,
    policy=copilots_policy,
    borrows=Borrowing("claude-code", instead=True),
    may_omit_table=True,
    inherits="all",
    tool_names=ToolNames("{server}-{tool}"),
    evidence="ci",
    switches=switches,
    awaits=awaits,
)
