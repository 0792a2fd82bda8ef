"""VS Code, with its default profile."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mcpctl.clients import variables
from mcpctl.clients.adapter import Certainty, Client
from mcpctl.clients.folders import app_config, platform
from mcpctl.clients.policies import Rule, banning_all, copilots_policy, lists_at, rules_of_lists
from mcpctl.clients.settings import Settings
from mcpctl.clients.translation import Incoming, Outgoing, is_relative
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.scopes import Scope
from mcpctl.formats.values import KeyPath, Table, compact

_IN_SETTINGS = ("mcp", "servers")
_SANDBOX_KEYS = {
    "allowRead": "allow_read",
    "allowWrite": "allow_write",
    "denyRead": "deny_read",
    "denyWrite": "deny_write",
    "allowedDomains": "allowed_domains",
    "deniedDomains": "denied_domains",
}


def write(server: Outgoing) -> Table:
    if not server.is_stdio:
        return {"type": server.transport, **server.address(), "oauth": server.oauth(client_id="clientId")}
    if "PATH" in server.left.get("env", {}):
        raise Inexpressible("a PATH, which it would append to its own")
    cwd = server.take("cwd")
    if cwd and server.in_project and is_relative(cwd):
        cwd = f"${{workspaceFolder}}/{cwd}"
    return {"type": "stdio", **server.process(), "cwd": cwd, "envFile": server.env_file()}


def read(entry: Incoming) -> Table:
    config = entry.connection(cwd=True, env_file=True) | entry.oauth("oauth", client_id="clientId")
    return config | ({"sandbox": _sandbox(entry)} if "command" in config else {})


def _sandbox(entry: Incoming) -> Table | bool | None:
    """Its rules have no effect without the switch."""
    if entry.left.get("sandboxEnabled") is not True:
        return None
    entry.take("sandboxEnabled")
    given = entry.take("sandbox")
    rules = Incoming(given if isinstance(given, dict) else {}, entry.dialect)
    rules.lift("filesystem")
    rules.lift("network")
    found = compact({ours: rules.text(theirs, "args") for theirs, ours in _SANDBOX_KEYS.items()})
    entry.left |= {f"sandbox.{key}": value for key, value in rules.unread.items()}
    return found or True


def recognises(table: KeyPath, entry: Table) -> Certainty:
    if "sandboxEnabled" in entry:
        return Certainty.SURE
    return Certainty.POSSIBLE if table == _IN_SETTINGS else Certainty.NO_SIGN


def policy(settings: Settings) -> Iterator[Rule]:
    """Copilot's file outranks the device's policy, which only Linux has in a file, and that the user's."""
    devices = [settings.load(Path("/etc/vscode/policy.json"))] if platform() == "linux" else []
    users = [settings.load(app_config() / "Code" / "User" / "settings.json")]
    access = [
        (each, key) for files, key in ((devices, "ChatMCP"), (users, "chat.mcp.access")) for each in files
    ]
    for file, key in [(file, key) for file, key in access if key in file.data][:1]:
        if file.data[key] in ("none", "registry"):
            yield banning_all(f"{key} in {file.path} is {file.data[key]}", file.path)
    allowing = [*lists_at(devices, "ChatAllowedMcpServers"), *lists_at(users, "chat.mcp.allowedServers")]
    denying = [*lists_at(devices, "ChatDeniedMcpServers"), *lists_at(users, "chat.mcp.deniedServers")]
    yield from list(copilots_policy(settings)) or rules_of_lists(allowing[:1], denying[:1])


CLIENT = Client(
    "vscode",
    "VS Code",
    lambda: [app_config() / "Code" / "User" / "mcp.json"],
    write,
    read,
    rank=7,
    programs=("code",),
    table=("servers",),
    other_tables=(_IN_SETTINGS,),
    recognises=recognises,
    connection_keys=("envFile",),
    dialect=replace(variables.EDITOR, expands_tilde=True),
    project_files=(".vscode/mcp.json",),
    keeps_found_file=True,
    also_reads=lambda settings: [("claude-code", Scope.project), ("copilot", Scope.user)],
    policy=policy,
    inherits="all",
    environment="login shell",
    starts_in_root=True,
    user_servers_start_at_home=True,
    evidence="heavy",
)
