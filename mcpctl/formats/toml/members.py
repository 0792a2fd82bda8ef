"""Adds and removes the members of lists and inline tables, with the editor that JSON uses.

tomlkit 0.15 gives `["-y","pkg"]` and `{ A = "1", B = "2"}`, leaves a comma after an item is added and
removed, and loses that of `{ A = "1", }`. So taking a member out would not undo adding it.
"""

import re
from typing import Any

from mcpctl.formats.braces import Braces, ScanningBraceEditor
from mcpctl.formats.changes import NewMember
from mcpctl.formats.text import Splice, starts_line
from mcpctl.formats.toml import render
from mcpctl.formats.toml.scan import GAP, scan_assignment, scan_value
from mcpctl.formats.values import KeyPath, digest, same


def changes_members(old: Any, new: Any) -> bool:
    """Whether a member comes, goes or moves anywhere inside the value."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() != new.keys() or any(changes_members(old[key], new[key]) for key in old)
    if isinstance(old, list) and isinstance(new, list):
        if len(old) != len(new):
            return True
        differing = [(was, now) for was, now in zip(old, new, strict=True) if not same(was, now)]
        known = set(map(digest, old))
        return any(digest(now) in known or changes_members(was, now) for was, now in differing)
    return isinstance(old, dict)  # Its members may be dotted keys of the table around it.


class MemberEditor(ScanningBraceEditor):
    gap = GAP
    rest_of_line = re.compile(r"[ \t,]*(?:#[^\r\n]*)?(?=\r?\n)")

    def scan_key(self, position: int) -> tuple[KeyPath, int]:
        return scan_assignment(self.text, position)

    def value_end(self, position: int) -> int:
        return scan_value(self.text, position)

    def render(self, key: KeyPath, value: Any, indent: str | None) -> str:
        return render.pair(key, value) if key else render.item(value).as_string()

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
