"""Builds the nodes of a text from libyaml's events.

PyYAML's own composer recurses in C, where deep nesting crashes, and forgets where an alias stands.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from mcpctl.formats.syntax import Malformed
from mcpctl.formats.text import line_end, line_start, skip
from mcpctl.formats.values import Table
from mcpctl.formats.yaml.nodes import MERGE_KEY, Form, Member, Node, Tree
from mcpctl.formats.yaml.scalars import resolve

MAX_REPEATED_SIZE = 1_000_000

# What YAML forbids, and what libyaml takes for a line break or skips while an editor does not.
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]|\r(?!\n)|\A\ufeff")
_FALSE_SPACE = re.compile(r"(?:^|(?<=[ :-]))\xa0", re.MULTILINE)
_GAP = re.compile(r"(?:[ \t\r\n]+|#[^\n]*)*")
_ANCHOR_AND_TAG = re.compile(rf"(?:[&!]\S*{_GAP.pattern})*")
_KEEPING_HEADER = re.compile(r"[|>][0-9]?\+")
_TEXT_TAGS = {"!", "tag:yaml.org,2002:str"}
_RESOLVED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float")}


def read(text: str) -> Tree:
    """Raises Malformed."""
    if forbidden := _FORBIDDEN.search(text):
        raise Malformed.at("a control character", text, forbidden.start())
    try:
        return _Reader(text).tree()
    except yaml.MarkedYAMLError as error:  # libyaml's messages are fixed, and never quote the text.
        position = error.problem_mark.index if error.problem_mark else 0
        line_above = line_start(text, max(line_start(text, position) - 1, 0))
        if false_space := _FALSE_SPACE.search(text, line_above, line_end(text, position)):
            position = false_space.start()  # It counts as a letter, so libyaml stumbles only further on.
        raise Malformed.at(str(error.problem), text, position) from None


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._events: Iterator[Any] = yaml.parse(text, yaml.CBaseLoader)
        self._anchored: dict[str, Node | None] = {}  # None until the node ends.
        self._aliases: list[tuple[int, Node]] = []
        self._repeated_size = self._hashes_in_scalars = 0

    def tree(self) -> Tree:
        root, end = None, len(self._text)
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                if root:
                    raise self._malformed("a second document starts here", _start(event))
                root = self._node(next(self._events), 0, 0, may_be_bare=True)
            elif isinstance(event, yaml.DocumentEndEvent) and event.explicit:
                end = _start(event)
        if root is None or root.form is Form.BARE:
            root = Node(Form.BARE, {}, 0, end, end, end)
        return Tree(root, self._aliases, self._hashes_in_scalars)

    def _malformed(self, problem: str, position: int) -> Malformed:
        return Malformed.at(problem, self._text, position)

    def _node(self, event: Any, depth: int, head_end: int, *, may_be_bare: bool = False) -> Node:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        if event.anchor:
            self._anchored[event.anchor] = None
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(event, depth, head_end)
            if may_be_bare and not (event.value or event.style or event.tag in _TEXT_TAGS):
                node.form, node.value = Form.BARE, {}
        else:
            node = self._collection(event, depth)
        if event.anchor and self._anchored[event.anchor] is None:  # A node inside it may have taken the name.
            self._anchored[event.anchor] = node
        return node

    def _alias(self, event: Any, depth: int) -> Node:
        start = _start(event)
        if event.anchor not in self._anchored:
            raise self._malformed("an alias has no anchor above it", start)
        repeated = self._anchored[event.anchor]
        if repeated is None:
            raise self._malformed("an alias is inside the value that it repeats", start)
        self._repeated_size += repeated.size
        if self._repeated_size > MAX_REPEATED_SIZE:
            raise self._malformed(f"aliases repeat more than {MAX_REPEATED_SIZE:,} characters", start)
        self._aliases.append((start, repeated))
        return Node(Form.ALIAS, repeated.value, depth, start, start, _end(event), repeated.size)

    def _scalar(self, event: Any, depth: int, head_end: int) -> Node:
        text, start, end = self._text, _start(event), _end(event)
        if start == end:
            return Node(Form.INLINE, None, depth, head_end, head_end, head_end)
        is_text = event.tag in _TEXT_TAGS or (event.style and event.tag not in _RESOLVED_TAGS)
        value = event.value if is_text else resolve(event.value)
        form, body_start = Form.INLINE, start
        if event.style in ("|", ">"):
            header = skip(_ANCHOR_AND_TAG, text, start)
            body_start, written = line_end(text, header), text[start:end]
            if _KEEPING_HEADER.match(text, header):
                form, end = Form.KEEPING_SCALAR, start + len(written.removesuffix("\n").removesuffix("\r"))
            else:
                form, end = Form.BLOCK_SCALAR, start + len(written.rstrip("\r\n"))
        self._hashes_in_scalars += text.count("#", body_start, end)
        return Node(form, value, depth, start, start, end, 1 + len(event.value))

    def _collection(self, opening: Any, depth: int) -> Node:
        text, is_map = self._text, isinstance(opening, yaml.MappingStartEvent)
        start, position = _start(opening), _end(opening)
        if not opening.flow_style:
            form = Form.BLOCK
            # For a list that is not indented below its key, the event takes in the first dash.
            content_start = position = position - (not is_map and not text.startswith("-", position))
        elif text[position - 1] == ("{" if is_map else "["):
            form, content_start = Form.FLOW, position - 1
        else:
            form, content_start = Form.INLINE, start
        node = Node(form, None, depth, start, content_start, position)
        position, merge = skip(_GAP, text, position), None
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            if is_map:
                member = self._pair(event, node, position)
                merge = member if member.key == MERGE_KEY and event.implicit[0] else merge
            else:
                head_end = position + (form is Form.BLOCK)
                member = Member(None, position, head_end, self._node(event, depth + 1, head_end))
            node.members.append(member)
            node.size += member.node.size + len(member.key or "")
            position = skip(_GAP, text, member.node.end)
            if text.startswith(",", position):
                member.comma, position = position, skip(_GAP, text, position + 1)
        node.end = _end(event) if form is Form.FLOW else node.members[-1].node.end
        node.inherited = self._inherited(merge) if merge else None
        node.value = self._table(node, merge) if is_map else [member.node.value for member in node.members]
        return node

    def _pair(self, key: Any, parent: Node, start: int) -> Member:
        """A key counts as the text that it is written with, so `1` and `true` are names too."""
        if not isinstance(key, yaml.ScalarEvent) or not (key.value or key.style):
            raise self._malformed("a key must be text", _start(key))
        text, depth = self._text, parent.depth + 1
        key_end = self._node(key, depth, start).end
        colon = skip(_GAP, text, key_end)
        head_end = colon + 1 if text.startswith(":", colon) else key_end
        if parent.form is not Form.BLOCK and head_end > key_end:
            head_end += text.startswith(" ", head_end)  # libyaml refuses a comma right after a colon.
        is_top_level = parent.form is Form.BLOCK and depth == 1
        value = self._node(next(self._events), depth, head_end, may_be_bare=is_top_level)
        return Member(key.value, start, head_end, value)

    def _inherited(self, merge: Member) -> Table:
        sources = merge.node.value if isinstance(merge.node.value, list) else [merge.node.value]
        if not all(isinstance(source, dict) for source in sources):
            raise self._malformed(f"'{MERGE_KEY}' needs a map or a list of maps", merge.start)
        return {key: value for source in reversed(sources) for key, value in source.items()}

    def _table(self, node: Node, merge: Member | None) -> Table:
        own: dict[Any, Any] = {}
        for member in node.members:
            if member.key in own:
                raise self._malformed("a key appears twice", member.start)
            own[member.key] = member.node.value
        if merge:
            del own[MERGE_KEY]
        return (node.inherited or {}) | own


def _start(event: Any) -> int:
    return int(event.start_mark.index)


def _end(event: Any) -> int:
    return int(event.end_mark.index)
