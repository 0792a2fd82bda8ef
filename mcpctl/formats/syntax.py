"""What mcpctl needs of a file's syntax."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from mcpctl.formats.revision import Revision
from mcpctl.formats.text import line_number, line_start
from mcpctl.formats.values import KeyPath, Table


class Malformed(Exception):
    """A text that does not parse."""

    def __init__(self, problem: str, line: int, column: int, rest: str) -> None:
        super().__init__(problem)
        self.problem, self.line, self.column = problem, line, column
        self.rest = rest  # The text from there on. It may hold secrets, so it is no part of the message.

    @classmethod
    def at(cls, problem: str, text: str, position: int) -> "Malformed":
        column = position - line_start(text, position) + 1
        return cls(problem, line_number(text, position), column, text[position:])


@dataclass(frozen=True, eq=False, repr=False)
class Layout:
    """How to write what is new, for a syntax that leaves a choice."""

    entry_depth: int = 2  # How many keys lead to an entry.
    texts: Mapping[KeyPath, str] = field(default_factory=dict)  # Of new entries that bring comments along.
    renames: Mapping[KeyPath, str] = field(default_factory=dict)  # New names, which data alone cannot show.


class Syntax(ABC):
    name: str
    max_mebibytes: int

    @property
    def id(self) -> str:
        """Tells apart syntaxes of one name. History stores it, so it must never change."""
        return self.name

    @property
    def max_bytes(self) -> int:
        return self.max_mebibytes * 2**20

    @abstractmethod
    def parse(self, text: str) -> Any:
        """Raises Malformed."""

    @abstractmethod
    def revise(self, revision: Revision, old: Table, new: Table, layout: Layout) -> None:
        """From a text that holds `old` to one that holds `new`, changing only the bytes of what differs."""

    def edit(self, text: str, old: Table, new: Table, layout: Layout) -> str:
        revision = Revision(text)
        self.revise(revision, old, new, layout)
        return revision.text

    @abstractmethod
    def comments(self, text: str) -> list[str]: ...

    def has_comments(self, text: str) -> bool:
        return bool(self.comments(text))

    @abstractmethod
    def entry_texts(self, cut_out: str, parent: KeyPath, entries: Table) -> dict[str, str]:
        """For `Layout.texts`: those of `entries` that a piece of a file spells out whole."""

    def lacks_document(self, text: str) -> bool:
        """Whether `revise` must first put a frame, such as `{}`, into this text."""
        return False

    def end_without_document(self, text: str) -> int:
        """Where the text ends without that frame, once the frame is empty."""
        return len(text)
