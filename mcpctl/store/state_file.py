"""mcpctl's own JSON files. Each is private and says which version of its format it has."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

from mcpctl.errors import Invalid, cannot_write
from mcpctl.formats.documents import read_bytes
from mcpctl.formats.jsonc import JSON
from mcpctl.formats.values import Table
from mcpctl.store import atomic
from mcpctl.store.access import make_folder
from mcpctl.store.locks import file_lock
from mcpctl.store.state_folder import make_state_folder


class StateFile(NamedTuple):
    path: Path
    version: int
    is_sound: Callable[[Table], bool]
    if_lost: str  # What the user must do again after deleting a damaged file.
    recorded: Callable[[Table], Table] = lambda stored: {}  # Of its data, what the history may keep.
    is_in_subfolder: bool = False  # Else it lies in the state folder itself.

    def read(self) -> Table:
        return self.parse(read_bytes(self.path, JSON))

    def parse(self, content: bytes | None) -> Table:
        if content is None:
            return {}
        try:
            data = json.loads(content)
            version = data.pop("version")
            if version > self.version:
                raise Invalid(
                    f"{self.path} has format version {version}, and this mcpctl reads up to {self.version}",
                    "Upgrade mcpctl.",
                    file=self.path,
                )
            if self.is_sound(data):
                return dict(data)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            pass
        raise self.damaged()

    def damaged(self) -> Invalid:
        return Invalid(
            f"{self.path} is damaged", f"Restore it, or delete it and {self.if_lost}.", file=self.path
        )

    def write(self, data: Table) -> None:
        with self.staged(data) as replace:
            replace()

    def staged(self, data: Table) -> AbstractContextManager[atomic.Replace]:
        return atomic.staged(self.path, json.dumps({"version": self.version, **data}).encode() + b"\n")

    @contextmanager
    def locked(self) -> Iterator[None]:
        if self.is_in_subfolder:
            make_folder(self.path.parent, 0o700)
        else:
            make_state_folder(self.path.parent)
        with file_lock(self.path.with_suffix(".lock")):
            yield

    def update(self, change: Callable[[Table], object]) -> None:
        """Outside a transaction. `change` alters the data in place, and only then is the file written."""
        try:
            with self.locked():
                before, after = self.before_and_after([change])
                if after != before:
                    self.write(after)
        except OSError as error:
            raise cannot_write(self.path, error) from error

    def before_and_after(self, changes: Iterable[Callable[[Table], object]]) -> tuple[Table, Table]:
        after = as_json_has_it(before := self.read())
        for change in changes:
            change(after)
        return before, as_json_has_it(after)


def as_json_has_it(data: Table) -> Table:
    """A deep copy."""
    return dict(json.loads(json.dumps(data)))
