"""Turns one TOML text into another, changing only the bytes of what differs."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from mcpctl.formats.braces import BraceEditor, Braces, NewMember, differences
from mcpctl.formats.syntax import Layout
from mcpctl.formats.text import Splice, indent_at, line_end, line_start, newline_of, spliced, starts_line
from mcpctl.formats.toml import render as toml_render
from mcpctl.formats.toml.scan import (
    GAP,
    Pair,
    Section,
    comment_start,
    comments_end,
    scan,
    scan_assignment,
    scan_value,
)
from mcpctl.formats.values import MISSING, KeyPath, Table


def edited(text: str, old: Table, new: Table, layout: Layout) -> str:
    """New tables down to `depth` get a header, deeper ones are inline. `prepared` has the text for some."""
    newline, depth, prepared = newline_of(text), layout.entry_depth, layout.texts
    unterminated = bool(text) and not text.endswith("\n")
    text += newline * unterminated

    sections = scan(text)
    pairs = {pair.path: pair for section in sections for pair in section.pairs}
    editor = _InlineEditor(text)
    removed: set[KeyPath] = set()
    added: dict[KeyPath, Table] = defaultdict(dict)
    for path, before, after in differences(old, new, pairs):
        if before is MISSING:
            added[path[:-1]][path[-1]] = after
        elif after is MISSING:
            removed.add(path)
        else:
            editor.edit(pairs[path].value_start, pairs[path].value_end, before, after)
    if editor.splices or removed:
        text = spliced(text, [*editor.splices, *_removals(text, sections, removed, depth)])
        sections = scan(text) if added else []
    if added:
        text = spliced(text, _Additions(text, sections, newline, depth, prepared).splices(added))
    return re.sub(r"\r?\n\Z", "", text) if unterminated else text


class _InlineEditor(BraceEditor):
    gap = GAP
    rest_of_line = re.compile(r"[ \t,]*(?:#[^\r\n]*)?(?=\r?\n)")

    def scan_key(self, position: int) -> tuple[KeyPath, int]:
        return scan_assignment(self.text, position)

    def value_end(self, position: int) -> int:
        return scan_value(self.text, position)

    def render(self, key: KeyPath, value: Any, indent: str | None) -> str:
        return toml_render.pair(key, value) if key else toml_render.value(value)

    def fill(self, braces: Braces, members: list[NewMember]) -> None:
        if starts_line(self.text, braces.close):
            self.fill_lines(braces, members, "  ")
        else:
            padding = " " if self.text[braces.open] == "{" else ""
            self.splices.append(
                Splice(braces.close, braces.close, padding + self.one_line(members) + padding)
            )

    def unfill(self, braces: Braces) -> None:
        text, first = self.text, braces.members[0]
        padded = text[braces.open] == "{" and text[first.start - 1] == text[braces.close - 1] == " "
        if padded and not starts_line(text, braces.close):
            self.splices += [Splice(first.start - 1, first.start), Splice(braces.close - 1, braces.close)]


def _removed_part(path: KeyPath, removed: set[KeyPath]) -> KeyPath:
    return next((path[:length] for length in range(1, len(path) + 1) if path[:length] in removed), ())


def _removals(text: str, sections: list[Section], removed: set[KeyPath], depth: int) -> Iterator[Splice]:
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
    for section in sections if removed else []:
        if part := _removed_part(section.path, removed):
            take(section.start, section.end, floor if len(part) <= depth else None)
        else:
            floor = section.header_end
            for pair in section.pairs:
                if part := _removed_part(pair.path, removed):
                    take(pair.start, pair.end, floor if len(part) <= depth else None)
                floor = pair.end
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


class _Additions:
    def __init__(
        self, text: str, sections: list[Section], newline: str, depth: int, prepared: Mapping[KeyPath, str]
    ) -> None:
        self.text, self.newline, self.depth, self.prepared = text, newline, depth, prepared
        self.headed = {section.path: section for section in sections}
        self.dotted: dict[KeyPath, tuple[Section, Pair]] = {}  # The last pair that spells the table out.
        self.first_below: dict[KeyPath, int] = {}
        self.last_below: dict[KeyPath, Section] = {}
        floor = 0
        for section in sections:
            for length in range(1, len(section.path) + 1):
                if section.path[:length] not in self.first_below:
                    self.first_below[section.path[:length]] = comment_start(text, section.start, floor)
                self.last_below[section.path[:length]] = section
            for pair in section.pairs:
                for length in range(len(section.path) + 1, len(pair.path)):
                    self.dotted[pair.path[:length]] = section, pair
            floor = section.end

    def splices(self, added: dict[KeyPath, Table]) -> list[Splice]:
        # A table whose keys were all just removed is gone from the text, so its parent gets it anew.
        for length in range(max(map(len, added)), 0, -1):
            for parent in [path for path in added if len(path) == length]:
                if parent not in self.last_below and parent not in self.dotted:
                    added[parent[:-1]][parent[-1]] = added.pop(parent)
        new_pairs, new_sections = [], []
        for parent, children in added.items():
            tables = {key: item for key, item in children.items() if self._gets_header(parent, item)}
            if plain := {key: item for key, item in children.items() if key not in tables}:
                new_pairs.append(self._pairs(parent, plain))
            if tables:
                new_sections.append(self._sections(parent, tables))
        # At one position, lines for the section above must come before any new header.
        new_pairs.sort(key=lambda splice: splice.text.startswith("["))
        return [
            splice._replace(text=re.sub(r"\r?\n", self.newline, splice.text))
            for splice in new_pairs + new_sections
        ]

    def _gets_header(self, parent: KeyPath, item: Any) -> bool:
        return isinstance(item, dict) and len(parent) < self.depth

    def _pairs(self, parent: KeyPath, items: Table) -> Splice:
        if parent in self.headed:
            section = self.headed[parent]
            start, end = (section.pairs[-1] if section.pairs else section).start, section.end
        elif parent in self.dotted:
            section, pair = self.dotted[parent]
            start, end = pair.start, pair.end
        else:
            position = self.first_below[parent]
            return Splice(position, position, toml_render.section(parent, items) + "\n")
        indent, prefix = indent_at(self.text, start), parent[len(section.path) :]
        lines = (f"{indent}{toml_render.pair((*prefix, key), item)}\n" for key, item in items.items())
        return Splice(end, end, "".join(lines))

    def _blocks(self, path: KeyPath, table: Table) -> Iterator[str]:
        if path in self.prepared:
            yield self.prepared[path]
        elif table and all(self._gets_header(path, item) for item in table.values()):
            for key, item in table.items():
                yield from self._blocks((*path, key), item)
        else:
            yield toml_render.section(path, table)

    def _sections(self, parent: KeyPath, tables: Table) -> Splice:
        text = self.text
        blocks = "\n".join(block for key in tables for block in self._blocks((*parent, key), tables[key]))
        position = comments_end(text, self.last_below[parent].end) if parent in self.last_below else len(text)
        # In a file without blank lines between its tables, a removal could not tell ours from the author's.
        spaced = bool(text) and not text[position : line_end(text, position)].strip()
        return Splice(position, position, "\n" * spaced + blocks)
