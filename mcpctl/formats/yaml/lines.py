"""Which lines belong to a member of a block map or list, and how the file indents them."""

import re
from collections.abc import Iterator

from mcpctl.formats.text import line_end, line_start, skip
from mcpctl.formats.yaml.nodes import Form, Node
from mcpctl.formats.yaml.render import Indents

_COMMENTED_CODE = re.compile(r"""[\s#]*(?:[\w."'-]+:(?:\s|$)|- )""")
_BLANK_LINES = re.compile(r"(?:[ \t]*\r?\n)*")


def column_of(text: str, position: int) -> int:
    return position - line_start(text, position)


def _comment_column(line: str) -> int:
    """-1 for a line that is no comment."""
    return line.index("#") if line.lstrip(" \t").startswith("#") else -1


def after_blank_lines(text: str, position: int) -> int:
    return skip(_BLANK_LINES, text, position)


def lines_end(text: str, value_end: int, column: int) -> int:
    """After a value's last line and the comments below it that stand further in than `column`."""
    end = line_end(text, value_end)
    while True:
        start = after_blank_lines(text, end)
        if _comment_column(text[start : line_end(text, start)]) <= column:
            return end
        end = line_end(text, start)


def comment_start(text: str, member_start: int) -> int:
    """Where the comment directly above a member and flush with it starts. Commented-out YAML is none."""
    column, position = column_of(text, member_start), line_start(text, member_start)
    while position:
        above = line_start(text, position - 1)
        line = text[above:position]
        if _comment_column(line) != column or _COMMENTED_CODE.match(line):
            break
        position = above
    return position


def indents_in(text: str, nearest_first: list[Node]) -> Indents:
    def first(kind: type, default: int) -> int:
        return next((step for node in nearest_first for step in _steps(text, node, kind)), default)

    return Indents(map=first(dict, 2), list=first(list, 0))


def _steps(text: str, node: Node, kind: type) -> Iterator[int]:
    for member in node.members:
        if member.node.form is Form.BLOCK:
            if member.key is not None and isinstance(member.node.value, kind):
                yield column_of(text, member.node.content_start) - column_of(text, member.start)
            yield from _steps(text, member.node, kind)
