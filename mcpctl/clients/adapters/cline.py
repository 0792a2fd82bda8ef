"""Cline. Its extension and its CLI share one file, and only the extension expands references."""

from functools import partial
from pathlib import Path

from mcpctl.clients import variables
from mcpctl.clients.adapter import Client, ToolNames
from mcpctl.clients.folders import app_config, folder_in, home
from mcpctl.clients.settings import SettingsFile, has_more_than_json
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.config.references import texts_of
from mcpctl.config.session_variables import FORWARD_PREFIX
from mcpctl.formats.values import Table, table_at
from mcpctl.store.locks import lock_folder_beside

_NAME = "cline_mcp_settings.json"
_USUAL_TIMEOUT = 60  # For a call. Unless it is written out, the CLI gives a start only ten seconds.
_LONGEST_TIMEOUT = 3600


def user_files() -> list[Path]:
    if chosen := folder_in("CLINE_MCP_SETTINGS_PATH"):
        return [chosen]
    data = folder_in("CLINE_DATA_DIR") or (folder_in("CLINE_DIR") or home() / ".cline") / "data"
    older = app_config() / "Code" / "User" / "globalStorage" / "saoudrizwan.claude-dev"
    is_moved = folder_in("CLINE_DATA_DIR") or folder_in("CLINE_DIR")
    return [folder / "settings" / _NAME for folder in ([data] if is_moved else [data, older])]


def write(server: Outgoing) -> Table:
    if server.is_stdio:
        connection = {"type": "stdio", **server.process(), "cwd": server.take("cwd")}
    else:
        connection = {"type": "sse" if server.transport == "sse" else "streamableHttp", **server.address()}
    timeout = server.whole_seconds("tool_timeout_sec", most=_LONGEST_TIMEOUT)
    if timeout is None and (server.is_launcher or "startup_timeout_sec" in server.left):
        timeout = max(_USUAL_TIMEOUT, server.whole_seconds("startup_timeout_sec", most=_LONGEST_TIMEOUT) or 0)
    return connection | {"disabled": server.disabled(), "timeout": timeout}


def read(entry: Incoming) -> Table:
    entry.lift("transport")
    entry.type_from("transportType")
    return entry.connection(untyped="sse", cwd=True) | {
        "enabled": entry.enabled_unless("disabled"),
        "tool_timeout_sec": entry.take("timeout"),
    }


def misreads(entry: Table, file: Path) -> bool:
    return any(
        "${env:" in text.value and not text.path[-1].startswith(FORWARD_PREFIX) for text in texts_of(entry)
    )


def rejects(file: SettingsFile) -> str | None:
    for name, entry in table_at(file.data, CLIENT.table).items():
        if isinstance(entry, dict) and str(entry.get("url")).startswith("${"):
            return f"has a reference for the url of '{name}'"
    return has_more_than_json(file)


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
    inherits="few",  # The extension does. Its CLI passes on everything.
    environment="login shell",
    tool_names=ToolNames("{server}__{tool}"),
    misreads=misreads,
    evidence="ci",
    may_not_expand=True,
    can_disable=True,
    lock=partial(lock_folder_beside, with_owner=True),
    rejects=rejects,
)
