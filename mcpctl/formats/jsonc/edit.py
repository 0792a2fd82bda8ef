"""Turns one JSON text into another, changing only the bytes of what differs."""

import json
import re
from collections.abc import Mapping
from typing import Any

from mcpctl.formats.braces import Braces, ScanningBraceEditor
from mcpctl.formats.changes import NewMember
from mcpctl.formats.jsonc.scan import GAP, as_strict, is_blank
from mcpctl.formats.text import Splice, before_blanks, indent_at, skip, starts_line
from mcpctl.formats.values import KeyPath, Table, lookup

_SPACE = re.compile(r"[ \t\r\n]*")
_FIRST_INDENT = re.compile(r'\n([ \t]+)"')
_SURROGATE = re.compile("[\ud800-\udfff]")
_decoder = json.JSONDecoder()


def _dumps(value: Any, indent: str | None) -> str:
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return _SURROGATE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def splices(text: str, old: Table, new: Table, texts: Mapping[KeyPath, str]) -> list[Splice]:
    editor = _Editor(text, {id(lookup(new, path)): spelled for path, spelled in texts.items()})
    if is_blank(text):
        document = editor.newline * bool(text) + editor.render((), new, "") + editor.newline
        return [Splice(len(text), len(text), document)]
    editor.edit(skip(GAP, text, 0), len(text), old, new)
    return editor.splices


def member_texts(cut_out: str) -> dict[str, str]:
    """The values in a piece of an object, as they are written. Raises ValueError for other text."""
    text = "{" + cut_out.strip().strip(",") + "\n}"
    json.loads(as_strict(text))
    return {
        member.key[0]: text[member.value_start : member.end] for member in _Editor(text, {}).scan(0).members
    }


class _Editor(ScanningBraceEditor):
    gap = GAP
    rest_of_line = re.compile(r"(?:[ \t,]|/\*(?:(?!\*/)[^\r\n])*\*/)*(?://[^\r\n]*)?(?=\r?\n)")

    def __init__(self, text: str, spelled_out: dict[int, str]) -> None:
        super().__init__(text)
        self._spelled_out = spelled_out  # By the identity of a new value, the text to give it.
        self._strict = text  # Replaced at the first value that holds a comment.
        first_indent = _FIRST_INDENT.search(text)
        self._step = first_indent[1] if first_indent else "  "

    def _decode(self, position: int) -> tuple[Any, int]:
        try:
            return _decoder.raw_decode(self._strict, position)
        except json.JSONDecodeError:
            self._strict = as_strict(self.text)
            return _decoder.raw_decode(self._strict, position)

    def scan_key(self, position: int) -> tuple[KeyPath, int]:
        name, position = self._decode(position)
        colon = skip(GAP, self.text, position)
        return (name,), skip(GAP, self.text, colon + 1)

    def value_end(self, position: int) -> int:
        return self._decode(position)[1]

    def render(self, key: KeyPath, value: Any, indent: str | None) -> str:
        text = _dumps(value, None if indent is None else self._step)
        text = text.replace("\n", f"{self.newline}{indent}")
        text = self._spelled_out.get(id(value), text) if isinstance(value, dict) else text
        return f"{_dumps(key[0], None)}: {text}" if key else text

    def fill(self, braces: Braces, members: list[NewMember]) -> None:
        if skip(_SPACE, self.text, braces.open + 1) == braces.close:
            outer = indent_at(self.text, braces.open)
            inner = outer + self._step
            text = f"{self.newline}{inner}{self.lines(members, inner)}{self.newline}{outer}"
            self.splices.append(Splice(braces.close, braces.close, text))
        elif starts_line(self.text, braces.close):
            self.fill_lines(braces, members, self._step)
        else:
            self.splices.append(Splice(braces.close, braces.close, self.one_line(members)))

    def unfill(self, braces: Braces) -> None:
        text, first, last = self.text, braces.members[0], braces.members[-1]
        only_members = (
            skip(_SPACE, text, braces.open + 1) == first.start
            and skip(_SPACE, text, last.end) == braces.close
        )
        if only_members and starts_line(text, first.start) and starts_line(text, braces.close):
            start = before_blanks(text, first.start) - 1
            self.splices.append(Splice(start - (text[start - 1] == "\r"), start + 1))
            self.splices.append(Splice(last.end, braces.close))
