"""Amp. It documents little of an entry, so all but the plainest get the launcher."""

from pathlib import Path

from mcpctl.clients import variables
from mcpctl.clients.adapter import Client
from mcpctl.clients.folders import app_config, folder_in, platform, xdg_config
from mcpctl.clients.limits import denied_at
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.formats.values import Table

_NAMES = ("settings.json", "settings.jsonc")


def user_files() -> list[Path]:
    if chosen := folder_in("AMP_SETTINGS_FILE"):
        return [chosen]
    folders = [xdg_config(), app_config()] if platform() == "win32" else [xdg_config()]
    return [folder / "amp" / name for folder in folders for name in _NAMES]


def write(server: Outgoing) -> Table:
    return server.process() if server.is_stdio else server.address()


def read(entry: Incoming) -> Table:
    # Only others report `disabled`, so it is read for what its author meant, and never written.
    return entry.connection() | {"enabled": entry.enabled_unless("disabled")}


CLIENT = Client(
    "amp",
    "Amp",
    user_files,
    write,
    read,
    rank=20,
    programs=("amp",),
    table=("amp.mcpServers",),
    project_files=tuple(f".amp/{name}" for name in _NAMES),
    dialect=variables.ONLY_READ,
    limits=denied_at(("amp.tools.disable",), "mcp__{}__"),
    inherits="few",
)
