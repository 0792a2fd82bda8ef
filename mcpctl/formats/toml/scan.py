"""Finds where the headers, keys and values of a valid TOML text are."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import tomli

from mcpctl.formats.text import line_end, line_start, skip
from mcpctl.formats.values import KeyPath

_BASIC = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_STRING = rf'''"""[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*"{{3,5}}|\'\'\'.*?'{{3,5}}|{_BASIC}|'[^']*\''''
_SCALAR = re.compile(rf"{_STRING}|[^\s,\]}}#]+(?: \d[^\s,\]}}#]*)?", re.DOTALL)
_NESTING = re.compile(rf"{_STRING}|#[^\n]*|[\[\]{{}}]", re.DOTALL)
_KEY_PART = re.compile(rf"""[ \t]*([A-Za-z0-9_-]+|{_BASIC}|'[^']*')[ \t]*(\.)?""")
GAP = re.compile(r"(?:[ \t\r\n]+|#[^\n]*)*")
_EQUALS = re.compile(r"=[ \t]*")
_COMMENTED_CODE = re.compile(r"""[\s#]*(?:\[.*\]\s*(?:#.*)?$|[\w."'-]+\s*=|[\]}],?\s*$)""")


@dataclass(slots=True)
class Pair:
    path: KeyPath  # From the top of the file.
    start: int  # Of the line.
    value_start: int
    value_end: int
    end: int  # After the newline.


@dataclass(slots=True)
class Section:
    """A header and its pairs. The first section of a file has no header, and an empty path."""

    path: KeyPath
    start: int
    header_end: int
    pairs: list[Pair] = field(default_factory=list)

    @property
    def end(self) -> int:
        return self.pairs[-1].end if self.pairs else self.header_end


def scan_key(text: str, position: int) -> tuple[KeyPath, int]:
    parts = []
    while match := _KEY_PART.match(text, position):
        part, position = match[1], match.end()
        if part[0] in "\"'":
            part = tomli.loads(f"key = {part}")["key"] if "\\" in part else part[1:-1]
        parts.append(part)
        if not match[2]:
            break
    return tuple(parts), position


def key_part(text: str, position: int, index: int) -> tuple[int, int]:
    """Where one part of the dotted key at `position` starts and ends."""
    return next(islice(_KEY_PART.finditer(text, position), index, None)).span(1)


def scan_assignment(text: str, position: int) -> tuple[KeyPath, int]:
    """The key, and where its value starts."""
    key, position = scan_key(text, position)
    return key, skip(_EQUALS, text, position)


def scan_value(text: str, position: int) -> int:
    if text[position] not in "[{":
        return skip(_SCALAR, text, position)
    depth = 0
    for token in _NESTING.finditer(text, position):
        first = text[token.start()]
        depth += (first in "[{") - (first in "]}")
        if depth == 0:
            return token.end()
    return len(text)


def scan(text: str) -> list[Section]:
    sections = [Section((), 0, 0)]
    position = skip(GAP, text, 0)
    while position < len(text):
        start = line_start(text, position)
        if text[position] == "[":
            path, position = scan_key(text, position + 1 + (text[position + 1] == "["))
            end = line_end(text, position)
            sections.append(Section(path, start, end))
        else:
            key, value_start = scan_assignment(text, position)
            value_end = scan_value(text, value_start)
            end = line_end(text, value_end)
            sections[-1].pairs.append(Pair(sections[-1].path + key, start, value_start, value_end, end))
        position = skip(GAP, text, end)
    return sections


def comments_in(text: str) -> Iterator[str]:
    return (token[0].rstrip() for token in _NESTING.finditer(text) if token[0].startswith("#"))


def blocks(section: Section, entry_depth: int) -> list[list[Pair]]:
    """The pairs of one entry, or of one table in it, that have no comment or blank line between them."""

    def table_of(pair: Pair) -> KeyPath:
        return pair.path[: max(entry_depth, len(pair.path) - 1)]

    found: list[list[Pair]] = []
    for pair in section.pairs:
        if found and found[-1][-1].end == pair.start and table_of(found[-1][-1]) == table_of(pair):
            found[-1].append(pair)
        else:
            found.append([pair])
    return found


def comment_start(text: str, position: int, floor: int) -> int:
    """Where the comment directly above `position` starts. Commented-out TOML is no part of it.

    `floor` is the end of the statement before, whose last lines could look like comments.
    """
    while position > floor:
        above = line_start(text, position - 1)
        line = text[above:position].strip()
        if not line.startswith("#") or line.startswith("#:") or _COMMENTED_CODE.match(line):
            break
        position = above
    return position


def comments_end(text: str, position: int) -> int:
    """The end of the comment lines at `position`, unless they lead into a statement and belong to it."""
    end = position
    while (line := text[end : line_end(text, end)].strip()).startswith("#"):
        end = line_end(text, end)
    return position if line else end


def line_numbers(text: str, depth: int) -> dict[KeyPath, int]:
    """The line on which each table and key down to `depth` first appears."""
    numbers: dict[KeyPath, int] = {}
    line, counted = 1, 0
    for section in scan(text):
        for path, start in [(section.path, section.start), *((p.path, p.start) for p in section.pairs)]:
            line, counted = line + text.count("\n", counted, start), start
            for length in range(1, depth + 1):
                numbers.setdefault(path[:length], line)
    return numbers
