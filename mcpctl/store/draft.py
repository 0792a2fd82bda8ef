"""The data that a file should hold, as a command changes it step by step."""

from typing import Any, NamedTuple

from mcpctl.errors import Invalid
from mcpctl.formats.documents import Document
from mcpctl.formats.text import Splice
from mcpctl.formats.values import MISSING, KeyPath, Table, lookup
from mcpctl.store.ledger import Ledger

PRIVATE_MODE = 0o600


class Holder(NamedTuple):
    """A table of entries, or a list of names, with what history calls its place."""

    scope: str
    client: str | None = None
    is_list: bool = False


class EarlierFile(NamedTuple):
    """How to get from a file's text to exactly the one that it had before."""

    splices: list[Splice]
    digest: str | None  # None when there was no file.
    has_bom: bool
    first_new_folder: str | None  # It and those below it were made for the file.


class Draft:
    def __init__(self, label: str, original: Document, ledger: Ledger) -> None:
        self.label = label
        self.original, self._original_ledger = original, ledger
        self.holders: dict[KeyPath, Holder] = {}  # History keeps what changes in these.
        self.discard()

    def discard(self) -> None:
        self.data = dict(self.original.data)
        self.ledger = self._original_ledger.copy()
        self.texts: dict[KeyPath, str] = {}  # Of new entries that bring comments along.
        self.renames: dict[KeyPath, str] = {}
        self.hidden_from_git: bool | None = None  # None leaves it as it is.
        self.mode: int | None = None  # So does None here, and so does a draft that changes no text.
        self.back_to: EarlierFile | None = None  # It decides the text, instead of the data.
        self.typed: Document | None = None  # The whole text, as a person wrote it.
        # Only tables on a changed path are copied, so comparing the rest costs nothing.
        self._copies: dict[KeyPath, Table] = {(): self.data}

    def take_typed(self, typed: Document) -> None:
        self.typed, self.data = typed, dict(typed.data)
        self._copies = {(): self.data}

    def get(self, path: KeyPath) -> Any:
        return lookup(self.data, path)

    def table(self, path: KeyPath) -> Table:
        """The table at `path`, empty if absent or null. Anything else there must not be overwritten."""
        found = self.data
        for length, key in enumerate(path, 1):
            found = {} if found.get(key) is None else found[key]
            if not isinstance(found, dict):
                raise Invalid(f"{self.label}: '{'.'.join(path[:length])}' must be a table of names")
        return found

    def set(self, path: KeyPath, value: Any) -> None:
        self._own(path[:-1])[path[-1]] = value
        self._forget_copies(path)

    def delete(self, path: KeyPath) -> None:
        """Also drops the tables above that were made for it and are empty again."""
        self.ledger.created_paths.difference_update([path])
        if self.get(path) is MISSING:
            return
        parent = self._own(path[:-1])
        del parent[path[-1]]
        self._forget_copies(path)
        if not parent and path[:-1] in self.ledger.created_paths:
            self.delete(path[:-1])

    def _own(self, path: KeyPath) -> Table:
        if path not in self._copies:
            parent = self._own(path[:-1])
            if path[-1] not in parent:
                self.ledger.created_paths.add(path)
            self._copies[path] = parent[path[-1]] = dict(self.table(path))
        return self._copies[path]

    def _forget_copies(self, path: KeyPath) -> None:
        if path in self._copies:
            self._copies = {key: copy for key, copy in self._copies.items() if key[: len(path)] != path}
