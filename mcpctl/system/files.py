"""Where the machine keeps files, and whether one is absent, read-only or only out of reach for now."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

_PATIENCE_SECONDS, _POLL_SECONDS = 5, 0.02


def may_exist(path: Path) -> bool:
    """Unlike `os.path.exists`, it does not take a file in a closed folder for gone."""
    try:
        os.stat(path)
    except (OSError, ValueError) as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError | ValueError)
    return True


def stamp_of(path: Path | bytes) -> tuple[int, ...] | None:
    """Differs after any change to the file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def when_free(action: Callable[[], T]) -> T:
    """Windows refuses a file that a client or a virus scanner holds for moments, so that is waited out."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return action()
        except PermissionError:
            if sys.platform != "win32" or time.monotonic() > deadline:
                raise
        time.sleep(_POLL_SECONDS)


def is_behind_a_dead_link(path: Path) -> bool:
    return any(os.path.islink(each) and not os.path.exists(each) for each in (path, *path.parents))


def may_write_in(folder: Path) -> bool:
    """The mode bits count for root too. A folder that is not there can be made."""
    return not os.path.exists(folder) or bool(os.stat(folder).st_mode & 0o222 and os.access(folder, os.W_OK))


def machine_folder(in_etc: str, on_macos: str, on_windows: str) -> Path:
    """Where an administrator configures a program. The name on macOS may be a whole path."""
    if sys.platform == "win32":
        return Path(os.path.expandvars(on_windows))
    return (
        Path("/Library/Application Support", on_macos) if sys.platform == "darwin" else Path("/etc", in_etc)
    )
