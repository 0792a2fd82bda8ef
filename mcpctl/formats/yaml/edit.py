"""Turns one YAML text into another, changing only the bytes of what differs."""

from collections.abc import Iterator
from textwrap import dedent

from mcpctl.formats.revision import Revision
from mcpctl.formats.syntax import Layout, Malformed
from mcpctl.formats.text import Splice, newline_of
from mcpctl.formats.values import MISSING, KeyPath, Table, lookup, same
from mcpctl.formats.yaml import lines, render
from mcpctl.formats.yaml.block import BlockEditor
from mcpctl.formats.yaml.nodes import Form, Node
from mcpctl.formats.yaml.read import read
from mcpctl.formats.yaml.sharing import Sharing


def revise(revision: Revision, new: Table, layout: Layout) -> None:
    tree = read(revision.text)
    old = tree.root.value
    renames = {
        path: name for path, name in layout.renames.items() if lookup(old, (*path[:-1], name)) is MISSING
    }
    if splices := list(_renaming(revision.text, tree.root, renames, ())):
        revision.apply(splices)
        tree = read(revision.text)
    original = revision.text
    if same(tree.root.value, new):
        return
    open_end = len(original) if original and not original.endswith("\n") else None
    if open_end:
        revision.apply([Splice(open_end, open_end, newline_of(original))])

    sharing = Sharing(original, layout.entry_depth)
    splices = BlockEditor(revision.text, tree.root, sharing, layout, open_end).splices(new)
    sharing.check(tree.aliases, splices)
    revision.apply(splices)

    if open_end:
        unterminated = revision.text.removesuffix("\n").removesuffix("\r")
        if _holds(unterminated, new):  # The newline may be part of a block scalar that is now the last value.
            revision.cut_off(len(unterminated))


def entry_texts(cut_out: str, parent: KeyPath, entries: Table) -> dict[str, str]:
    """Each with the comment above it, and not indented."""
    text = cut_out.replace("\r\n", "\n").removesuffix("\n") + "\n"
    try:
        node = read(text).root
    except Malformed:
        return {}
    for key in parent:  # Its table may have gone with it.
        node = next((member.node for member in node.members if member.key == key), node)
    texts, column = {}, lines.column_of(text, node.content_start)
    for member in node.members if node.form is Form.BLOCK else ():
        own = dedent(
            text[lines.comment_start(text, member.start) : lines.lines_end(text, member.node.end, column)]
        )
        if member.key in entries and _holds(own, {member.key: entries[member.key]}):
            texts[member.key] = own
    return texts


def _renaming(text: str, node: Node, renames: dict[KeyPath, str], above: KeyPath) -> Iterator[Splice]:
    """Plain keys of block maps that no alias repeats. Any other entry is removed and added."""
    if not renames or node.form is not Form.BLOCK or node.start != node.content_start:
        return
    for member in node.members:
        path = (*above, str(member.key))
        if path in renames and text[member.start : member.head_end] == f"{member.key}:":
            yield Splice(member.start, member.head_end, f"{render.inline(renames[path])}:")
        elif any(each[: len(path)] == path for each in renames):
            yield from _renaming(text, member.node, renames, path)


def _holds(text: str, data: Table) -> bool:
    try:
        return same(read(text).root.value, data)
    except Malformed:
        return False
