"""Positions and replacements in a file's text."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from itertools import takewhile
from operator import eq
from typing import NamedTuple

_INDENT = re.compile(r"[ \t]*")

# Control characters, those that reorder a line, and the halves that stand for undecodable bytes.
UNSAFE_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Splice(NamedTuple):
    start: int
    end: int
    text: str = ""


def spliced(text: str, splices: Iterable[Splice]) -> str:
    """Apply all splices at once. Insertions at one position keep their order."""
    pieces, position = [], 0
    for splice in sorted(splices, key=lambda splice: splice[:2]):
        pieces += [text[position : splice.start], splice.text]
        position = max(position, splice.end)
    return "".join([*pieces, text[position:]])


def splice_between(old: str, new: str) -> Splice:
    """It leaves out what both start and end with."""
    start = sum(takewhile(bool, map(eq, old, new)))
    tail = sum(takewhile(bool, map(eq, reversed(old[start:]), reversed(new[start:]))))
    return Splice(start, len(old) - tail, new[start : len(new) - tail])


def newline_of(text: str) -> str:
    """The line ending of most lines."""
    return "\r\n" if "\r" in text and text.count("\r\n") * 2 > text.count("\n") else "\n"


def with_newlines(text: str, newline: str) -> str:
    return text.replace("\r\n", "\n").replace("\n", newline)


def line_number(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def line_start(text: str, position: int) -> int:
    return text.rfind("\n", 0, position) + 1


def line_end(text: str, position: int) -> int:
    """The position after the line's newline."""
    return text.find("\n", position) + 1 or len(text)


def indent_at(text: str, position: int) -> str:
    match = _INDENT.match(text, line_start(text, position))
    return match.group() if match else ""


def before_blanks(text: str, position: int) -> int:
    while position and text[position - 1] in " \t":
        position -= 1
    return position


def starts_line(text: str, position: int) -> bool:
    start = before_blanks(text, position)
    return start == 0 or text[start - 1] == "\n"


def skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def has_shape(text: str, shape: str) -> bool:
    """A star in the shape stands for any text, and nothing else is special."""
    return fnmatchcase(text, re.sub(r"[?\[]", r"[\g<0>]", shape))


def visible(text: str, keep: str = "") -> str:
    """With TOML's escape for each character that a reader would not see."""

    def escape(match: re.Match[str]) -> str:
        code = ord(match[0])
        is_variation_selector = 0xFE00 <= code < 0xFE10 or 0xE0100 <= code < 0xE01F0
        if match[0] in keep or (match[0].isprintable() and not is_variation_selector):
            return match[0]
        return f"\\u{code:04X}" if code < 0x10000 else f"\\U{code:08X}"

    return re.sub("[^ -~]", escape, text)


def without_colours(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", text)
