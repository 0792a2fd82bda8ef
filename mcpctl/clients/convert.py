"""An entry in a client's own form, and back."""

import re
from dataclasses import dataclass, field

from mcpctl.clients.adapter import Client
from mcpctl.clients.registry import connection_keys
from mcpctl.clients.translation import Incoming, Outgoing, compact
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.aliases import meaning
from mcpctl.config.keys import Role
from mcpctl.config.model import IGNORED_KEYS, KEYS, NEW_NAME, OAuth, Server, ToolSettings, keys_where
from mcpctl.formats.values import Table, same

_DEFAULTS = {name: key.default for name, key in Server.model_fields.items() if key.default is not None}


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
    idle = keys_where(role=Role.OWN) + keys_where(only_for="remote" if "command" in config else "stdio")
    config = {
        key: value
        for key, value in meaning(config).items()
        if key not in idle and not (key in _DEFAULTS and same(value, _DEFAULTS[key]))
    }
    if "oauth" in config:
        config["oauth"] = _known(config["oauth"], OAuth.model_fields)
    if "tools" in config:
        config["tools"] = {
            name: _known(tool, ToolSettings.model_fields) for name, tool in config["tools"].items()
        }
    return config


def _known(table: Table, keys: Table) -> Table:
    return {key: value for key, value in table.items() if key in keys or key in IGNORED_KEYS}


def _with_references(config: Table) -> Table:
    """The keys that pass a variable by name, as references, which is what most clients have."""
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
        config = {key: value for key, value in config.items() if key not in ("env_vars", "inherit_env")}
    if not client.passes_by_name:
        config = _with_references(config)
    server = Outgoing(config, client.dialect, in_project=in_project)
    entry = compact(client.write(server))
    for key, value in server.left.items():
        if _changes_behaviour(key, value):
            raise Inexpressible(key)
    return ClientEntry(entry, lost_hints=list(server.left))


def _changes_behaviour(name: str, value: object) -> bool:
    return name in KEYS and KEYS[name].role is not Role.HINT and KEYS[name].has_effect(value)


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
    return all(same(first.get(key), second.get(key)) for key in connection_keys())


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
