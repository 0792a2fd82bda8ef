"""OpenCode. It tries HTTP and then SSE, so its files do not say which a server speaks."""

from collections.abc import Iterator

from mcpctl.clients import variables
from mcpctl.clients.adapter import Certainty, Client, Merging, ToolNames
from mcpctl.clients.folders import xdg_config
from mcpctl.clients.limits import Limit, Rule, limits_of, tool_prefix
from mcpctl.clients.settings import Settings
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.formats.values import KeyPath, Table, lookup, table_at

_OAUTH = {
    "client_id": "clientId",
    "client_secret": "clientSecret",
    "callback_port": "callbackPort",
    "callback_url": "redirectUri",
    "scopes": "scope",
}
_NESTED_TABLE = ("mcp", "servers")


def write(server: Outgoing) -> Table:
    if server.is_stdio:
        command = [server.take("command"), *(server.take("args") or [])]
        connection = {
            "type": "local",
            "command": command,
            "environment": server.take("env"),
            "cwd": server.take("cwd"),
        }
    else:
        oauth = server.oauth(**_OAUTH)
        if "scope" in oauth:
            oauth["scope"] = " ".join(oauth["scope"])
        connection = {"type": "remote", **server.address(), "oauth": oauth}
    # `enabled` is always there, or a lower scope's `false` would be merged in.
    enabled = server.take("enabled") is not False
    return connection | {"enabled": enabled, "timeout": server.milliseconds("startup_timeout_sec")}


def read(entry: Incoming) -> Table:
    entry.works = entry.left.get("type") in ("local", "remote")
    if isinstance(words := entry.left.get("command"), list) and words:
        entry.take("type")
        connection = entry.words() | {"env": entry.text("environment", "env"), "cwd": entry.text("cwd")}
    else:
        entry.works &= "command" not in entry.left
        entry.rename("environment", "env")
        connection = entry.connection() | entry.oauth("oauth", **_OAUTH)
    timeout = None if isinstance(entry.left.get("timeout"), dict) else entry.seconds("timeout")
    return connection | {"enabled": entry.take("enabled"), "startup_timeout_sec": timeout}


def limits(settings: Settings, name: str) -> Iterator[Limit]:
    prefix = tool_prefix("{}_", name)
    for file in settings.files:
        agents = table_at(file.data, ("mode",)) | table_at(file.data, ("agent",))
        in_use = agents.pop(str(file.data.get("default_agent", "build")), None)
        found = list(
            limits_of(file.scope, "permission or tools", prefix, [*_rules(file.data), *_rules(in_use)])
        )
        is_limited = any(each.withholds for each in found)
        for agent, own in agents.items():
            rules, label = list(_rules(own)), f"the agent {agent}"
            left = list(limits_of(file.scope, label, prefix, [("*", "deny"), *rules]))
            if is_limited and not any(each.allowed == () for each in left):
                found = [Limit(file.scope, label, is_beyond_us=True)]  # It may use what the others may not.
            elif any(pattern.startswith(name) for pattern, _ in rules):
                found.append(Limit(file.scope, label))
        yield from found


def _rules(data: object) -> Iterator[Rule]:
    for pattern, is_on in table_at(data, ("tools",)).items():
        yield pattern, "allow" if is_on else "deny"
    permission = lookup(data, ("permission",))
    for pattern, action in (
        {"*": permission} if isinstance(permission, str) else table_at(data, ("permission",))
    ).items():
        yield pattern, action.get("*", "ask") if isinstance(action, dict) else action


def recognises(table: KeyPath, entry: Table) -> Certainty:
    if table == _NESTED_TABLE:
        is_its_own = entry.get("type") in ("local", "remote")
    else:
        is_its_own = "environment" in entry or isinstance(entry.get("command"), list)
    return Certainty.SURE if is_its_own else Certainty.NO_SIGN


CLIENT = Client(
    "opencode",
    "OpenCode",
    lambda: [xdg_config() / "opencode" / name for name in ("opencode.json", "opencode.jsonc", "config.json")],
    write,
    read,
    rank=4,
    table=("mcp",),
    dialect=variables.ENV_IN_BRACES,
    project_files=("opencode.json", "opencode.jsonc"),
    keeps_found_file=True,
    local_file=".opencode/opencode.json",
    limits=limits,
    connection_keys=("environment",),
    inherits="all",
    tool_names=ToolNames("{server}_{tool}"),
    can_disable=True,
    merging=Merging(("timeout",)),
    other_tables=(_NESTED_TABLE,),
    recognises=recognises,
    evidence="ci",
    programs=("opencode",),
)
