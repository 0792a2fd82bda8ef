"""What a client's own settings say beside its entries: which servers are off, and which folders trusted.

These are only read. `enable --client` alone changes a switch.
"""

import json
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from mcpctl import shell
from mcpctl.config.scopes import Scope
from mcpctl.errors import McpctlError
from mcpctl.formats.jsonc import JSON
from mcpctl.formats.syntax import Syntax
from mcpctl.formats.values import KeyPath, Table, lookup
from mcpctl.problem import Problem
from mcpctl.store.disk import Disk


class SettingsFile(NamedTuple):
    path: Path
    data: Table
    syntax: Syntax = JSON
    text: str = ""
    has_bom: bool = False
    scope: Scope = Scope.user


class Switch(NamedTuple):
    """A setting that keeps one server off, and the value with which it would not."""

    reason: str  # With {} for the file.
    file: SettingsFile
    key: KeyPath
    value: Any
    needs_a_person: bool = False  # The change would do more than let this server start.


@dataclass
class Settings:
    disk: Disk
    root: Path | None = None  # None where no project is meant.
    files: list[SettingsFile] = field(default_factory=list)  # Those with its servers. The user's comes first.
    unreadable: dict[Path, McpctlError] = field(default_factory=dict)

    def load(self, path: Path, syntax: Syntax = JSON) -> SettingsFile:
        try:
            return SettingsFile(path, self.disk.document(path, syntax).data, syntax)
        except McpctlError as error:
            self.unreadable[path] = error
            return SettingsFile(path, {}, syntax)


def names_at(file: SettingsFile, *key: str) -> list[Any]:
    found = lookup(file.data, key)
    return found if isinstance(found, list) else []


def listed_as_off(files: Iterable[SettingsFile], key: KeyPath, name: str) -> Iterator[Switch]:
    for file in files:
        if name in (names := names_at(file, *key)):
            label = key[-1] if len(key) > 2 else ".".join(key)
            yield Switch(f"{label} in {{}} lists it", file, key, [each for each in names if each != name])


def not_allowed(
    files: Iterable[SettingsFile], key: KeyPath, name: str, matches: Callable[[str, Any], bool] = operator.eq
) -> Iterator[Switch]:
    for file in files:
        if (names := names_at(file, *key)) and not any(matches(name, each) for each in names):
            yield Switch(f"{'.'.join(key)} in {{}} lacks it", file, key, [*names, name])


def has_more_than_json(file: SettingsFile) -> str | None:
    try:
        json.loads(file.text or "{}")
    except ValueError:
        return "has a comment or a trailing comma"
    return None


def nearest_verdict(root: Path, verdicts: Mapping[str, Any]) -> Any:
    """What is said of the folder, or else of the closest one above it."""
    by_folder = {Path(folder): verdict for folder, verdict in verdicts.items()}
    return next((by_folder[folder] for folder in (root, *root.parents) if folder in by_folder), None)


def waiting(reason: str, *command: str) -> Problem:
    return Problem("waiting", reason, fix=shell.command(*command))


def untrusted_folder(program: str) -> Problem:
    return waiting("the client has not trusted this folder. Start it here and agree", program)
