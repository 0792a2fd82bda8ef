"""Gives an entry another name where it stands, so that its place, its layout and its comments stay.

tomlkit has no way to do that.
"""

from collections.abc import Iterator

from mcpctl.formats.syntax import Layout
from mcpctl.formats.text import Splice
from mcpctl.formats.toml import render
from mcpctl.formats.toml.members import MemberEditor
from mcpctl.formats.toml.scan import key_part, scan
from mcpctl.formats.values import MISSING, KeyPath, Table, differences, digest


def renames_between(old: Table, new: Table, layout: Layout) -> dict[KeyPath, str]:
    """An entry that goes while its very content comes under another name has been renamed."""
    entries = [each for each in differences(old, new, ()) if len(each[0]) == layout.entry_depth]
    gone = {(path[:-1], digest(before)): path for path, before, after in entries if after is MISSING}
    renames = {}
    for path, before, after in entries if gone else ():
        is_new = before is MISSING and path not in layout.texts
        if is_new and (earlier := gone.pop((path[:-1], digest(after)), None)):
            renames[earlier] = path[-1]
    return renames


def renaming(text: str, renames: dict[KeyPath, str], depth: int) -> Iterator[Splice]:
    def in_key(above: KeyPath, path: KeyPath, start: int, value_start: int | None) -> Iterator[Splice]:
        if len(above) < depth and path[:depth] in renames:
            yield Splice(*key_part(text, start, depth - len(above) - 1), render.key((renames[path[:depth]],)))
        elif len(path) < depth and value_start and text[value_start] == "{":
            for member in MemberEditor(text).scan(value_start).members:
                yield from in_key(path, path + member.key, member.start, member.value_start)

    for section in scan(text):
        yield from in_key((), section.path, section.start, None)
        for pair in section.pairs:
            yield from in_key(section.path, pair.path, pair.start, pair.value_start)
