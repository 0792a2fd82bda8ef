"""Tells a file that is absent from one that is only out of reach for now."""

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


def stamp_of(path: Path) -> tuple[int, ...] | None:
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
