"""Gemini CLI. It reads a project's file only when started in the root, so a relative cwd is right."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mcpctl.clients import variables
from mcpctl.clients.adapter import Certainty, Client, ToolNames
from mcpctl.clients.folders import folder_in, home
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.errors import McpctlError
from mcpctl.formats import documents
from mcpctl.formats.jsonc import JSON
from mcpctl.formats.values import KeyPath, Table, lookup

_OAUTH = {
    "client_id": "clientId",
    "client_secret": "clientSecret",
    "callback_url": "redirectUri",
    "scopes": "scopes",
}


def write(server: Outgoing) -> Table:
    if server.is_stdio:
        connection = server.process() | {"cwd": server.take("cwd")}
    else:
        oauth = server.oauth(**_OAUTH)
        connection = {
            "type": server.transport,
            **server.address(),
            "oauth": oauth and {"enabled": True, **oauth},
        }
    return connection | {
        "timeout": server.milliseconds("tool_timeout_sec"),
        "includeTools": server.allowed_tools(),
        "excludeTools": server.take("disabled_tools"),
        "description": server.take("description"),
    }


def read(entry: Incoming) -> Table:
    connection = entry.connection(
        "httpUrl", "url", untyped="http" if "httpUrl" in entry.left else None, cwd=True
    )
    oauth = entry.oauth("oauth", **_OAUTH)
    entry.take("oauth.enabled")
    return {
        **connection,
        **oauth,
        "tool_timeout_sec": entry.seconds("timeout"),
        "enabled_tools": entry.take("includeTools"),
        "disabled_tools": entry.take("excludeTools"),
        "description": entry.take("description"),
    }


def blocks(settings: Table, name: str) -> bool:
    allowed, excluded = (lookup(settings, ("mcp", key)) for key in ("allowed", "excluded"))
    is_left_out = isinstance(allowed, list) and bool(allowed) and name not in allowed
    return is_left_out or (isinstance(excluded, list) and name in excluded) or _is_switched_off(name)


def _is_switched_off(name: str) -> bool:
    with suppress(McpctlError):
        switches = documents.load(_folder() / "mcp-server-enablement.json", JSON).data
        return any(lookup(switches, (each, "enabled")) is False for each in (name, name.lower()))
    return False


def _folder() -> Path:
    return (folder_in("GEMINI_CLI_HOME") or home()) / ".gemini"


def recognises(table: KeyPath, entry: Table) -> Certainty:
    marks = entry.keys() & {"httpUrl", "includeTools", "excludeTools", "trust"}
    return Certainty.POSSIBLE if marks else Certainty.NO_SIGN


CLIENT = Client(
    "gemini",
    "Gemini CLI",
    lambda: [_folder() / "settings.json"],
    write,
    read,
    rank=3,
    guests=("config", "antigravity", "antigravity-cli"),
    address_keys=("httpUrl",),
    recognises=recognises,
    dialect=replace(variables.SHELL_LIKE, unset="empty"),
    # They look secret to it. A proxy does if it has a password.
    withholds=("AUTH", "CERT", "PASSWORD", "PROXY", "TOKEN"),
    project_files=(".gemini/settings.json",),
    keeps_found_file=True,
    blocks=blocks,
    tool_names=ToolNames("mcp_{server}_{tool}", 63),
    evidence="ci",
    programs=("gemini",),
)
