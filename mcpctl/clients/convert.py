"""An entry in a client's own form, and back."""

import re
from dataclasses import dataclass, field

from mcpctl.clients.adapter import Client, Incoming, Outgoing, compact
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.aliases import meaning
from mcpctl.config.model import (
    ASKING_MODES,
    CODEX_ONLY_KEYS,
    NEW_NAME,
    REMOTE_KEYS,
    STDIO_KEYS,
    OAuth,
    Server,
    ToolSettings,
)
from mcpctl.formats.values import Table, same

# In every client's vocabulary: the keys that say what is reached, and those that belong to that.
ADDRESS_KEYS = frozenset({"command", "url", "httpUrl", "serverUrl", "transport"})
CLIENT_CONNECTION_KEYS = ADDRESS_KEYS | {*STDIO_KEYS, *REMOTE_KEYS, "type", "headers", "environment", "auth"}
CLIENT_CONNECTION_KEYS |= {"envFile", "headersHelper", "http_headers_helper", "oauth_resource"}

# Losing one of these changes neither what runs nor which tools show.
_HINTS = frozenset({"description", "startup_timeout_sec", "tool_timeout_sec", "required", "tool_name_prefix"})
_DEFAULTS = {"launcher": False, "required": False}


@dataclass(frozen=True)
class ClientEntry:
    """An entry in a client's own words."""

    table: Table
    launcher_reason: str | None = None
    lost_hints: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Reading:
    config: Table
    carried: Table  # The part of the client's entry that `config` stands for.
    not_carried: list[str]
    works: bool


def effective(config: Table) -> Table:
    """A valid entry without the keys that have no effect on any client."""
    idle = {"clients", "launcher", *(REMOTE_KEYS if "command" in config else STDIO_KEYS)}
    config = {
        key: value
        for key, value in meaning(config).items()
        if key not in idle and not (key in _DEFAULTS and value is _DEFAULTS[key])
    }
    if "oauth" in config:
        config["oauth"] = _known(config["oauth"], OAuth.model_fields)
    if "tools" in config:
        config["tools"] = {
            name: _known(tool, ToolSettings.model_fields) for name, tool in config["tools"].items()
        }
    return config


def _known(table: Table, keys: Table) -> Table:
    return {key: value for key, value in table.items() if key in keys or key in CODEX_ONLY_KEYS}


def _with_references(config: Table) -> Table:
    """Codex's ways to pass a variable by name, as references, which is what other clients have."""
    config = dict(config)
    env = {name: f"${{{name}}}" for name in config.pop("env_vars", [])} | config.pop("env", {})
    from_variables = {header: f"${{{name}}}" for header, name in config.pop("env_http_headers", {}).items()}
    if name := config.pop("bearer_token_env_var", None):
        from_variables["Authorization"] = f"Bearer ${{{name}}}"
    replaced = {header.lower() for header in from_variables}
    headers = {
        key: value for key, value in config.pop("http_headers", {}).items() if key.lower() not in replaced
    }
    return config | compact({"env": env, "http_headers": headers | from_variables})


def native(client: Client, config: Table, *, in_project: bool) -> ClientEntry:
    """Raises Inexpressible unless the client's own form means the same. `config` is `effective`."""
    if any(str(config.get(key, "")).startswith("~") for key in ("command", "cwd")):
        raise Inexpressible("a path that starts with ~")
    if client.inherits == "all":
        config = {key: value for key, value in config.items() if key != "env_vars"}
    if not client.passes_by_name:
        config = _with_references(config)
    server = Outgoing(config, client.dialect, in_project=in_project)
    entry = compact(client.write(server))
    for key, value in server.left.items():
        if _changes_behaviour(key, value):
            raise Inexpressible(key)
    return ClientEntry(entry, lost_hints=list(server.left))


def _changes_behaviour(key: str, value: object) -> bool:
    if key == "default_tools_approval_mode":
        return value in ASKING_MODES
    if key == "tools" and isinstance(value, dict):
        return any(tool.get("approval_mode") in ASKING_MODES for tool in value.values())
    if key == "supports_parallel_tool_calls":
        return value is False
    return key in Server.model_fields and key not in _HINTS


def read(client: Client, entry: object) -> Reading:
    """Raises Inexpressible for an entry that we have no way to declare."""
    if not isinstance(entry, dict):
        raise Inexpressible("something other than a table")
    incoming = Incoming(entry, client.dialect)
    config = meaning(compact(client.read(incoming)))
    left = [key for key, value in incoming.left.items() if value not in (None, False, "", [], {})]
    carried = {
        key: {k: v for k, v in value.items() if f"{key}.{k}" not in incoming.left}
        if isinstance(value, dict)
        else value
        for key, value in entry.items()
        if key not in incoming.left
    }
    return Reading(config, carried, left, incoming.works)


def works(client: Client, entry: Table) -> bool:
    try:
        return read(client, entry).works
    except Inexpressible:
        return True  # It uses a feature that only the client has.


def read_as_one_of(client: Client, configs: list[Table], entry: Table) -> Reading | None:
    """None unless the client's entry says what one of `configs` does, in whichever words."""
    try:
        reading = read(client, entry)
        found = _comparable(reading.config)
    except (Inexpressible, TypeError, AttributeError):  # A hand-written entry may have any shape.
        return None
    return reading if any(same(found, _comparable(each)) for each in configs) else None


def connects_alike(one: Table, other: Table) -> bool:
    """For two valid entries."""
    first, second = _comparable(one), _comparable(other)
    return all(same(first.get(key), second.get(key)) for key in CLIENT_CONNECTION_KEYS)


def _comparable(config: Table) -> Table:
    return _with_references(effective(config))


def usable_name(name: str) -> str:
    return name if NEW_NAME.fullmatch(name) else "-".join(NEW_NAME.findall(name)).strip("-") or "server"


def is_launcher(client: Client, entry: object) -> bool:
    try:
        config = read(client, entry).config
    except Inexpressible:
        return False
    args = config.get("args")
    words = [str(word) for word in (config.get("command"), *(args if isinstance(args, list) else []))]
    is_ours = re.search(r"(?i)(^|[/\\])mcpctl(\.exe)?$", words[0]) or "-m mcpctl" in " ".join(words[1:4])
    return bool(is_ours) and ("run" in words or "serve" in words)
