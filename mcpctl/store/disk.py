"""The files that a command reads. Each is read once, so all parts of a plan see the same."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from mcpctl.errors import Invalid, McpctlError
from mcpctl.formats import documents
from mcpctl.formats.documents import Document
from mcpctl.formats.syntax import Syntax
from mcpctl.formats.values import Table
from mcpctl.store.conflicts import OPENING, Conflict, read_conflict
from mcpctl.store.snapshot import Snapshot, take_snapshot
from mcpctl.store.state_file import StateFile
from mcpctl.store.target import Target
from mcpctl.system.files import may_exist, stamp_of

T = TypeVar("T")


class Disk:
    has_history = True  # Earlier commits may say what a file holds.

    def __init__(self) -> None:
        self._answers: dict[tuple[Any, ...], Any] = {}
        self._stamps: dict[bytes, object] = {}

    def remembered(self, ask: Callable[..., T], *arguments: Any, **named: Any) -> T:
        """The first answer to any question about the machine, be it an error."""
        if (key := (ask, *arguments, *named.items())) not in self._answers:
            try:
                self._answers[key] = ask(*arguments, **named)
            except McpctlError as error:
                self._answers[key] = error
        answer: T = self._answers[key]
        if isinstance(answer, McpctlError):
            raise answer
        return answer

    def exists(self, path: Path) -> bool:
        return self.remembered(may_exist, path)

    def sees(self, path: Path) -> bool:
        """False for a file that this disk leaves out."""
        return True

    def is_planned(self, path: Path) -> bool:
        return False

    def document(self, path: Path, syntax: Syntax) -> Document:
        self.watch(path)
        return self.remembered(documents.load, path, syntax)

    def conflict(self, path: Path, syntax: Syntax) -> Conflict | None:
        """A file may parse in spite of its markers, if they are inside a text."""
        try:
            is_suspect, asks_commits = OPENING in self.document(path, syntax).text, False
        except Invalid:
            is_suspect, asks_commits = True, self.has_history
        if not is_suspect or self.is_planned(path):
            return None
        return self.remembered(read_conflict, path, syntax, asks_commits=asks_commits)

    def snapshot(self, target: Target) -> Snapshot:
        return self.remembered(self._take_snapshot, target)

    def snapshot_of(self, target: Target, document: Document) -> Snapshot:
        return take_snapshot(target, document)

    def stored(self, file: StateFile) -> Table:
        self.watch(file.path)
        return self.remembered(StateFile.read, file)

    def is_current(self) -> bool:
        """Whether each file that was read is still the same, or still absent."""
        for path, stamp in list(self._stamps.items()):
            # The gateway asks for each call, and most are absent. This way that raises nothing.
            if stamp_of(path) != stamp if stamp else os.access(path, os.F_OK):
                return False
        return True

    def watch(self, path: Path) -> None:
        if (key := os.fsencode(path)) not in self._stamps:
            self._stamps[key] = stamp_of(path)

    def _take_snapshot(self, target: Target) -> Snapshot:
        return self.snapshot_of(target, self.document(target.path, target.syntax))
