"""Turns one YAML text into another, changing only the bytes of what differs."""

from mcpctl.formats.revision import Revision
from mcpctl.formats.syntax import Layout, Malformed
from mcpctl.formats.text import Splice, newline_of
from mcpctl.formats.values import Table, same
from mcpctl.formats.yaml.block import BlockEditor
from mcpctl.formats.yaml.read import read
from mcpctl.formats.yaml.sharing import Sharing


def revise(revision: Revision, new: Table, layout: Layout) -> None:
    original = revision.text
    tree = read(original)
    if same(tree.root.value, new):
        return
    open_end = len(original) if original and not original.endswith("\n") else None
    if open_end:
        revision.apply([Splice(open_end, open_end, newline_of(original))])

    sharing = Sharing(original, layout.entry_depth)
    splices = BlockEditor(revision.text, tree.root, sharing, layout.entry_depth, open_end).splices(new)
    sharing.check(tree.aliases, splices)
    revision.apply(splices)

    if open_end:
        unterminated = revision.text.removesuffix("\n").removesuffix("\r")
        if _holds(unterminated, new):  # The newline may be part of a block scalar that is now the last value.
            revision.cut_off(len(unterminated))


def _holds(text: str, data: Table) -> bool:
    try:
        return same(read(text).root.value, data)
    except Malformed:
        return False
