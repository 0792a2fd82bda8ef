"""Antigravity. It documents no references, and its SSE is reported to fail."""

from pathlib import Path

from mcpctl.clients import variables
from mcpctl.clients.adapter import Client
from mcpctl.clients.folders import home
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.formats.values import Table


def user_files() -> list[Path]:
    newer, older = (home() / ".gemini" / folder / "mcp_config.json" for folder in ("config", "antigravity"))
    return [older, newer] if older.parent.is_dir() and not newer.parent.is_dir() else [newer]


def write(server: Outgoing) -> Table:
    server.refuse_sse()
    connection = (
        server.process() | {"cwd": server.take("cwd")} if server.is_stdio else server.address("serverUrl")
    )
    return connection | {"disabled": server.disabled(), "disabledTools": server.take("disabled_tools")}


def read(entry: Incoming) -> Table:
    entry.works = "command" in entry.left or "serverUrl" in entry.left
    return entry.connection("serverUrl", "url", cwd=True) | {
        "enabled": entry.enabled_unless("disabled"),
        "disabled_tools": entry.take("disabledTools"),
    }


CLIENT = Client(
    "antigravity",
    "Antigravity",
    user_files,
    write,
    read,
    rank=13,
    programs=("antigravity", "agy"),
    most_tools=100,
    project_files=(".agents/mcp_config.json",),
    address_keys=("serverUrl",),
    dialect=variables.ONLY_READ,
    can_disable=True,
    inherits="few",
    environment="login shell",
)
