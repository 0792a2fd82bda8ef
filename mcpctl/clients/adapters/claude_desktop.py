"""Claude Desktop. A `url` in its file can wipe all its servers, so remote ones get the launcher."""

from pathlib import Path

from mcpctl.clients.adapter import Client
from mcpctl.clients.folders import app_config, folder_in, platform
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.clients.variables import Inexpressible
from mcpctl.formats.values import Table


def user_files() -> list[Path]:
    folders = [app_config()]
    if platform() == "win32" and (local := folder_in("LOCALAPPDATA")):
        packaged = local / "Packages" / "Claude_pzs8sxrjxfjjc" / "LocalCache" / "Roaming"
        folders = [packaged] if packaged.is_dir() else folders
    return [folder / "Claude" / "claude_desktop_config.json" for folder in folders]


def write(server: Outgoing) -> Table:
    if not server.is_stdio:
        raise Inexpressible("a remote server")
    return server.process()


def read(entry: Incoming) -> Table:
    entry.works = "command" in entry.left
    return entry.connection()


CLIENT = Client(
    "claude-desktop",
    "Claude Desktop",
    user_files,
    write,
    read,
    rank=5,
    programs=("claude-desktop",),
    inherits="few",
    environment="desktop",
    user_servers_start_at_home=True,
)
