"""A project as a new clone has it, on a machine that has never run mcpctl."""

from pathlib import Path

from mcpctl.formats.documents import NO_FILE, Document
from mcpctl.formats.syntax import Syntax
from mcpctl.formats.values import Table
from mcpctl.store import git
from mcpctl.store.disk import Disk
from mcpctl.store.ledger import Ledger
from mcpctl.store.snapshot import Snapshot
from mcpctl.store.state_file import StateFile
from mcpctl.store.target import Target


class CloneDisk(Disk):
    """It has the files that git tracks, with their changes. A write needs the ledgers too."""

    def __init__(self, disk: Disk, root: Path, *, has_ledgers: bool) -> None:
        super().__init__()
        self._disk, self._root, self._has_ledgers = disk, root, has_ledgers
        self.has_history = has_ledgers  # A check must not depend on the depth of a clone.

    def sees(self, path: Path) -> bool:
        is_there = path.is_relative_to(self._root) and self._disk.exists(path)
        return is_there and (self.remembered(git.is_tracked, path) or self._is_tracked_through_a_link(path))

    def _is_tracked_through_a_link(self, path: Path) -> bool:
        return (real := path.resolve()) != path and self.sees(real)

    def exists(self, path: Path) -> bool:
        return self.sees(path)

    def is_planned(self, path: Path) -> bool:
        return self._disk.is_planned(path)

    def document(self, path: Path, syntax: Syntax) -> Document:
        return self._disk.document(path, syntax) if self.sees(path) else NO_FILE

    def snapshot_of(self, target: Target, document: Document) -> Snapshot:
        if self._has_ledgers:
            return self._disk.snapshot_of(target, document)
        return Snapshot(target, document, None, Ledger())

    def stored(self, file: StateFile) -> Table:
        return {}

    def is_current(self) -> bool:
        return self._disk.is_current()
