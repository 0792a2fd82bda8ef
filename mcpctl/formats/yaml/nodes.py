"""The values of a YAML text, with where and how each is written."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from mcpctl.formats.values import Table

MERGE_KEY = "<<"


class Form(Enum):
    BLOCK = auto()  # A map or list with a line for each member.
    FLOW = auto()  # A map or list in brackets.
    BARE = auto()  # An empty table that is written as nothing: the document, or the value of a top-level key.
    BLOCK_SCALAR = auto()  # `|` or `>`, which takes in the indented lines below it.
    KEEPING_SCALAR = auto()  # `|+` or `>+`, which takes in blank lines too.
    ALIAS = auto()
    INLINE = auto()  # Any other scalar, or a pair without braces in a flow list.


@dataclass(slots=True, eq=False)
class Node:
    form: Form
    value: Any
    depth: int
    start: int  # Of its anchor or tag, if it has one.
    content_start: int  # In a map or list, its bracket or its first member.
    end: int  # Before the newline.
    size: int = 1  # Roughly in characters, with every alias written out.
    members: list["Member"] = field(default_factory=list)
    inherited: Table | None = None  # What its merge key brings in.

    @property
    def last_leaf(self) -> "Node":
        return self.members[-1].node.last_leaf if self.form is Form.BLOCK else self


@dataclass(slots=True)
class Member:
    key: str | None  # None in a list.
    start: int
    head_end: int  # After the colon or dash.
    node: Node
    comma: int | None = None


@dataclass(slots=True)
class Tree:
    root: Node
    aliases: list[tuple[int, Node]]  # Where each stands, and what it repeats.
    hashes_in_scalars: int  # Every other `#` is part of a comment.
