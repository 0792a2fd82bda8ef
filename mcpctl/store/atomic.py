"""Replaces a file so that a crash at any point leaves it whole, old or new."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mcpctl.store.access import copy_access, hand_over
from mcpctl.system.files import when_free

PRIVATE = 0o600
SHARED = 0o666  # Less the umask.
_TEMPORARY_SUFFIX = ".mcpctl-tmp"
_TEMPORARY_END = re.compile(r"\.[0-9a-f]{8}" + re.escape(_TEMPORARY_SUFFIX))

Replace = Callable[[], bool]  # Puts what was staged in its place. False if it is no longer wanted.


def temporary_pattern(name: str) -> str:
    return f"{name}.*{_TEMPORARY_SUFFIX}"


def write(path: Path, content: bytes, mode: int = PRIVATE, *, like: os.stat_result | None = None) -> None:
    with staged(path, content, mode, like=like) as replace:
        replace()


@contextmanager
def staged(
    path: Path,
    content: bytes,
    mode: int = PRIVATE,
    *,
    like: os.stat_result | None = None,
    new_mode: int | None = None,
    still_wanted: Callable[[], bool] = lambda: True,
) -> Iterator[Replace]:
    """Writes beside the file, whose lock must be held. Owner and mode are `like`'s, but for a `new_mode`."""
    remove_leftovers(path)
    temporary = path.with_name(temporary_pattern(path.name).replace("*", os.urandom(4).hex()))
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)

    def replace_if_wanted() -> bool:
        """Whoever held the file open may have changed it, so each try asks again."""
        if is_wanted := still_wanted():
            os.replace(temporary, path)
            _sync_folder(path.parent)
        return is_wanted

    try:
        with open(os.open(temporary, flags, PRIVATE if like else mode), "wb") as stream:
            stream.write(content)
            stream.flush()
            if like:
                copy_access(path, temporary, like, new_mode)
            else:
                hand_over(temporary)
            os.fsync(stream.fileno())
        yield lambda: when_free(replace_if_wanted)
    finally:
        with suppress(OSError):
            if os.path.lexists(temporary):
                temporary.unlink()


def remove_leftovers(path: Path) -> None:
    with suppress(OSError):
        for name in os.listdir(path.parent):
            if name.startswith(path.name) and _TEMPORARY_END.fullmatch(name, len(path.name)):
                (path.parent / name).unlink()


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some file systems cannot.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
