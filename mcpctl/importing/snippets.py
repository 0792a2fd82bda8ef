"""Turns what a README shows into data that has its servers by name."""

import re
from collections.abc import Iterator
from typing import Any

from mcpctl.clients.adapter import Client
from mcpctl.clients.registry import has_address
from mcpctl.errors import Invalid
from mcpctl.formats import documents
from mcpctl.formats.jsonc import JSON
from mcpctl.formats.syntax import Syntax
from mcpctl.formats.toml import TOML
from mcpctl.formats.values import KeyPath, Table, lookup, with_value
from mcpctl.formats.yaml import YAML
from mcpctl.importing.detect import known_tables

_ELLIPSIS = "..."
_FRAGMENT = re.compile(r'(?:\s|//.*\n|\.\.\.,?|…,?)*"[^"\n]*"\s*:')
_JSON_START = re.compile(r"\s*(?:[{/]|\[\s*[{\]]|\Z)")
_YAML_START = re.compile(r"(?:[ \t]*(?:#.*|---)?\r?\n)* *(- +)?[\w.-]+:\s")
_JSON_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*"|//.*|/\*(?s:.*?)\*/|[\[\]{}]|(:\s*)?(\.\.\.+|…)([ \t]*,)?')
_ELLIPSIS_LINE = re.compile(r"(?m)^[ \t]*(?:\.\.\.+|…)[ \t\r]*$")
_DEEPEST_PREFIX = 3


def parse_snippet(text: str, label: str, client: Client | None = None) -> tuple[Table, Syntax]:
    """READMEs often show a part of an object, and write ... for the rest."""
    if not text.strip():
        raise Invalid(f"{label} is empty")
    if _FRAGMENT.match(text):
        text = f"{{{text}\n}}"
    elif re.match(r"\s*\[\s*\{", text):
        text = f'{{"mcpServers": {text}\n}}'
    if _JSON_START.match(text) or label.endswith((".json", ".jsonc")):
        data, syntax = documents.parse(_without_ellipses(text), label, JSON), JSON
    elif (
        (start := _YAML_START.match(text))
        or label.endswith((".yaml", ".yml"))
        or (client and client.syntax is YAML)
    ):
        documents.check_size(text.encode(errors="replace"), label, YAML)
        text = f"mcpServers:\n{text}" if start and start[1] else text
        data, syntax = documents.parse(text, label, YAML), YAML
    else:
        documents.check_size(text.encode(errors="replace"), label, TOML)
        has_long_strings = '"""' in text or "'''" in text
        data = documents.parse(text if has_long_strings else _ELLIPSIS_LINE.sub("", text), label, TOML)
        syntax = TOML
    return _by_name(_without_prefix(data), label), syntax


def _without_ellipses(text: str) -> str:
    """One that stands for a value or an item becomes a string, which is then known for a placeholder."""
    if _ELLIPSIS not in text and "…" not in text:
        return text
    open_brackets = []

    def replacement(token: re.Match[str]) -> str:
        if token[0] in "[{":
            open_brackets.append(token[0])
        elif token[0] in "]}":
            del open_brackets[-1:]
        elif token[2] and (token[1] or open_brackets[-1:] == ["["]):
            return f'{token[1] or ""}"{_ELLIPSIS}",'
        return "" if token[2] else token[0]

    return _JSON_TOKEN.sub(replacement, text)


def _without_prefix(data: Table) -> Table:
    """An editor's extension keeps its servers under a setting such as `amp.mcpServers`."""
    tables = known_tables()
    if has_address(data) or any(map(has_address, data.values())) or any(table[0] in data for table in tables):
        return data
    for path, value in _settings(data, ()):
        for table in sorted(tables, key=len, reverse=True):
            members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
            if path[-len(table) :] == table and any(map(has_address, members)):
                return with_value({}, table, value)
    return data


def _settings(data: Table, above: KeyPath, depth: int = 1) -> Iterator[tuple[KeyPath, Any]]:
    for key, value in data.items():
        yield (path := (*above, *key.split("."))), value
        if isinstance(value, dict) and depth < _DEEPEST_PREFIX:
            yield from _settings(value, path, depth + 1)


def _by_name(data: Table, label: str) -> Table:
    """Some clients have a list of entries, each with its name inside."""
    for table in known_tables():
        if (listed := lookup(data, table)) is None:
            data = with_value(data, table, {})
        if not isinstance(listed, list):
            continue
        entries = [dict(entry) for entry in listed if isinstance(entry, dict)]
        # Continue's `uses` names a server on its hub, which is then skipped by that name.
        names = [entry.pop("name", entry.get("uses")) for entry in entries]
        if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
            raise Invalid(f"{label}: each server of a list needs a name of its own", 'Add "name": "NAME".')
        data = with_value(data, table, dict(zip(names, entries, strict=True)))
    return data
