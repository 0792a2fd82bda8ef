"""Edits a list of named tables, by putting it in terms that the TOML editor knows."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

from mcpctl.formats.revision import Revision
from mcpctl.formats.syntax import Layout
from mcpctl.formats.text import Splice
from mcpctl.formats.toml import TOML, edit, render
from mcpctl.formats.toml.renames import renames_between
from mcpctl.formats.toml.scan import Section, key_part, scan, scan_key
from mcpctl.formats.values import KeyPath, Table, same


class ListEditor:
    def __init__(self, revision: Revision, list_key: str, name_key: str) -> None:
        self._revision, self._list_key, self._name_key = revision, list_key, name_key

    def revise(self, old: Table, new: Table, texts: Mapping[KeyPath, str]) -> None:
        key = self._list_key
        earlier_names = {name: path[-1] for path, name in renames_between(old, new, Layout()).items()}
        # Both by the name that an item has in the text now, so that a renamed one stays in its place.
        before = {name: self._item(name, entry) for name, entry in old.get(key, {}).items()}
        after = {earlier_names.get(name, name): self._item(name, e) for name, e in new.get(key, {}).items()}
        sections = self._own_sections()
        if sections or (after and key not in old):
            self._revision.apply(self._naming(sections, list(before)))
            self._edit(self._with(old, before), self._with(new, after), Layout(texts=texts))
            self._revision.apply(self._unnaming(self._own_sections()))
            return
        # One kind of change at a time, or an item that goes could be rewritten as its neighbour.
        kept = [name for name in before if name in after]
        steps = [
            self._with(old, list(before.values())),
            self._with(old, [before[name] for name in kept]),
            self._with(old, [after[name] for name in kept]),
            self._with(new, [after[name] for name in dict.fromkeys([*kept, *after])]),
        ]
        for earlier, later in pairwise(steps):
            self._edit(earlier, later, Layout())

    def texts_of(self, names: list[str], entries: Table) -> dict[str, str]:
        """For `revise`, so with each name in its header. `names` are those of the text's items."""
        self._revision.apply(self._naming(self._own_sections(), names))
        items = {name: self._item(name, entry) for name, entry in entries.items()}
        return TOML.entry_texts(self._revision.text, (self._list_key,), items)

    def _item(self, name: str, entry: Table) -> Table:
        return {self._name_key: name} | entry

    def _with(self, data: Table, items: Table | list[Table]) -> Table:
        return data | {self._list_key: items} if self._list_key in data else data

    def _edit(self, old: Table, new: Table, layout: Layout) -> None:
        if not same(old, new):
            edit.revise(self._revision, old, new, layout)

    def _own_sections(self) -> list[Section]:
        return [section for section in scan(self._revision.text) if section.path[:1] == (self._list_key,)]

    def _naming(self, sections: list[Section], names: list[str]) -> Iterator[Splice]:
        """`[[list]]` becomes `[list.name]`, and a `[list.env]` after it `[list.name.env]`."""
        text, index = self._revision.text, -1
        for section in sections:
            opens_item = len(section.path) == 1
            index += opens_item
            start, end = key_part(text, section.start, 0)
            yield Splice(end, end, "." + render.key((names[index],)))
            if opens_item:
                opening, closing = text.index("[", section.start), scan_key(text, start)[1]
                yield from (Splice(opening, opening + 1), Splice(closing, closing + 1))

    def _unnaming(self, sections: list[Section]) -> Iterator[Splice]:
        text = self._revision.text
        for section in sections:
            start, end = key_part(text, section.start, 0)
            yield Splice(end, key_part(text, section.start, 1)[1])
            if len(section.path) == 2:
                opening, closing = text.index("[", section.start), scan_key(text, start)[1]
                yield from (Splice(opening, opening, "["), Splice(closing, closing, "]"))
