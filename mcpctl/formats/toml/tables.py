"""Removes and places whole tables and entries, with their comments and blank lines.

tomlkit counts the comment above a table as the end of the table before, and so moves or drops it. Its
new table can swallow dotted keys, and a key that it deletes leaves the blank lines around it.
"""

from collections.abc import Iterator
from typing import Any

from mcpctl.formats.syntax import Layout
from mcpctl.formats.text import Splice, line_end, line_start
from mcpctl.formats.toml import render
from mcpctl.formats.toml.scan import Section, blocks, comment_start, comments_end
from mcpctl.formats.values import KeyPath, Table


def _removed_part(path: KeyPath, removed: set[KeyPath]) -> KeyPath:
    return next((path[:length] for length in range(1, len(path) + 1) if path[:length] in removed), ())


def removals(text: str, sections: list[Section], removed: set[KeyPath], depth: int) -> Iterator[Splice]:
    """Each section or block of which nothing stays. A whole entry takes the comment above it too."""
    runs: list[Splice] = []

    def take(start: int, end: int, comment_floor: int | None) -> None:
        if comment_floor is not None:
            above = comment_start(text, start, comment_floor)
            if not _is_file_header(text, above, comment_floor):
                start = above
        if runs and not text[runs[-1].end : start].strip():
            start = runs.pop().start
        runs.append(Splice(start, end))

    floor = 0
    for section in sections:
        if part := _removed_part(section.path, removed):
            take(section.start, section.end, floor if len(part) <= depth else None)
        else:
            floor = section.header_end
            for pairs in blocks(section, depth):
                parts = [_removed_part(pair.path, removed) for pair in pairs]
                if all(parts):
                    take(pairs[0].start, pairs[-1].end, floor if len(parts[0]) <= depth else None)
                floor = pairs[-1].end
        floor = section.end
    return (_with_spare_blank_line(text, run) for run in runs)


def _is_file_header(text: str, comment: int, floor: int) -> bool:
    return floor == 0 and all(line.lstrip().startswith("#") for line in text[:comment].splitlines())


def _with_spare_blank_line(text: str, run: Splice) -> Splice:
    """What stood between two blank lines takes one of them along."""
    next_end = line_end(text, run.end)
    if text[run.end : next_end].strip():
        return run
    if run.start == 0:
        return Splice(0, next_end)
    above = line_start(text, run.start - 1)
    return run if text[above : run.start].strip() else Splice(above, run.end)


class Placer:
    """Finds the place for each new section. Its text has plain newlines."""

    def __init__(self, text: str, sections: list[Section], layout: Layout) -> None:
        self._text, self._layout = text, layout
        self._first_below: dict[KeyPath, int] = {}
        self._last_below: dict[KeyPath, Section] = {}
        floor = 0
        for section in sections:
            for length in range(1, len(section.path) + 1):
                if section.path[:length] not in self._first_below:
                    self._first_below[section.path[:length]] = comment_start(text, section.start, floor)
                self._last_below[section.path[:length]] = section
            floor = section.end

    def has_sections(self, path: KeyPath) -> bool:
        return path in self._last_below

    def gets_header(self, parent: KeyPath, value: Any) -> bool:
        """Tables down to an entry do. Deeper ones are inline."""
        return isinstance(value, dict) and len(parent) < self._layout.entry_depth

    def above_its_sections(self, path: KeyPath, keys: Table) -> Splice:
        """The first keys of a table that only the headers below it implied."""
        position = self._first_below[path]
        return Splice(position, position, render.section(path, keys) + "\n")

    def beside_their_siblings(self, parent: KeyPath, tables: Table) -> Splice:
        text, last = self._text, self._last_below.get(parent)
        new = "\n".join(section for key in tables for section in self._sections((*parent, key), tables[key]))
        position = comments_end(text, last.end) if last else len(text)
        # In a file without blank lines between its tables, a removal could not tell ours from the author's.
        spaced = bool(text) and not text[position : line_end(text, position)].strip()
        return Splice(position, position, "\n" * spaced + new)

    def _sections(self, path: KeyPath, table: Table) -> Iterator[str]:
        if path in self._layout.texts:
            yield self._layout.texts[path]
        elif table and all(self.gets_header(path, value) for value in table.values()):
            for key, value in table.items():
                yield from self._sections((*path, key), value)
        else:
            yield render.section(path, table)
