"""Edits YAML's indented maps and lists, a member's lines at a time.

Adding a member and removing it again gives back the same text, so no new member is put next to a comment
that would go with it.
"""

from typing import Any

from mcpctl.formats.changes import Changes, NewMember, list_changes, table_changes
from mcpctl.formats.syntax import Layout
from mcpctl.formats.text import Splice, line_start, newline_of, starts_line
from mcpctl.formats.values import Table, lookup
from mcpctl.formats.yaml import lines, render
from mcpctl.formats.yaml.flow import FlowEditor
from mcpctl.formats.yaml.nodes import Form, Member, Node
from mcpctl.formats.yaml.sharing import Sharing


class BlockEditor:
    """The text must end in a newline. `open_end` is where the file ends without one, if it does."""

    def __init__(self, text: str, root: Node, sharing: Sharing, layout: Layout, open_end: int | None) -> None:
        self._text, self._root, self._sharing = text, root, sharing
        self._layout, self._open_end = layout, open_end
        self._texts: dict[int, str] = {}  # Of new entries that bring comments along, by their values' ids.
        self._newline = newline_of(text)
        self._flow = FlowEditor(text, sharing, like_json=root.form is Form.FLOW)
        self._splices: list[Splice] = []

    def splices(self, new: Table) -> list[Splice]:
        root = self._root
        self._texts = {id(lookup(new, path)): text for path, text in self._layout.texts.items()}
        if root.form is Form.BARE:
            position = len(self._text) if root.end == self._open_end else root.end
            self._insert(position, render.members_of(new), 0, root)
        else:
            self._edit(Member(None, root.start, root.start, root), new)
        return [*self._flow.splices, *self._splices]

    def _edit(self, holder: Member, new: Any) -> None:
        node = holder.node
        self._sharing.note_change(node)
        if type(node.value) is not type(new):
            self._replace(holder, new)
        elif node.form is Form.FLOW:
            self._flow.edit_node(node, new)
        elif node.form is Form.BARE:
            column = (
                lines.column_of(self._text, holder.start) + lines.indents_in(self._text, [self._root]).map
            )
            self._insert(lines.lines_end(self._text, node.end, column), render.members_of(new), column, node)
        elif node.form is Form.BLOCK and (changes := self._changes_by_line(node, new)):
            for index, value in changes.replaced.items():
                self._edit(node.members[index], value)
            self._remove(node, changes.removed)
            for index, members in changes.added.items():
                self._add(node, index, members)
        else:
            self._replace(holder, new)

    def _changes_by_line(self, node: Node, new: Any) -> Changes | None:
        """None if whole lines cannot make them."""
        is_map, count = isinstance(new, dict), len(node.members)
        if not new and not (is_map and node.depth <= 1):  # Further in, nothing would mean null.
            return None
        changes = (
            table_changes(*self._sharing.as_written(node, new)) if is_map else list_changes(node.value, new)
        )
        if count in changes.added and self._takes_in_a_newline(node):
            if not is_map:
                return None
            changes.added = {count - 1: changes.added[count]}
        shares_first_line = not starts_line(self._text, node.content_start)
        return None if shares_first_line and (0 in changes.removed or 0 in changes.added) else changes

    def _takes_in_a_newline(self, node: Node) -> bool:
        """Whether a line after the node would change it."""
        return node.end == self._open_end and node.last_leaf.form in (Form.BLOCK_SCALAR, Form.KEEPING_SCALAR)

    def _replace(self, holder: Member, new: Any) -> None:
        node, written = holder.node, render.inline(new)
        is_block = node.form is Form.BLOCK
        if is_block and starts_line(self._text, node.start) and node.start == node.content_start:
            self._splices.append(Splice(holder.head_end, holder.head_end, f" {written}"))
            self._remove(node, set(range(len(node.members))))
        elif is_block or node.start == node.end:
            self._splices.append(Splice(holder.head_end, node.end, f" {written}"))
        else:
            self._splices.append(Splice(node.start, node.end, written))

    def _add(self, node: Node, index: int, members: list[NewMember]) -> None:
        column = lines.column_of(self._text, node.content_start)
        if index:
            position = lines.lines_end(self._text, node.members[index - 1].node.end, column)
        else:
            position = lines.comment_start(self._text, node.content_start)
        self._insert(position, members, column, node)

    def _insert(self, position: int, members: list[NewMember], column: int, parent: Node) -> None:
        rendered = render.block_lines(
            members, lines.indents_in(self._text, [parent, self._root]), self._texts
        )
        text = "".join(" " * column + line + self._newline for line in rendered)
        self._splices.append(Splice(position, position, text))

    def _remove(self, node: Node, removed: set[int]) -> None:
        """A whole entry takes the comment above it too, and what stood between two gaps takes one along."""
        text, column = self._text, lines.column_of(self._text, node.content_start)
        holds_entries = node.depth + 1 == self._layout.entry_depth and isinstance(node.value, dict)
        floor, keeps_blank_lines = 0, False
        for index, member in enumerate(node.members):
            if index in removed:
                start = (
                    lines.comment_start(text, member.start)
                    if holds_entries
                    else line_start(text, member.start)
                )
                end = lines.lines_end(text, member.node.end, column)
                above = line_start(text, max(start - 1, 0))
                follows_gap = above > floor and not text[above:start].strip()
                if follows_gap or keeps_blank_lines:
                    end = lines.after_blank_lines(text, end)
                self._splices.append(Splice(start, end))
            else:
                keeps_blank_lines = member.node.last_leaf.form is Form.KEEPING_SCALAR
            floor = member.node.end
