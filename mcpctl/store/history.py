"""The commands that changed a file. Each has a private file of its own, named after its id."""

import datetime
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from mcpctl.errors import NotFound
from mcpctl.formats.values import Table
from mcpctl.store import atomic
from mcpctl.store.access import make_folder
from mcpctl.store.ledger import Record
from mcpctl.store.locks import file_lock
from mcpctl.store.state_file import StateFile
from mcpctl.store.trace import FileTrace
from mcpctl.system.files import when_free

VERSION = 1
MAX_COMMANDS = 500
MAX_BYTES = 32 * 2**20  # Of all together. The latest command stays, whatever its size.

_UNFINISHED = ".unfinished"
_NAME = re.compile(rf"([0-9]+)({re.escape(_UNFINISHED)})?\.json")
_TIME_KEY = "\0time"  # TOML has dates and times, and JSON has not.


@dataclass
class Command:
    line: str = ""  # With its secrets masked.
    folder: str = ""
    time: str = ""
    undoes: int | None = None
    takes_back: bool = False  # True for an undo, and false again for the undo of one.
    is_partial: bool = False  # An undo that did not find some entries, which a checkout may bring back.
    files: list[FileTrace] = field(default_factory=list)
    trusted: list[Table] = field(default_factory=list)
    distrusted: list[Table] = field(default_factory=list)


class Recorded(NamedTuple):
    id: int
    command: Command
    is_finished: bool  # Else it was interrupted, and any of its files may be as before.
    is_undone: bool
    may_return: bool  # Only partial undos took it back.


class _File(NamedTuple):
    id: int
    is_finished: bool
    name: str


class History:
    def __init__(self, state: Path) -> None:
        self.folder = state / "history"

    def begin(self, command: Command) -> int:
        """Records a command before it writes anything, and returns its id."""
        command.time = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
        with self._locked():
            files = self._files()
            number = files[0].id + 1 if files else 1
            self._drop_oldest(files, room=MAX_BYTES - self._write(number, command))
        return number

    def correct(self, number: int, command: Command, unwritten: set[Path]) -> None:
        """Takes out the files that could not be written, and the command itself if that leaves none."""
        if not unwritten:
            return
        command.files = [file for file in command.files if Path(file.path) not in unwritten]
        with suppress(OSError), self._locked():  # Uncorrected, it can still be undone.
            if any(file.digest_before != file.digest_after for file in command.files):
                self._write(number, command)
            else:
                self._unfinished(number).unlink()

    def finish(self, number: int) -> None:
        # Under the lock, or a process that lists the folder meanwhile could take the id for free.
        with self._locked(), suppress(FileNotFoundError):
            when_free(lambda: self._unfinished(number).rename(self.folder / f"{number}.json"))

    def clear(self) -> int:
        """Returns how many commands there were."""
        if not self.folder.exists():
            return 0
        with self._locked():
            count = len(self._files())
            for path in self.folder.iterdir():  # A crash may have left a temporary file too.
                path.unlink()
        return count

    def __len__(self) -> int:
        return len(self._files())

    def __iter__(self) -> Iterator[Recorded]:
        """Newest first. A command is undone while an undo of it is not undone itself."""
        undone: set[int | None] = set()
        wholly: set[int | None] = set()
        for file in self._files():
            with suppress(FileNotFoundError):  # Another process has dropped it.
                command = _read(self.folder / file.name)
                if file.is_finished and file.id not in undone:
                    undone.add(command.undoes)
                    if not command.is_partial:
                        wholly.add(command.undoes)
                is_undone = file.id in undone
                yield Recorded(
                    file.id, command, file.is_finished, is_undone, is_undone and file.id not in wholly
                )

    def __getitem__(self, number: int) -> Recorded:
        for recorded in self if any(file.id == number for file in self._files()) else ():
            if recorded.id == number:
                return recorded
        raise NotFound(f"the history has no command {number}", "See them all with: mcpctl history")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        for folder in (self.folder.parent, self.folder):
            make_folder(folder, 0o700)
        with file_lock(self.folder.with_suffix(".lock")):
            ignore = self.folder / ".gitignore"  # The state folder may be inside a dotfiles repository.
            if not ignore.exists():
                atomic.write(ignore, b"*\n")
            yield

    def _files(self) -> list[_File]:
        names = os.listdir(self.folder) if self.folder.is_dir() else []
        matches = filter(None, map(_NAME.fullmatch, names))
        return sorted((_File(int(match[1]), not match[2], match[0]) for match in matches), reverse=True)

    def _unfinished(self, number: int) -> Path:
        return self.folder / f"{number}{_UNFINISHED}.json"

    def _write(self, number: int, command: Command) -> int:
        content = json.dumps({"version": VERSION, **vars(command)}, default=_encoded).encode() + b"\n"
        atomic.write(self._unfinished(number), content)
        return len(content)

    def _drop_oldest(self, older: list[_File], room: int) -> None:
        for count, file in enumerate(older, 2):
            path = os.path.join(self.folder, file.name)
            room -= os.stat(path).st_size
            if room < 0 or count > MAX_COMMANDS:
                when_free(partial(os.unlink, path))


def _read(path: Path) -> Command:
    file = StateFile(path, VERSION, lambda stored: "time" in stored, "go on without its undo")
    try:
        return _validator().validate_python(_decoded(file.parse(path.read_bytes())))
    except (ValueError, TypeError, AttributeError):
        raise file.damaged() from None


@cache
def _validator() -> TypeAdapter[Command]:
    return TypeAdapter(Command)


def _encoded(value: Any) -> Table:
    if isinstance(value, datetime.date | datetime.time):
        return {_TIME_KEY: [type(value).__name__, value.isoformat()]}
    return value.stored() if isinstance(value, Record) else vars(value)


def _decoded(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_decoded, value))
    if not isinstance(value, dict):
        return value
    if value.keys() == {_TIME_KEY}:
        kind, text = value[_TIME_KEY]
        return getattr(datetime, kind).fromisoformat(text)
    return {key: _decoded(child) for key, child in value.items()}
