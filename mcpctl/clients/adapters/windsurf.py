"""Windsurf, which newer builds call Devin Desktop."""

from pathlib import Path

from mcpctl.clients import variables
from mcpctl.clients.adapter import Client
from mcpctl.clients.folders import app_config, home, platform, xdg_config
from mcpctl.clients.settings import Settings
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.config.scopes import Scope
from mcpctl.formats.values import Table, compact, lookup


def user_files() -> list[Path]:
    newer = (app_config() if platform() == "win32" else xdg_config()) / "devin" / "mcp_config.json"
    older = home() / ".codeium" / "windsurf" / "mcp_config.json"
    return [newer, older] if newer.parent.is_dir() else [older]


def write(server: Outgoing) -> Table:
    if server.is_stdio:
        return server.process()
    # Only the newer builds have project files, and OAuth settings.
    names = {"client_id": "oauthClientId", "client_secret": "oauthClientSecret"}
    oauth = server.oauth(**names) if server.in_project else {}
    return {**server.address(), "transport": "sse" if server.transport == "sse" else None, **oauth}


def read(entry: Incoming) -> Table:
    entry.type_from("transport")
    oauth = {
        "client_id": entry.text("oauthClientId", "oauth"),
        "client_secret": entry.text("oauthClientSecret", "oauth"),
    }
    # Not every build documents these two, so they are read for what their author meant, and never written.
    switches = {"enabled": entry.enabled_unless("disabled"), "disabled_tools": entry.take("disabledTools")}
    return entry.connection("serverUrl", "url") | {"oauth": compact(oauth)} | switches


def misreads(entry: Table, file: Path) -> bool:
    return "serverUrl" in entry and file.parent.name in ("devin", ".devin")


def also_reads(settings: Settings) -> list[tuple[str, Scope]]:
    """Only the newer builds do."""
    folder = user_files()[0].parent
    if folder.name != "devin":
        return []
    files = [folder / "config.json", *([settings.root / ".devin" / "config.json"] if settings.root else [])]
    chosen = [lookup(settings.load(file).data, ("read_config_from", "claude")) for file in files]
    is_off = [each for each in chosen if isinstance(each, bool)][-1:] == [False]
    return [] if is_off else [("claude-code", scope) for scope in Scope]


CLIENT = Client(
    "windsurf",
    "Windsurf",
    user_files,
    write,
    read,
    rank=8,
    programs=("windsurf", "devin-desktop"),
    address_keys=("serverUrl",),
    connection_keys=("oauthClientId", "oauthClientSecret"),
    misreads=misreads,
    also_reads=also_reads,
    environment="login shell",
    dialect=variables.ENV_PREFIX,
    most_tools=100,
    project_files=(".devin/mcp_config.json",),
    keeps_found_file=True,
    local_file=".devin/mcp_config.local.json",
)
