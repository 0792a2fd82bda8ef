"""mcpctl's own JSON files. Each is private and says which version of its format it has."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from mcpctl.errors import Failed, Invalid
from mcpctl.formats.documents import read_bytes
from mcpctl.formats.jsonc import JSON
from mcpctl.formats.values import Table
from mcpctl.store import atomic
from mcpctl.store.access import make_folder
from mcpctl.store.locks import file_lock


class StateFile(NamedTuple):
    path: Path
    version: int
    is_sound: Callable[[Table], bool]
    if_lost: str  # What the user must do again after deleting a damaged file.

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
        atomic.write(self.path, json.dumps({"version": self.version, **data}).encode() + b"\n")

    @contextmanager
    def locked(self) -> Iterator[None]:
        make_folder(self.path.parent, 0o700)
        with file_lock(self.path.with_suffix(".lock")):
            yield

    def update(self, change: Callable[[Table], object]) -> bool:
        """`change` alters the data in place. Returns whether it did, and only then is the file written."""
        try:
            with self.locked():
                data = self.read()
                before = json.dumps(data)
                change(data)
                if is_changed := json.dumps(data) != before:
                    self.write(data)
                return is_changed
        except OSError as error:
            raise Failed(
                f"cannot write {self.path}: {error.strerror}", code="unwritable", file=self.path
            ) from error
