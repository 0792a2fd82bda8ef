"""The commands that changed something. Each has a private file of its own, named after its id."""

import datetime
import errno
import json
import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from mcpctl.errors import Invalid, NotFound, cannot_write
from mcpctl.formats.values import Table
from mcpctl.store import atomic
from mcpctl.store.access import make_folder
from mcpctl.store.ledger import Record
from mcpctl.store.locks import file_lock
from mcpctl.store.state_file import StateFile
from mcpctl.store.state_folder import make_state_folder, pending_command_file
from mcpctl.store.trace import FileTrace, StoredTrace
from mcpctl.system.files import when_free

VERSION = 2  # 1 had no sealed traces.
MAX_COMMANDS = 500
MAX_BYTES = 32 * 2**20  # Of all together. The latest command stays, whatever its size.

_NAME = re.compile(r"([0-9]+)(\.unfinished)?\.json")  # 0.2.0 left an interrupted command as it was.
_TIME_KEY = "\0time"  # TOML has dates and times, and JSON has not.


@dataclass(eq=False, repr=False)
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
    stored: list[StoredTrace] = field(default_factory=list)

    @property
    def has_decisions(self) -> bool:
        return bool(self.trusted or self.distrusted or self.stored)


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
    def __init__(self, state: Path, seal: Callable[[FileTrace], FileTrace] = lambda trace: trace) -> None:
        """`seal` gives a trace as it may be kept."""
        self.pending_file = pending_command_file(state)
        self.folder, self.seal = self.pending_file.parent, seal

    def begin(self, command: Command) -> None:
        """Records a command before it writes anything. Hold the lock until it is finished or dropped."""
        command.time = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
        _write(self.pending_file, command)

    def finish(self, command: Command, *, is_corrected: bool) -> None:
        if is_corrected:
            with suppress(OSError):  # With the files that were not written, it can still be undone.
                _write(self.pending_file, command)
        files, size = self._files(), self.pending_file.stat().st_size
        name = f"{files[0].id + 1 if files else 1}.json"
        when_free(lambda: self.pending_file.rename(self.folder / name))
        with suppress(OSError):
            self._drop_oldest(files, room=MAX_BYTES - size)

    def pending(self) -> Command:
        return _read(self.pending_file)

    def drop_pending(self) -> None:
        when_free(self.pending_file.unlink)

    @property
    def has_first_version(self) -> bool:
        """The oldest is rewritten last, so it tells of all."""
        return any(_has_first_version(self.folder / file.name) for file in self._files()[-1:])

    def rewrite(self, change: Callable[[Command], Command], holding: Collection[str] = ()) -> None:
        """Each command of the first version, and each that has one of these texts. Hold the lock."""
        for path in [self.folder / file.name for file in self._files()]:
            content = path.read_bytes()
            if _has_first_version(path) or any(text.encode() in content for text in holding):
                with suppress(Invalid):  # Reading it says that it is damaged.
                    _write(path, change(_read(path)))

    def clear(self) -> int:
        """Returns how many commands there were."""
        if not self.folder.exists():
            return 0
        with self.locked():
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

    def damaged(self, recorded: Recorded | None = None) -> Invalid:
        """Without a command, it is the pending one."""
        names = [file.name for file in self._files() if recorded and file.id == recorded.id]
        return _state_file(self.folder / names[0] if names else self.pending_file).damaged()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """It lets one of a user's commands write at a time."""
        make_state_folder(self.folder.parent)
        make_folder(self.folder, 0o700)
        with file_lock(self.folder.with_suffix(".lock")):
            yield

    @contextmanager
    def locked_if_writable(self) -> Iterator[bool]:
        with ExitStack() as held:
            try:
                held.enter_context(self.locked())
            except OSError as error:
                if error.errno not in (errno.EACCES, errno.EROFS):
                    raise cannot_write(self.folder, error) from None
            yield os.access(self.folder, os.W_OK)

    def _files(self) -> list[_File]:
        names = os.listdir(self.folder) if self.folder.is_dir() else []
        matches = filter(None, map(_NAME.fullmatch, names))
        return sorted((_File(int(match[1]), not match[2], match[0]) for match in matches), reverse=True)

    def _drop_oldest(self, older: list[_File], room: int) -> None:
        for count, file in enumerate(older, 2):
            path = os.path.join(self.folder, file.name)
            room -= os.stat(path).st_size
            if room < 0 or count > MAX_COMMANDS:
                when_free(partial(os.unlink, path))


def _state_file(path: Path) -> StateFile:
    return StateFile(path, VERSION, lambda stored: "time" in stored, "go on without its undo")


def _has_first_version(path: Path) -> bool:
    with path.open("rb") as stream:
        return bool(re.match(rb'\{\s*"version": ?1\b', stream.read(32)))


def _write(path: Path, command: Command) -> None:
    atomic.write(path, as_bytes({"version": VERSION, **vars(command)}) + b"\n")


def as_bytes(recorded: object) -> bytes:
    return json.dumps(recorded, default=_encoded).encode()


def trace_from(content: bytes) -> FileTrace:
    return _validator().validate_python({"files": [_decoded(json.loads(content))]}).files[0]


def _read(path: Path) -> Command:
    file = _state_file(path)
    try:
        command = _validator().validate_python(_decoded(file.parse(path.read_bytes())))
        datetime.datetime.fromisoformat(command.time).astimezone()
    except (ValueError, TypeError, AttributeError, OverflowError):
        raise file.damaged() from None
    return command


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
