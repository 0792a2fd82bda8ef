"""Replaces a file so that a crash at any point leaves it whole, old or new."""

import os
import re
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

PRIVATE = 0o600
SHARED = 0o666  # Less the umask.
_TEMPORARY_SUFFIX = ".mcpctl-tmp"


def temporary_pattern(name: str) -> str:
    return f"{name}.*{_TEMPORARY_SUFFIX}"


def write(
    path: Path,
    content: bytes,
    mode: int = PRIVATE,
    *,
    like: os.stat_result | None = None,
    still_wanted: Callable[[], bool] = lambda: True,
) -> bool:
    """Call with the file's lock held. `like` gives the mode and owner to keep. A link is replaced."""
    _remove_leftovers(path)
    temporary = path.with_name(temporary_pattern(path.name).replace("*", os.urandom(4).hex()))
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    try:
        with open(os.open(temporary, flags, PRIVATE if like else mode), "wb") as stream:
            stream.write(content)
            stream.flush()
            if like:
                _copy_access(path, temporary, like)
            os.fsync(stream.fileno())
        if not still_wanted():
            return False
        os.replace(temporary, path)
    finally:
        with suppress(OSError):
            temporary.unlink()
    _sync_folder(path.parent)
    return True


def _remove_leftovers(path: Path) -> None:
    leftover = re.compile(re.escape(path.name) + r"\.[0-9a-f]{8}" + re.escape(_TEMPORARY_SUFFIX))
    with suppress(OSError):
        for name in filter(leftover.fullmatch, os.listdir(path.parent)):
            (path.parent / name).unlink()


def _copy_access(original: Path, temporary: Path, like: os.stat_result) -> None:
    now = temporary.stat()
    if hasattr(os, "chown") and (now.st_uid, now.st_gid) != (like.st_uid, like.st_gid):
        os.chown(temporary, like.st_uid, like.st_gid)
    os.chmod(temporary, stat.S_IMODE(like.st_mode))
    if sys.platform == "linux":  # ACLs and security labels are kept there.
        with suppress(OSError):
            for name in os.listxattr(original):
                os.setxattr(temporary, name, os.getxattr(original, name))


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some file systems cannot.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
