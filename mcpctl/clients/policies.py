"""The allow and deny lists with which an administrator, or the user, binds a client. They are only read."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from mcpctl.clients.settings import Settings, SettingsFile
from mcpctl.config.references import BadReference, Values, parse_leniently
from mcpctl.formats.text import has_shape
from mcpctl.formats.values import Table, table_at
from mcpctl.system.files import machine_folder

ALLOWED, DENIED = "allowedMcpServers", "deniedMcpServers"


class Ban(NamedTuple):
    reason: str
    file: Path
    is_firm: bool = True  # Another form of the server that passes would be getting around it.
    wish: str | None = None  # The line that would admit this entry.


Rule = Callable[[str, Table], Ban | None]  # Given an entry's name, and the entry in our words.


def ban_by(rules: Sequence[Rule], name: str, config: Table) -> Ban | None:
    return next(filter(None, (rule(name, config) for rule in rules)), None)


def banning_all(reason: str, file: Path) -> Rule:
    return lambda name, config: Ban(reason, file)


class ServerList(NamedTuple):
    """Its items have a serverName, a serverCommand or a serverUrl."""

    file: Path
    key: str
    items: list[Table]


def lists_at(files: Sequence[SettingsFile], key: str) -> Iterator[ServerList]:
    for file in files:
        found = file.data.get(key)
        if isinstance(found, str):  # A device policy may hold its JSON as text.
            with suppress(ValueError):
                found = json.loads(found)
        if isinstance(found, list):
            yield ServerList(file.path, key, [table_at(each, ()) for each in found])


def rules_of_lists(allowing: list[ServerList], denying: list[ServerList]) -> Iterator[Rule]:
    """A denial wins, and the allow lists are joined."""
    yield from (partial(_denied, each) for each in denying)
    if allowing:
        yield partial(_not_allowed, allowing)


def managed_lists(files: list[SettingsFile], others: list[SettingsFile]) -> Iterator[Rule]:
    is_strict = any(each.data.get("allowManagedMcpServersOnly") is True for each in files)
    allowing = list(lists_at(files if is_strict else [*files, *others], ALLOWED))
    return rules_of_lists(allowing, list(lists_at([*files, *others], DENIED)))


def copilots_policy(settings: Settings) -> Iterator[Rule]:
    """It binds Copilot in VS Code and in its CLI."""
    folder = machine_folder("github-copilot", "GitHubCopilot", "%ProgramFiles%/GitHubCopilot")
    return managed_lists([settings.load(folder / "managed-settings.json")], [])


def _denied(denying: ServerList, name: str, config: Table) -> Ban | None:
    if any(item.get("serverName") == name or _is_its_address(item, config) for item in denying.items):
        return Ban(f"{denying.key} in {denying.file} lists it", denying.file)
    return None


def _not_allowed(allowing: list[ServerList], name: str, config: Table) -> Ban | None:
    """Once an item has a command, no name admits a program. Likewise for a URL and a remote server."""
    items, (file, key, _) = [item for each in allowing for item in each.items], allowing[0]
    kind = "serverCommand" if "command" in config else "serverUrl"
    is_named = any(item.get("serverName") == name for item in items)
    goes_by_address = any(kind in item for item in items)
    if any(_is_its_address(item, config) for item in items) if goes_by_address else is_named:
        return None
    admits_a_launcher = is_named and not any("serverCommand" in item for item in items)
    wish = json.dumps({kind: words_of(config)}) if goes_by_address and "command" in config else None
    return Ban(f"{key} in {file} lacks it", file, admits_a_launcher, wish)


def _is_its_address(item: Table, config: Table) -> bool:
    if "command" in config:
        command = item.get("serverCommand")
        return isinstance(command, list) and list(map(with_values, command)) == words_of(config)
    if not isinstance(item.get("serverUrl"), str):
        return False
    (origin, path), (its_origin, its_path) = map(_split, (item["serverUrl"], config.get("url")))
    return has_shape(its_origin, origin) and has_shape(its_path or "/", path or "*")


def _split(url: Any) -> tuple[str, str]:
    scheme, separator, rest = with_values(url).partition("://")
    host, slash, path = rest.partition("/")
    return f"{scheme}{separator}{host}".lower(), slash + path


def words_of(config: Table) -> list[str]:
    args = config.get("args")
    return [with_values(word) for word in (config["command"], *(args if isinstance(args, list) else []))]


def with_values(text: Any) -> str:
    with suppress(BadReference):
        return Values(os.environ, Path.cwd()).expand(parse_leniently(str(text)))
    return str(text)
