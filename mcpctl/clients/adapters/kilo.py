"""Kilo Code. It has OpenCode's entries, ignores their `cwd`, and drops a project's file with a reference."""

from pathlib import Path

from mcpctl.clients import variables
from mcpctl.clients.adapter import Borrowing, Client, Merging, ToolNames
from mcpctl.clients.adapters import opencode
from mcpctl.clients.folders import xdg_config
from mcpctl.clients.translation import Outgoing
from mcpctl.clients.variables import Inexpressible
from mcpctl.formats.values import Table


def user_files() -> list[Path]:
    return [xdg_config() / "kilo" / name for name in ("kilo.json", "kilo.jsonc", "config.json")]


def write(server: Outgoing) -> Table:
    if "cwd" in server.left:
        raise Inexpressible("cwd")
    return opencode.write(server)


CLIENT = Client(
    "kilo",
    "Kilo Code",
    user_files,
    write,
    opencode.read,
    rank=18,
    evidence="ci",
    programs=("kilo", "kilocode"),
    table=("mcp",),
    # Those in the root lose against OpenCode's file.
    project_files=(".kilo/kilo.json", ".kilo/kilo.jsonc", "kilo.json", "kilo.jsonc"),
    borrows=Borrowing("opencode"),
    limits=opencode.limits,
    connection_keys=("environment",),
    dialect=variables.ENV_IN_BRACES,
    expands_in_project=False,
    can_disable=True,
    merging=Merging(("timeout",)),
    inherits="all",
    tool_names=ToolNames("{server}_{tool}"),
)
