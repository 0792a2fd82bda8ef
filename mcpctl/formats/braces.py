"""Edits inside `{...}` and `[...]`, which JSON, TOML's inline values and YAML's flow style have in common.

Adding a member and removing it again gives back the same text, so each way to add has its inverse here.
"""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from mcpctl.formats.changes import NewMember, list_changes
from mcpctl.formats.text import (
    Splice,
    before_blanks,
    indent_at,
    line_end,
    line_start,
    newline_of,
    skip,
    starts_line,
)
from mcpctl.formats.values import MISSING, KeyPath, Table, differences, lookup

_PLAIN_GAP = re.compile(r"\s*,[ \t]*")


@dataclass(slots=True)
class Member:
    key: KeyPath  # Empty in an array; longer than one for TOML's dotted keys.
    start: int
    value_start: int
    end: int
    comma: int | None


@dataclass(slots=True)
class Braces:
    open: int
    close: int
    members: list[Member]


class BraceEditor(ABC):
    """Collects the splices that turn one value into another. A syntax supplies its tokens and rendering."""

    rest_of_line: re.Pattern[str]  # A comma and comments, up to a newline.

    def __init__(self, text: str) -> None:
        self.text = text
        self.newline = newline_of(text)
        self.splices: list[Splice] = []

    @abstractmethod
    def scan(self, position: int) -> Braces: ...

    @abstractmethod
    def render(self, key: KeyPath, value: Any, indent: str | None) -> str:
        """A member, or a bare value for an empty key. Without `indent` it stays on one line."""

    @abstractmethod
    def fill(self, braces: Braces, members: list[NewMember]) -> None:
        """Put the first members into empty braces."""

    @abstractmethod
    def unfill(self, braces: Braces) -> None:
        """Take back the whitespace that `fill` adds, now that the last member goes."""

    def edit(self, start: int, end: int, old: Any, new: Any) -> None:
        if isinstance(old, dict) and isinstance(new, dict):
            self._edit_table(self.scan(start), old, new)
        elif isinstance(old, list) and isinstance(new, list):
            self._edit_array(self.scan(start), old, new)
        else:
            self.splices.append(Splice(start, end, self.render((), new, None)))

    def fill_lines(self, braces: Braces, members: list[NewMember], step: str) -> None:
        """Put members on lines of their own, above a closing brace that starts its line."""
        indent = indent_at(self.text, braces.close) + step
        position = line_start(self.text, braces.close)
        self._insert(position, indent + self.lines(members, indent) + self.newline)

    def lines(self, members: list[NewMember], indent: str) -> str:
        return f",{self.newline}{indent}".join(self.render(*member, indent) for member in members)

    def one_line(self, members: list[NewMember]) -> str:
        return ", ".join(self.render(*member, None) for member in members)

    def _insert(self, position: int, text: str) -> None:
        self.splices.append(Splice(position, position, text))

    def _edit_table(self, braces: Braces, old: Table, new: Table) -> None:
        by_key = {member.key: member for member in braces.members}  # Of duplicates the last one counts.
        added: list[NewMember] = []
        gone = set()
        for path, before, after in differences(old, new, by_key):
            if before is MISSING:
                added.append((path, after))
            elif after is MISSING:
                gone.add(path)
            else:
                self.edit(by_key[path].value_start, by_key[path].end, before, after)
        removed = {
            index
            for index, member in enumerate(braces.members)
            if lookup(new, member.key) is MISSING
            or any(member.key[: length + 1] in gone for length in range(len(member.key)))
        }
        self._rearrange(braces, removed, {len(braces.members): added})

    def _edit_array(self, braces: Braces, old: list[Any], new: list[Any]) -> None:
        changes = list_changes(old, new)
        for index, value in changes.replaced.items():
            self.edit(braces.members[index].start, braces.members[index].end, old[index], value)
        self._rearrange(braces, changes.removed, changes.added)

    def _rearrange(self, braces: Braces, removed: set[int], added: dict[int, list[NewMember]]) -> None:
        """`added` maps an index to the members that go before it."""
        members = braces.members
        added = defaultdict(list, added)
        appended = added.pop(len(members), [])
        if not members:
            if appended:
                self.fill(braces, appended)
            return
        if len(removed) == len(members) and appended:
            removed = removed - {len(members) - 1}
            self._replace(members[-1], appended.pop(0))
        last_kept = max(set(range(len(members))) - removed, default=-1)
        for index in range(last_kept + 1):
            if added[index]:
                self._insert_before(members[index], added[index])
            if index in removed:
                self._remove(members[index], spaces_after=True)
        if last_kept < 0:
            for member in members:
                self._remove(member, spaces_after=member is not members[-1])
            self.unfill(braces)
        else:
            self._edit_tail(members[last_kept], members[last_kept + 1 :], appended)

    def _edit_tail(self, kept: Member, dropped: list[Member], appended: list[NewMember]) -> None:
        trailing_comma = (dropped or [kept])[-1].comma is not None
        needs_comma = trailing_comma
        if appended and self._has_own_lines(kept):
            indent = indent_at(self.text, kept.start)
            if kept.comma is None:
                self._insert(kept.end, ",")
            text = indent + self.lines(appended, indent) + "," * trailing_comma + self.newline
            self._insert(line_end(self.text, kept.end), text)
            needs_comma = True
        elif appended:
            self._insert(kept.end, ", " + self.one_line(appended))
        if dropped and _PLAIN_GAP.fullmatch(self.text, kept.end, dropped[0].start):
            self.splices.append(Splice(kept.end, dropped[-1].end))
            return
        for member in dropped:
            self._remove(member, spaces_after=False)
        if kept.comma is not None and not needs_comma:
            self.splices.append(Splice(kept.comma, kept.comma + 1))

    def _has_own_lines(self, member: Member) -> bool:
        rest = self.rest_of_line.match(self.text, member.end)
        comma_is_near = rest is not None and (member.comma is None or member.comma < rest.end())
        return comma_is_near and starts_line(self.text, member.start)

    def _replace(self, member: Member, new: NewMember) -> None:
        indent = indent_at(self.text, member.start) if self._has_own_lines(member) else None
        self.splices.append(Splice(member.start, member.end, self.render(*new, indent)))

    def _insert_before(self, member: Member, new: list[NewMember]) -> None:
        if self._has_own_lines(member):
            indent = indent_at(self.text, member.start)
            text = f"{indent}{self.lines(new, indent)},{self.newline}"
            self._insert(line_start(self.text, member.start), text)
        else:
            self._insert(member.start, self.one_line(new) + ", ")

    def _remove(self, member: Member, *, spaces_after: bool) -> None:
        text = self.text
        if self._has_own_lines(member):
            self.splices.append(Splice(before_blanks(text, member.start), line_end(text, member.end)))
            return
        self.splices.append(Splice(member.start, member.end))
        if member.comma is not None:
            space = spaces_after and text[member.comma + 1] == " "
            self.splices.append(Splice(member.comma, member.comma + 1 + space))


class ScanningBraceEditor(BraceEditor):
    """For a syntax whose parser tells no positions."""

    gap: re.Pattern[str]  # Blanks and comments.

    @abstractmethod
    def scan_key(self, position: int) -> tuple[KeyPath, int]:
        """A member's key, and where its value starts."""

    @abstractmethod
    def value_end(self, position: int) -> int: ...

    def scan(self, position: int) -> Braces:
        text, opening, members = self.text, position, []
        position = skip(self.gap, text, position + 1)
        while text[position] not in "]}":
            start = position
            key, value_start = self.scan_key(start) if text[opening] == "{" else ((), start)
            end = self.value_end(value_start)
            position = skip(self.gap, text, end)
            comma = position if text[position] == "," else None
            if comma is not None:
                position = skip(self.gap, text, comma + 1)
            members.append(Member(key, start, value_start, end, comma))
        return Braces(opening, position, members)
