"""Windsurf, which newer builds call Devin Desktop."""

from pathlib import Path

from mcpctl.clients import variables
from mcpctl.clients.adapter import Client
from mcpctl.clients.folders import app_config, home, platform, xdg_config
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.formats.values import Table


def user_files() -> list[Path]:
    newer = (app_config() if platform() == "win32" else xdg_config()) / "devin" / "mcp_config.json"
    older = home() / ".codeium" / "windsurf" / "mcp_config.json"
    return [newer, older] if newer.parent.is_dir() else [older]


def write(server: Outgoing) -> Table:
    return server.process() if server.is_stdio else server.address("serverUrl")


def read(entry: Incoming) -> Table:
    # These two are in no documentation, so they are read for what their author meant, and never written.
    switches = {"enabled": entry.enabled_unless("disabled"), "disabled_tools": entry.take("disabledTools")}
    return entry.connection("serverUrl", "url") | switches


CLIENT = Client(
    "windsurf",
    "Windsurf",
    user_files,
    write,
    read,
    rank=8,
    programs=("windsurf", "devin-desktop"),
    address_keys=("serverUrl",),
    dialect=variables.ENV_PREFIX,
    project_files=(".devin/mcp_config.json",),
    local_file=".devin/mcp_config.local.json",
)
