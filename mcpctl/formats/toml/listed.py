"""TOML that keeps its entries in a list of tables, each with its name inside. It reads as a table by name."""

from typing import Any

from mcpctl.formats.revision import Revision
from mcpctl.formats.syntax import Layout, Malformed, Syntax
from mcpctl.formats.toml import TOML
from mcpctl.formats.values import KeyPath, Table


class ListedToml(Syntax):
    name = TOML.name
    max_mebibytes = TOML.max_mebibytes

    def __init__(self, list_key: str, name_key: str) -> None:
        self._list_key, self._name_key = list_key, name_key

    @property
    def id(self) -> str:
        return f"{self.name} {self._list_key} by {self._name_key}"

    def parse(self, text: str) -> Any:
        data = TOML.parse(text)
        if self._list_key in data:
            data[self._list_key] = self._by_name(data[self._list_key], text)
        return data

    def revise(self, revision: Revision, old: Table, new: Table, layout: Layout) -> None:
        from mcpctl.formats.toml.listed_edit import ListEditor

        ListEditor(revision, self._list_key, self._name_key).revise(old, new, layout.texts)

    def comments(self, text: str) -> list[str]:
        return TOML.comments(text)

    def entry_texts(self, cut_out: str, parent: KeyPath, entries: Table) -> dict[str, str]:
        from mcpctl.formats.toml.listed_edit import ListEditor

        try:
            names = list(self.parse(cut_out).get(self._list_key, {}))
        except Malformed:
            return {}
        return ListEditor(Revision(cut_out), self._list_key, self._name_key).texts_of(names, entries)

    def _by_name(self, items: Any, text: str) -> Table:
        key = self._list_key
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise self._malformed(f"'{key}' must be a list of tables, each under [[{key}]]", text, 0)
        entries: Table = {}
        for index, item in enumerate(items):
            name, which = item.pop(self._name_key, None), f"item {index + 1} of '{key}'"
            if not isinstance(name, str):
                raise self._malformed(f"{which} needs a '{self._name_key}' that is text", text, index)
            if name in entries:
                problem = f"{which} has the same '{self._name_key}' as item {list(entries).index(name) + 1}"
                raise self._malformed(problem, text, index)
            entries[name] = item
        return entries

    def _malformed(self, problem: str, text: str, index: int) -> Malformed:
        """At the item's header, or else where the key first appears."""
        from mcpctl.formats.toml.scan import scan

        top, *sections = scan(text)
        headers = [section.start for section in sections if section.path == (self._list_key,)]
        mentions = [(pair.path, pair.start) for pair in top.pairs] + [(s.path, s.start) for s in sections]
        first = next(start for path, start in mentions if path[0] == self._list_key)
        return Malformed.at(problem, text, headers[index] if headers else first)
