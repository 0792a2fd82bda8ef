"""Cline."""

from functools import partial
from pathlib import Path

from mcpctl.clients import variables
from mcpctl.clients.adapter import Client
from mcpctl.clients.folders import app_config, folder_in, home
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.formats.values import Table
from mcpctl.store.locks import lock_folder_beside

_NAME = "cline_mcp_settings.json"


def user_files() -> list[Path]:
    if chosen := folder_in("CLINE_MCP_SETTINGS_PATH"):
        return [chosen]
    data = folder_in("CLINE_DATA_DIR") or (folder_in("CLINE_DIR") or home() / ".cline") / "data"
    older = app_config() / "Code" / "User" / "globalStorage" / "saoudrizwan.claude-dev"
    is_moved = folder_in("CLINE_DATA_DIR") or folder_in("CLINE_DIR")
    return [folder / "settings" / _NAME for folder in ([data] if is_moved else [data, older])]


def write(server: Outgoing) -> Table:
    if server.is_stdio:
        connection = {"type": "stdio", **server.process(), "cwd": server.cwd()}
    else:
        connection = {"type": "sse" if server.transport == "sse" else "streamableHttp", **server.address()}
    disabled = server.take("enabled") is False or None
    return connection | {"disabled": disabled, "timeout": server.whole_seconds("tool_timeout_sec")}


def read(entry: Incoming) -> Table:
    entry.lift("transport")
    if "transportType" in entry.left:
        entry.left.setdefault("type", entry.take("transportType"))
    return entry.connection(untyped="sse", cwd=True) | {
        "enabled": entry.enabled_unless("disabled"),
        "tool_timeout_sec": entry.take("timeout"),
    }


CLIENT = Client(
    "cline",
    "Cline",
    user_files,
    write,
    read,
    rank=10,
    programs=("cline",),
    address_keys=("transport",),
    dialect=variables.ENV_PREFIX,
    inherits="few",  # The extension does. Its CLI passes on everything, and expands nothing.
    may_not_expand=True,
    can_disable=True,
    lock=partial(lock_folder_beside, with_owner=True),
)
