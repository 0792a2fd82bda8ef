"""TOML that a program writes whole: versioned, sorted, and with every invisible character spelt out."""

import re
from collections.abc import Iterator
from typing import Any

from mcpctl.formats.revision import Revision
from mcpctl.formats.syntax import Layout, Syntax
from mcpctl.formats.text import newline_of, splice_between, visible, with_newlines
from mcpctl.formats.toml import TOML
from mcpctl.formats.values import KeyPath, Table

VERSION_KEY = "version"


class GeneratedToml(Syntax):
    name = "TOML"
    max_mebibytes = 32

    def __init__(self, kind: str, version: int, comment: str) -> None:
        self.kind, self.version, self.comment = kind, version, comment

    @property
    def id(self) -> str:
        return self.kind

    def parse(self, text: str) -> Any:
        """The data has a `version` only where the text does not have ours."""
        data = TOML.parse(text)
        found = data.pop(VERSION_KEY, None if data else self.version)
        return data if found == self.version else data | {VERSION_KEY: found}

    def revise(self, revision: Revision, old: Table, new: Table, layout: Layout) -> None:
        text = f"# {self.comment}\n" + "".join(_lines({VERSION_KEY: self.version} | new, ()))
        revision.apply([splice_between(revision.text, with_newlines(text, newline_of(revision.text)))])

    def comments(self, text: str) -> list[str]:
        return []

    def entry_texts(self, cut_out: str, parent: KeyPath, entries: Table) -> dict[str, str]:
        return {}

    def end_without_document(self, text: str) -> int:
        return 0


def _lines(table: Table, path: KeyPath) -> Iterator[str]:
    from mcpctl.formats.toml import render

    tables = sorted(key for key, value in table.items() if isinstance(value, dict))
    values = sorted(table.keys() - set(tables))
    if path and (values or (not tables and len(path) > 1)):
        yield f"\n[{'.'.join(map(_key, path))}]\n"
    for key in values:
        value = table[key]
        text = _string(value) if isinstance(value, str) else render.item(value).as_string()
        yield f"{_key(key)} = {text}\n"
    for key in tables:
        yield from _lines(table[key], (*path, key))


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else f'"{visible(_escaped(key))}"'


def _string(text: str) -> str:
    """Each of its lines is a line of the file, so that a diff shows the one that changed."""
    if "\n" not in text:
        return f'"{visible(_escaped(text))}"'
    if "'''" not in text and not text.endswith("'") and visible(text, keep="\n") == text:
        return f"'''\n{text}'''"
    return '"""\n' + visible(_escaped(text), keep="\n") + '"""'


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"')
