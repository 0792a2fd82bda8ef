"""Qwen Code. To it, `url` means SSE whatever the type says."""

from dataclasses import replace
from pathlib import Path

from mcpctl.clients import variables
from mcpctl.clients.adapter import Borrowing, Client, ToolNames
from mcpctl.clients.folders import folder_in, home
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.formats.values import Table


def _folder() -> Path:
    return folder_in("QWEN_HOME") or home() / ".qwen"


def write(server: Outgoing) -> Table:
    if server.is_stdio:
        connection = server.process() | {"cwd": server.cwd()}
    else:
        connection = server.address("url" if server.transport == "sse" else "httpUrl")
    return connection | {
        "timeout": server.milliseconds("tool_timeout_sec"),
        "discoveryTimeoutMs": server.milliseconds("startup_timeout_sec"),
        "includeTools": server.allowed_tools(),
        "excludeTools": server.take("disabled_tools"),
        "description": server.take("description"),
    }


def read(entry: Incoming) -> Table:
    is_http = "httpUrl" in entry.left
    entry.works = is_http or entry.left.get("type") != "http"
    return entry.connection("httpUrl", "url", untyped="http" if is_http else "sse", cwd=True) | {
        "tool_timeout_sec": entry.seconds("timeout"),
        "startup_timeout_sec": entry.seconds("discoveryTimeoutMs"),
        "enabled_tools": entry.take("includeTools"),
        "disabled_tools": entry.take("excludeTools"),
        "description": entry.take("description"),
    }


CLIENT = Client(
    "qwen",
    "Qwen Code",
    lambda: [_folder() / "settings.json"],
    write,
    read,
    rank=17,
    evidence="ci",
    programs=("qwen",),
    project_files=(".qwen/settings.json",),
    borrows=Borrowing("claude-code"),
    project_off_list=("mcp", "excluded"),
    address_keys=("httpUrl",),
    dialect=replace(variables.SHELL_LIKE, has_defaults=False),
    inherits="all",
    tool_names=ToolNames("mcp__{server}__{tool}", 63),
)
