"""Gemini CLI. It reads a project's file only when started in the root, so a relative cwd is right."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from mcpctl.clients import variables
from mcpctl.clients.adapter import Certainty, Client, ToolNames
from mcpctl.clients.folders import folder_in, home
from mcpctl.clients.limits import denied_at
from mcpctl.clients.policies import Ban, Rule
from mcpctl.clients.settings import (
    Settings,
    SettingsFile,
    Switch,
    listed_as_off,
    names_at,
    nearest_verdict,
    not_allowed,
    untrusted_folder,
)
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.clients.variables import Corruption
from mcpctl.config.scopes import Scope
from mcpctl.formats.values import KeyPath, Table, lookup, table_at
from mcpctl.problem import Problem
from mcpctl.system.files import machine_folder

_APPROVES = "and the tools of a server on that list run without a prompt"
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
    if any(oauth.values()) and entry.left.get("oauth.enabled") is True:  # Sync writes that beside them.
        entry.take("oauth.enabled")
    return {
        **connection,
        **oauth,
        "tool_timeout_sec": entry.seconds("timeout"),
        "enabled_tools": entry.take("includeTools"),
        "disabled_tools": entry.take("excludeTools"),
        "description": entry.take("description"),
    }


def _is_named(name: str, listed: object) -> bool:
    return name.lower() == str(listed).strip().lower()


def switches(settings: Settings, name: str, scope: Scope) -> Iterator[Switch]:
    for switch in not_allowed(settings.files, ("mcp", "allowed"), name, _is_named):
        yield switch._replace(reason=f"{switch.reason}, {_APPROVES}", needs_a_person=True)
    yield from listed_as_off(settings.files, ("mcp", "excluded"), name)
    file = settings.load(_folder() / "mcp-server-enablement.json")
    for key in {(name, "enabled"), (name.lower(), "enabled")}:
        if lookup(file.data, key) is False:
            yield Switch("it is switched off in {}", file, key, True)


def policy(settings: Settings) -> Iterator[Rule]:
    folder = machine_folder("gemini-cli", "GeminiCli", "%ProgramData%/gemini-cli")
    system = settings.load(folder_in("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or folder / "settings.json")
    defaults = folder_in("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or system.path.with_name("system-defaults.json")
    for file in (system, settings.load(defaults), *settings.files):
        if file is system or "mcp" in file.data:
            yield partial(_ban_in, file, file is system)


def _ban_in(file: SettingsFile, wins: bool, name: str, config: Table) -> Ban | None:
    def lists(key: str) -> bool:
        return any(_is_named(name, each) for each in names_at(file, "mcp", key))

    if lists("excluded"):
        return Ban(f"mcp.excluded in {file.path} lists it", file.path)
    if isinstance(lookup(file.data, ("mcp", "allowed")), list) and not lists("allowed"):
        return Ban(f"mcp.allowed in {file.path} lacks it, {_APPROVES}", file.path)
    if wins and name in table_at(file.data, ("mcpServers",)):
        return Ban(f"{file.path} has an entry of that name too, which wins", file.path)
    return None


def trusts(rules: SettingsFile, root: Path) -> bool:
    by_folder = {
        os.path.dirname(path) if rule == "TRUST_PARENT" else path: rule for path, rule in rules.data.items()
    }
    return nearest_verdict(root, by_folder) in ("TRUST_FOLDER", "TRUST_PARENT")


def awaits(settings: Settings, root: Path, name: str, scope: Scope) -> Problem | None:
    asks = lookup(settings.files[0].data, ("security", "folderTrust", "enabled")) is not False
    is_trusted = os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true" or trusts(
        settings.load(_folder() / "trustedFolders.json"), root
    )
    return untrusted_folder("gemini") if asks and not is_trusted else None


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
    # It expands these twice.
    dialect=replace(
        variables.SHELL_LIKE, unset="empty", corrupts=Corruption(frozenset({"env", "http_headers"}), r"\$")
    ),
    starts_in_root=True,
    # They look secret to it. A proxy does if it has a password.
    withholds=("AUTH", "CERT", "PASSWORD", "PROXY", "TOKEN"),
    most_tools=512,
    project_files=(".gemini/settings.json",),
    keeps_found_file=True,
    limits=denied_at(("tools", "exclude"), "mcp_{}_"),
    switches=switches,
    policy=policy,
    awaits=awaits,
    tool_names=ToolNames("mcp_{server}_{tool}", 63),
    evidence="ci",
    programs=("gemini",),
)
