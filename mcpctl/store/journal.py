"""A log in JSON Lines: private, bounded, and shared by all mcpctl processes."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from mcpctl.formats.values import Table
from mcpctl.store.access import hand_over
from mcpctl.store.atomic import PRIVATE
from mcpctl.store.locks import file_lock

_FLAGS = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)


def now() -> str:
    """Such times sort as text."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class Journal(NamedTuple):
    path: Path
    max_bytes: int  # Then it becomes the earlier file, in place of the one before.
    make_folder: Callable[[Path], None]

    @property
    def files(self) -> list[Path]:
        return [self.path.with_suffix(".1.jsonl"), self.path]

    def append(self, record: Table) -> None:
        """One appending write, so that the lines of several processes never mix. Windows needs a lock."""
        line, is_windows = json.dumps(record).encode() + b"\n", sys.platform == "win32"
        try:
            with file_lock(self._lock) if is_windows else nullcontext():
                size = self._write(line)
        except FileNotFoundError:
            self.make_folder(self.path.parent)
            size = self._write(line)
        if size > self.max_bytes:
            with file_lock(self._lock), suppress(FileNotFoundError, PermissionError):  # A reader has it.
                if self.path.stat().st_size > self.max_bytes:
                    os.replace(self.path, self.files[0])

    @property
    def _lock(self) -> Path:
        return self.path.with_suffix(".lock")

    def _write(self, line: bytes) -> int:
        descriptor = os.open(self.path, _FLAGS, PRIVATE)
        try:
            os.write(descriptor, line)
            size = os.lseek(descriptor, 0, os.SEEK_CUR)
            if size == len(line):  # The file is new.
                hand_over(self.path)
            return size
        finally:
            os.close(descriptor)


class Reader:
    """Gives each record once. It knows a file by its first line, which stays when the file is renamed."""

    def __init__(self) -> None:
        self._positions: dict[bytes, int] = {}

    def new_records(self, files: Iterable[Path]) -> Iterator[Table]:
        for line in [line for file in files for line in self._new_lines(file)]:
            with suppress(ValueError, RecursionError):  # As a full disk leaves it.
                if isinstance(record := json.loads(line), dict):
                    yield record

    def _new_lines(self, file: Path) -> list[bytes]:
        with suppress(FileNotFoundError, NotADirectoryError), file.open("rb") as stream:
            first = stream.readline()
            position = stream.seek(self._positions.get(first, 0))
            whole, line_end, _ = stream.read().rpartition(b"\n")
            self._positions[first] = position + len(whole + line_end)
            return whole.splitlines()
        return []
