"""Turns one TOML text into another, changing only the bytes of what differs."""

import re
from collections import defaultdict
from typing import Any

from mcpctl.formats.revision import Revision
from mcpctl.formats.syntax import Layout
from mcpctl.formats.text import Splice, newline_of, with_newlines
from mcpctl.formats.toml import tables
from mcpctl.formats.toml.keys import KeyEditor
from mcpctl.formats.toml.members import MemberEditor, changes_members
from mcpctl.formats.toml.renames import renames_between, renaming
from mcpctl.formats.toml.scan import Section, scan
from mcpctl.formats.values import MISSING, KeyPath, Table, differences, lookup, same, with_value


def revise(revision: Revision, old: Table, new: Table, layout: Layout) -> None:
    if renames := renames_between(old, new, layout):
        revision.apply(renaming(revision.text, renames, layout.entry_depth))
    for path, name in renames.items():
        old = with_value(with_value(old, (*path[:-1], name), lookup(old, path)), path, MISSING)
    for path in layout.texts:  # An entry that brings its own text takes the place of the one that is there.
        if lookup(old, path) is not MISSING and not same(lookup(old, path), lookup(new, path)):
            without_it = with_value(old, path, MISSING)
            _revise(revision, old, without_it, layout)
            old = without_it
    _revise(revision, old, new, layout)


def _revise(revision: Revision, old: Table, new: Table, layout: Layout) -> None:
    text = revision.text
    newline, depth = newline_of(text), layout.entry_depth
    unterminated = bool(text) and not text.endswith("\n")
    if unterminated:
        revision.apply([Splice(len(text), len(text), newline)])
        text = revision.text

    sections = scan(text)
    pairs = {pair.path: pair for section in sections for pair in section.pairs}
    members = MemberEditor(text)
    removed: set[KeyPath] = set()
    replaced: list[tuple[KeyPath, Any, Any]] = []
    added: dict[KeyPath, Table] = defaultdict(dict)  # By the table that gets them.
    for path, before, after in differences(old, new, pairs):
        if before is MISSING:
            added[path[:-1]][path[-1]] = after
        elif after is MISSING:
            removed.add(path)
        elif changes_members(before, after):
            members.edit(pairs[path].value_start, pairs[path].value_end, before, after)
        else:
            replaced.append((path, before, after))

    # First what tomlkit would get wrong. What is new finds its place in the text that is left.
    splices = [*members.splices, *(tables.removals(text, sections, removed, depth) if removed else ())]
    revision.apply(splices)
    text = revision.text

    removed_keys = [path for path in removed if len(path) > depth]
    if changed := [*removed_keys, *added, *(path for path, _, _ in replaced)]:
        sections = scan(text) if splices else sections
        keys = KeyEditor(text, _around(changed, sections, depth), depth, newline)
        for path in removed_keys:
            keys.remove(path)
        for replacement in replaced:
            keys.replace(*replacement)
        placed = _add(added, keys, tables.Placer(text, sections, layout)) if added else []
        placed = [splice._replace(text=with_newlines(splice.text, newline)) for splice in placed]
        revision.apply([*keys.splices(), *placed])
    if unterminated and (last_newline := re.search(r"\r?\n\Z", revision.text)):
        revision.cut_off(last_newline.start())


def _around(paths: list[KeyPath], sections: list[Section], depth: int) -> list[Section]:
    """Without those of other entries, which a large file is full of."""
    entries = {path[:depth] for path in paths}
    return [section for section in sections if len(section.path) < depth or section.path[:depth] in entries]


def _add(added: dict[KeyPath, Table], keys: KeyEditor, placer: tables.Placer) -> list[Splice]:
    """Gives `keys` what goes into a table that is written out, and returns the new sections for the rest."""
    # A table whose sections were all just removed is gone from the text, so its parent gets it anew.
    for length in range(max(map(len, added)), 0, -1):
        for parent in [path for path in added if len(path) == length]:
            if not (keys.spells_out(parent) or placer.has_sections(parent)):
                added[parent[:-1]][parent[-1]] = added.pop(parent)
    above, beside = [], []
    for parent, children in added.items():
        with_header = {key: value for key, value in children.items() if placer.gets_header(parent, value)}
        plain = {key: value for key, value in children.items() if key not in with_header}
        if keys.spells_out(parent):
            for key, value in plain.items():
                keys.add((*parent, key), value)
        elif plain:
            above.append(placer.above_its_sections(parent, plain))
        if with_header:
            beside.append(placer.beside_their_siblings(parent, with_header))
    return above + beside
