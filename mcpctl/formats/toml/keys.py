"""Changes inside an entry, made by tomlkit. It is given that entry's text alone, however large the file.

It ends each new line in LF and ignores the indentation of the keys above, so both are put right here.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

import tomlkit

from mcpctl.formats.text import Splice, indent_at
from mcpctl.formats.toml import render
from mcpctl.formats.toml.scan import Section, blocks
from mcpctl.formats.values import KeyPath, same


class _Block(NamedTuple):
    """Neighbouring pairs, which on their own are a TOML document."""

    table: KeyPath  # Of the header above, from which their keys count.
    start: int
    end: int
    last_statement: int  # A new key is indented like it.


def _blocks_of(section: Section, entry_depth: int) -> Iterator[tuple[_Block, set[KeyPath]]]:
    top = len(section.path)
    if not section.pairs:
        yield _Block(section.path, section.end, section.end, section.start), {section.path}
    for pairs in blocks(section, entry_depth):
        paths = {pair.path[:length] for pair in pairs for length in range(top, len(pair.path) + 1)}
        yield _Block(section.path, pairs[0].start, pairs[-1].end, pairs[-1].start), paths


class KeyEditor:
    def __init__(self, text: str, sections: list[Section], entry_depth: int, newline: str) -> None:
        self._text, self._newline = text, newline
        self._documents: dict[_Block, tomlkit.TOMLDocument] = {}
        self._blocks: dict[KeyPath, list[_Block]] = defaultdict(list)  # By each table and key in them.
        for section in sections:
            for block, paths in _blocks_of(section, entry_depth):
                for path in paths:
                    self._blocks[path].append(block)

    def spells_out(self, path: KeyPath) -> bool:
        """Whether a header or a dotted key names the table, so that a key can be added there."""
        return path in self._blocks

    def add(self, path: KeyPath, value: Any) -> None:
        block = self._blocks[path[:-1]][-1]
        item = render.item(value)
        item.trivia.indent = indent_at(self._text, block.last_statement)
        item.trivia.trail = self._newline
        self._document(block).append(tomlkit.key(path[len(block.table) :]), item)

    def remove(self, path: KeyPath) -> None:
        for block in self._blocks.get(path, ()):
            del self._parent(block, path)[path[-1]]

    def replace(self, path: KeyPath, old: Any, new: Any) -> None:
        """A pair's value, by one with the same members."""
        [block] = self._blocks[path]
        _replace(self._parent(block, path), path[-1], old, new)

    def splices(self) -> list[Splice]:
        return [Splice(block.start, block.end, text.as_string()) for block, text in self._documents.items()]

    def _document(self, block: _Block) -> tomlkit.TOMLDocument:
        if block not in self._documents:
            self._documents[block] = tomlkit.parse(self._text[block.start : block.end])
        return self._documents[block]

    def _parent(self, block: _Block, path: KeyPath) -> Any:
        return reduce(getitem, path[len(block.table) : -1], self._document(block))


def _replace(parent: Any, key: str | int, old: Any, new: Any) -> None:
    """Only the innermost values that differ, so that the comments between them stay."""
    if same(old, new):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old:
            _replace(parent[key], name, old[name], new[name])
    elif isinstance(old, list) and isinstance(new, list):
        for index, values in enumerate(zip(old, new, strict=True)):
            _replace(parent[key], index, *values)
    else:
        parent[key] = render.item(new)
