"""Claude Code."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from mcpctl.clients import variables
from mcpctl.clients.adapter import Client, ToolNames
from mcpctl.clients.folders import folder_in, home, moved_or_at_home
from mcpctl.clients.limits import Limit, listed_as, tool_prefix
from mcpctl.clients.policies import Rule, banning_all, managed_lists
from mcpctl.clients.settings import (
    Settings,
    SettingsFile,
    Switch,
    has_more_than_json,
    listed_as_off,
    names_at,
    nearest_verdict,
    untrusted_folder,
    waiting,
)
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.header_command import header_variables
from mcpctl.config.scopes import Scope
from mcpctl.formats.secret_names import is_secret_name
from mcpctl.formats.values import KeyPath, Table, lookup, table_at
from mcpctl.problem import Problem
from mcpctl.store import git
from mcpctl.store.locks import lock_folder_beside
from mcpctl.system.files import machine_folder

_OAUTH = {"client_id": "clientId", "callback_port": "callbackPort", "scopes": "scopes"}
# It empties some well-known credentials in headers. The list is not published, so this one is generous.
_EMPTIED = re.compile(r"\$\{(ANTHROPIC|CLAUDE|AWS|AZURE|GOOGLE|NPM|ACTIONS)_")
_EXPANDS_TWICE = variables.Corruption(frozenset({"http_headers"}), r"\$\{")
_folder = partial(moved_or_at_home, "CLAUDE_CONFIG_DIR", ".claude")


def local_section(root: Path) -> KeyPath:
    """It knows a project by the top of its repository, and a worktree by that of the main checkout."""
    top = git.work_tree_of(root) or root
    return "projects", (git.in_main_checkout(top) or top).as_posix()


def write(server: Outgoing) -> Table:
    values = [*server.left.get("env", {}).values(), *server.left.get("http_headers", {}).values()]
    if server.in_project and any(re.search(r"\$[A-Za-z_]", value) for value in values):
        raise Inexpressible("plain text that Copilot, which reads this file too, would expand")
    if server.is_stdio:
        return {"type": "stdio", **server.process()}
    address, oauth = server.address(), server.oauth(**_OAUTH)
    if _EMPTIED.search(str(address)):
        raise Inexpressible("a credential variable that it would empty")
    if "scopes" in oauth:
        oauth["scopes"] = " ".join(oauth["scopes"])
    if server.in_project and any(map(is_secret_name, header_variables(server.left))):
        raise Inexpressible("a variable that it would keep from a project's header command")
    server.take("http_headers_helper_env_vars")  # The command gets all others.
    helper = server.take("http_headers_helper")
    return {"type": server.transport, **address, "headersHelper": helper, "oauth": oauth}


def read(entry: Incoming) -> Table:
    entry.works = "type" in entry.left or "command" in entry.left
    config = entry.connection() | entry.oauth("oauth", **_OAUTH)
    return (
        config | {"http_headers_helper": entry.take("headersHelper") or None} if "url" in config else config
    )


def _settings_files(settings: Settings, root: Path) -> list[SettingsFile]:
    paths = _folder() / "settings.json", root / ".claude/settings.json", root / ".claude/settings.local.json"
    return [settings.load(path)._replace(scope=scope) for path, scope in zip(paths, Scope, strict=True)]


def limits(settings: Settings, name: str) -> Iterator[Limit]:
    files = _settings_files(settings, settings.root) if settings.root else []
    # In the home folder, the project's file is the user's.
    files = [each for each in files if each is files[0] or each.path != files[0].path]
    for action in ("deny", "ask"):
        yield from listed_as(action, files, ("permissions", action), tool_prefix("mcp__{}__", name))
    for file in files:
        denied = [table_at(each, ()).get("serverName") for each in names_at(file, "deniedMcpServers")]
        if name in denied:
            yield Limit(file.scope, "deniedMcpServers", allowed=())
        elif None in denied or "allowedMcpServers" in file.data:  # They may go by its command or URL.
            yield Limit(file.scope, "deniedMcpServers or allowedMcpServers")


def switches(settings: Settings, name: str, scope: Scope) -> Iterator[Switch]:
    if settings.root is None:
        return
    user, section = settings.files[:1], settings.disk.remembered(local_section, settings.root)
    yield from listed_as_off(user, (*section, "disabledMcpServers"), name)
    if scope is Scope.project:
        yield from listed_as_off(user, (*section, "disabledMcpjsonServers"), name)
        yield from listed_as_off(_settings_files(settings, settings.root), ("disabledMcpjsonServers",), name)


def policy(settings: Settings) -> Iterator[Rule]:
    folder = machine_folder("claude-code", "ClaudeCode", "%ProgramFiles%/ClaudeCode")
    if settings.disk.exists(only := folder / "managed-mcp.json"):
        yield banning_all(f"{only} takes the place of all other servers", only)
    managed = [folder / "managed-settings.json", *sorted(folder.glob("managed-settings.d/[!.]*.json"))]
    own = (
        _settings_files(settings, settings.root)
        if settings.root
        else [settings.load(_folder() / "settings.json")]
    )
    yield from managed_lists(list(map(settings.load, managed)), own)


def awaits(settings: Settings, root: Path, name: str, scope: Scope) -> Problem | None:
    user, section = settings.files[0], settings.disk.remembered(local_section, root)
    projects = table_at(user.data, section[:1])
    trusted = {path: True for path in projects if lookup(projects, (path, "hasTrustDialogAccepted")) is True}
    if not (nearest_verdict(root, trusted) or section[-1] in trusted):
        return untrusted_folder("claude")
    files = [*_settings_files(settings, root), user._replace(data=table_at(user.data, section))]
    is_approved = any(
        each.data.get("enableAllProjectMcpServers") or name in names_at(each, "enabledMcpjsonServers")
        for each in files
    )
    if scope is Scope.project and not is_approved:
        return waiting("it has not approved this project's server. Start it here, and say yes", "claude")
    return None


CLIENT = Client(
    "claude-code",
    "Claude Code",
    lambda: [(folder_in("CLAUDE_CONFIG_DIR") or home()) / ".claude.json"],
    write,
    read,
    rank=2,
    dialect=replace(
        variables.BRACED, keeps_empty=True, fields=variables.BRACED.fields - {"cwd"}, corrupts=_EXPANDS_TWICE
    ),
    project_files=(".mcp.json",),
    keeps_found_file=True,
    local_section=local_section,
    switched_off_list="disabledMcpServers",
    lists_projects_at=("projects",),
    read_more=lambda entry: {"tool_timeout_sec": entry.seconds("timeout")},
    connection_keys=("headersHelper",),
    inherits="all",
    tool_names=ToolNames("mcp__{server}__{tool}"),
    lock=lock_folder_beside,
    home_folder=_folder,
    evidence="ci",
    programs=("claude",),
    reserved_names=("workspace", "claude-in-chrome", "computer-use"),
    limits=limits,
    switches=switches,
    policy=policy,
    rejects=lambda file: has_more_than_json(file) if file.path.name == ".mcp.json" else None,
    awaits=awaits,
)
