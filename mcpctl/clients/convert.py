"""An entry in a client's own form, and back."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from mcpctl.clients.adapter import Client
from mcpctl.clients.registry import connection_keys
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.clients.variables import Dialect, Inexpressible
from mcpctl.config.compare import (
    changes_behaviour,
    effective,
    give_a_client_the_same,
    meaning,
    with_references,
    with_variables_by_name,
)
from mcpctl.config.entries import check_config
from mcpctl.config.keys import Role
from mcpctl.config.model import ALIASES, KEYS, NEW_NAME, keys_where
from mcpctl.config.references import references_of
from mcpctl.config.session_variables import ALWAYS_PASSED
from mcpctl.formats.values import Table, compact, without
from mcpctl.system import wsl

_LABELS = ("name", "version", "gallery", "source", "metadata")  # They say where an entry came from.
_USUAL_SPELLINGS = {
    "disabledTools": "disabled_tools",
    "enabledTools": "enabled_tools",
    "environment": "env",
    "envFile": "env_file",
    "headersHelper": "http_headers_helper",
}
_CREDENTIAL_SOURCES = ("env_file", "http_headers_helper")
_NEVER_A_CLIENTS = ("inherit_env", *keys_where(role=Role.OWN))


@dataclass(frozen=True, slots=True)
class ClientEntry:
    """An entry in a client's own words."""

    table: Table
    launcher_reason: str | None = None
    lost: Sequence[str] = ()  # What it goes without after `eject`.
    lost_variables: Sequence[str] = ()  # Those that the client cannot pass on to the launcher.


class Reading(NamedTuple):
    config: Table
    carried: Table  # The part of the client's entry that `config` stands for.
    not_carried: list[str]
    works: bool


def native(client: Client, config: Table, *, in_project: bool, is_launcher: bool = False) -> ClientEntry:
    """Raises Inexpressible unless the client's own form means the same. `config` is `effective`."""
    if any(str(config.get(key, "")).startswith("~") for key in ("command", "cwd", "env_file")):
        raise Inexpressible("a path that starts with ~")
    if "env_file" in config and _may_need_its_env_file(config):
        raise Inexpressible("a reference that its env_file may give")
    dialect = client.dialect
    if (client.may_not_expand and not is_launcher) or (in_project and not client.expands_in_project):
        dialect = replace(dialect, variable=None)
    server = Outgoing(
        as_given_to(client, config, dialect), dialect, in_project=in_project, is_launcher=is_launcher
    )
    entry = compact(client.write(server))
    for key, value in server.left.items():
        if changes_behaviour(key, value):
            raise Inexpressible(key)
    return ClientEntry(entry)


def as_given_to(client: Client, config: Table, dialect: Dialect) -> Table:
    """With each variable passed on in the way that the client does best."""
    if client.inherits == "all":
        is_reliable = dialect.variable and "env" not in dialect.corrupts.fields
        config = without(config if is_reliable else with_variables_by_name(config), "env_vars", "inherit_env")
    return config if client.passes_by_name else with_references(config)


def _may_need_its_env_file(config: Table) -> bool:
    """An editor gives the file's variables to the server, and not to the entry's references."""
    references = references_of(with_references(config) | {"env_file": ""})
    return any(each.kind == "variable" and each.name not in ALWAYS_PASSED for each in references)


def read(client: Client, entry: object) -> Reading:
    """Raises Inexpressible for an entry that we have no way to declare."""
    if not isinstance(entry, dict):
        raise Inexpressible("something other than a table")
    incoming = Incoming(entry, client.dialect)
    for alias, main in client.aliases.items():
        if main not in entry:
            incoming.rename(alias, main)
    config, unread = meaning(compact(client.read(incoming))), incoming.unread
    left = [key for key, value in unread.items() if _says_something(key, value)]
    carried = {
        key: {k: v for k, v in value.items() if f"{key}.{k}" not in unread}
        if isinstance(value, dict)
        else value
        for key, value in entry.items()
        if key not in unread
    }
    return Reading(config, carried, left, incoming.works)


def _says_something(key: str, value: object) -> bool:
    is_default = value in (None, False, "", [], {}) or (key, value) in (("enabled", True), ("type", "stdio"))
    return not (is_default or key in _LABELS)


def read_all(client: Client, entry: object) -> Reading:
    """Also the keys that it does not document, where mcpctl has one of that meaning.

    If the client is known to ignore them, only hints are read: the server has worked without the rest.
    """
    reading = read(client, entry)
    assert isinstance(entry, dict)
    config, carried, left = dict(reading.config), dict(reading.carried), list(reading.not_carried)
    for key in [key for key in left if key in entry]:
        found = meaning(compact(_read_leftover(client, Incoming({key: entry[key]}, client.dialect), key)))
        fits = found and config.keys().isdisjoint(found) and check_config(config | found)[0]
        matters = any(changes_behaviour(*item) for item in found.items()) if fits else False
        if (
            fits
            and effective(config | found) != effective(config)
            and not (matters and client.evidence == "ci")
        ):
            config |= found
            # A hint stays there, since sync does not write it.
            carried |= {key: entry[key]} if matters else {}
            left.remove(key)
    return Reading(config, carried, left, reading.works)


def _read_leftover(client: Client, entry: Incoming, key: str) -> Table:
    ours = _USUAL_SPELLINGS.get(key) or ALIASES.get(key, key)
    if key == "disabled":
        return {"enabled": entry.enabled_unless(key)}
    if ours not in KEYS or ours in _NEVER_A_CLIENTS:
        return client.read_more(entry)
    return {key if key in ALIASES else ours: entry.text(key, ours) if KEYS[ours].expands else entry.take(key)}


def config_or_nothing(client: Client, entry: object) -> Table:
    with suppress(Inexpressible):
        return read(client, entry).config
    return {}


def carried_part(client: Client, entry: Table) -> Table:
    """The keys that mcpctl has a word for."""
    with suppress(Inexpressible, TypeError, AttributeError):  # A hand-written entry may have any shape.
        return read(client, entry).carried
    return {key: value for key, value in entry.items() if key in connection_keys()}


def works(client: Client, entry: Table) -> bool:
    try:
        return read(client, entry).works
    except Inexpressible:
        return True  # It uses a feature that only the client has.


def read_as_one_of(client: Client, configs: list[Table], entry: Table) -> Reading | None:
    """None unless the client's entry says what one of `configs` does, in whichever words."""
    with suppress(Inexpressible, TypeError, AttributeError):  # A hand-written entry may have any shape.
        if _is_one_of(documented := read(client, entry), configs):
            return documented
        if not documented.not_carried:
            return None
        whole = read_all(client, entry)
        # A key that the client may ignore must not pass for the server's credential.
        is_doubtful = any(key in whole.config and key not in documented.config for key in _CREDENTIAL_SOURCES)
        if not is_doubtful and _is_one_of(whole, configs):
            return whole
    return None


def _is_one_of(reading: Reading, configs: list[Table]) -> bool:
    return any(give_a_client_the_same(reading.config, each) for each in configs)


def usable_name(name: str) -> str:
    return name if NEW_NAME.fullmatch(name) else "-".join(NEW_NAME.findall(name)).strip("-") or "server"


def started_by(client: Client, entry: object) -> Table:
    """The entry in our words. If it runs wsl.exe, the command is the one that this starts."""
    config = config_or_nothing(client, entry)
    words, env = wsl.unwrapped(_words_of(config))
    if words == _words_of(config):
        return config
    return config | {"command": words[0], "args": words[1:], "env": env}


def _words_of(config: Table) -> list[str]:
    args = config.get("args")
    return [str(word) for word in (config.get("command"), *(args if isinstance(args, list) else []))]


def is_launcher(client: Client, entry: object) -> bool:
    words = _words_of(started_by(client, entry))
    is_ours = re.search(r"(?i)(^|[/\\])mcpctl(\.exe)?$", words[0]) or "-m mcpctl" in " ".join(words[1:4])
    return bool(is_ours) and ("run" in words or "serve" in words)
