"""Edits inside YAML's `{...}` and `[...]`, with the editor that JSON uses."""

import re
from typing import Any

from mcpctl.formats import braces
from mcpctl.formats.changes import NewMember
from mcpctl.formats.text import Splice, starts_line
from mcpctl.formats.values import KeyPath
from mcpctl.formats.yaml import render
from mcpctl.formats.yaml.nodes import Form, Node
from mcpctl.formats.yaml.sharing import Sharing


class FlowEditor(braces.BraceEditor):
    rest_of_line = re.compile(r"[ \t,]*(?:#[^\r\n]*)?(?=\r?\n)")

    def __init__(self, text: str, sharing: Sharing, *, like_json: bool) -> None:
        super().__init__(text)
        self._sharing, self._like_json = sharing, like_json
        self._nodes: dict[int, Node] = {}  # By their start, as far as the edit has come.

    def edit_node(self, node: Node, new: Any) -> None:
        self._sharing.note_change(node)
        if node.form is Form.FLOW and type(node.value) is type(new):
            self._nodes[node.start] = node
            super().edit(node.start, node.end, *self._sharing.as_written(node, new))
        else:
            self.splices.append(
                Splice(node.start, node.end, self._missing_head(node) + self.render((), new, None))
            )

    def edit(self, start: int, end: int, old: Any, new: Any) -> None:
        self.edit_node(self._nodes[start], new)

    def scan(self, position: int) -> braces.Braces:
        node = self._nodes[position]
        self._nodes.update((member.node.start, member.node) for member in node.members)
        members = [
            braces.Member(
                () if each.key is None else (each.key,),
                each.start,
                each.node.start,
                each.node.end,
                each.comma,
            )
            for each in node.members
        ]
        return braces.Braces(node.content_start, node.end - 1, members)

    def render(self, key: KeyPath, value: Any, indent: str | None) -> str:
        return render.flow_member(key, value, like_json=self._like_json)

    def fill(self, empty: braces.Braces, members: list[NewMember]) -> None:
        if starts_line(self.text, empty.close):
            self.fill_lines(empty, members, "  ")
        else:
            self.splices.append(Splice(empty.close, empty.close, self.one_line(members)))

    def unfill(self, emptied: braces.Braces) -> None:
        """`fill` adds no whitespace but the members' own lines."""

    def _missing_head(self, node: Node) -> str:
        """A key without a value may lack its colon too."""
        if node.start < node.end or self.text.endswith(": ", 0, node.start):
            return ""
        return " " if self.text.endswith(":", 0, node.start) else ": "
