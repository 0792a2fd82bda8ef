"""PRX 0.8.20 or later. An unknown key fails its whole config, and it refuses hosts that are not public."""

import ipaddress
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from mcpctl.clients.adapter import Client
from mcpctl.clients.folders import folder_in, home
from mcpctl.clients.settings import SettingsFile
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.clients.variables import Inexpressible
from mcpctl.errors import McpctlError
from mcpctl.formats import documents
from mcpctl.formats.toml import TOML
from mcpctl.formats.values import Table
from mcpctl.store.locks import lock_file_beside

_CONFIG = "config.toml"


def user_files() -> list[Path]:
    """Once its config is split, the part with the servers wins."""
    folder = _folder()
    return [path for path in [folder / "config.d" / "integrations.toml"] if path.exists()] + [
        folder / _CONFIG
    ]


def _folder() -> Path:
    usual = home() / ".openprx"
    folder = folder_in("OPENPRX_CONFIG_DIR") or _folder_of_workspace()
    with suppress(McpctlError):
        active = documents.load(usual / "active_workspace.toml", TOML).data.get("config_dir")
        folder = folder or (usual / active if isinstance(active, str) else None)
    return folder or usual


def _folder_of_workspace() -> Path | None:
    workspace = folder_in("OPENPRX_WORKSPACE")
    if workspace is None:
        return None
    above = workspace.parent if workspace.parent.name == ".openprx" else workspace.parent / ".openprx"
    return next((each for each in (workspace, above) if (each / _CONFIG).exists()), workspace)


def _is_public(url: str) -> bool:
    host = ""
    try:
        host = urlsplit(url).hostname or ""
        return ipaddress.ip_address(host).is_global
    except ValueError:
        return "." in host and not host.endswith((".localhost", ".local", ".internal"))


def write(server: Outgoing) -> Table:
    server.refuse_sse()
    connection = server.process() if server.is_stdio else {"transport": "http", "url": server.take("url")}
    if not server.is_stdio and not _is_public(connection["url"]):
        raise Inexpressible("a host that is not public")
    return connection | {
        "startup_timeout_ms": server.milliseconds("startup_timeout_sec"),
        "request_timeout_ms": server.milliseconds("tool_timeout_sec"),
        "tool_name_prefix": server.take("tool_name_prefix"),
        "allow_tools": server.allowed_tools(),
        "deny_tools": server.take("disabled_tools"),
    }


def read(entry: Incoming) -> Table:
    entry.works = entry.word("transport") == "http" or "command" in entry.left
    return entry.connection(untyped="http") | {
        "startup_timeout_sec": entry.seconds("startup_timeout_ms"),
        "tool_timeout_sec": entry.seconds("request_timeout_ms"),
        "tool_name_prefix": entry.take("tool_name_prefix"),
        "enabled_tools": entry.take("allow_tools") or None,
        "disabled_tools": entry.take("deny_tools"),
    }


def rejects(file: SettingsFile) -> str | None:
    has_only_servers = file.path.name == _CONFIG and file.data.keys() == {"mcp"}
    return "lacks default_temperature" if has_only_servers else None


CLIENT = Client(
    "prx",
    "PRX",
    user_files,
    write,
    read,
    rank=12,
    programs=("prx",),
    table=("mcp", "servers"),
    syntax=TOML,
    needs_own_user_file=True,
    inherits="all",
    needs_cmd=True,
    lock=lambda path: lock_file_beside(
        path.parent.with_name(_CONFIG) if path.parent.name == "config.d" else path
    ),
    rejects=rejects,
)
