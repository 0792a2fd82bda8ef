"""What mcpctl needs of a file's syntax."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from mcpctl.formats.values import KeyPath, Table


class Malformed(Exception):
    """A text that does not parse."""

    def __init__(self, problem: str, line: int, column: int, rest: str) -> None:
        super().__init__(problem)
        self.problem, self.line, self.column = problem, line, column
        self.rest = rest  # The text from there on. It may hold secrets, so it is no part of the message.


@dataclass(frozen=True)
class Layout:
    """How to write what is new, for a syntax that leaves a choice."""

    entry_depth: int = 2  # How many keys lead to an entry.
    texts: Mapping[KeyPath, str] = field(default_factory=dict)  # Of new entries that bring comments along.


class Syntax(ABC):
    name: str
    max_mebibytes: int

    @property
    def max_bytes(self) -> int:
        return self.max_mebibytes * 2**20

    @abstractmethod
    def parse(self, text: str) -> Any:
        """Raises Malformed."""

    @abstractmethod
    def edit(self, text: str, old: Table, new: Table, layout: Layout) -> str:
        """From a text that holds `old` to one that holds `new`, changing only the bytes of what differs."""

    def lacks_document(self, text: str) -> bool:
        """Whether `edit` must first put a frame, such as `{}`, into this text."""
        return False

    def without_document(self, text: str) -> str:
        """Takes that frame out again, once it is empty."""
        return text
