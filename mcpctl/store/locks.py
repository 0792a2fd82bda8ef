"""Our own lock, and the kinds of lock that other programs take on their files."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mcpctl.errors import Failed
from mcpctl.store.access import hand_over

_DEFAULT_TIMEOUT_SECONDS = 30.0
_POLL_SECONDS = 0.02
_FOLDER_STALE_SECONDS = 10


def _timeout() -> float:
    try:
        return max(0.0, float(os.environ["MCPCTL_LOCK_TIMEOUT"]))
    except (KeyError, ValueError):
        return _DEFAULT_TIMEOUT_SECONDS


def _timed_out(lock: Path) -> Failed:
    return Failed(
        f"another program has held the lock {lock} for {_timeout():g} s",
        "Try again, or set MCPCTL_LOCK_TIMEOUT to wait more seconds.",
    )


@contextmanager
def file_lock(lock: Path) -> Iterator[None]:
    """An operating system lock, which ends with its process."""
    from filelock import FileLock, Timeout

    try:
        held = FileLock(lock, timeout=_timeout(), mode=0o600).acquire(poll_interval=_POLL_SECONDS)
    except Timeout:
        raise _timed_out(lock) from None
    with held:
        hand_over(lock)
        yield


@contextmanager
def lock_file_beside(path: Path) -> Iterator[None]:
    with file_lock(path.with_name(path.name + ".lock")):
        yield


@contextmanager
def lock_folder_beside(path: Path, *, with_owner: bool = False) -> Iterator[None]:
    """A folder `<file>.lock`, which counts as abandoned after ten seconds.

    `with_owner` is for programs that rename a folder into place, which an empty one would not stop.
    """
    lock = path.with_name(path.name + ".lock")
    owner = lock / f"owner.mcpctl-{os.getpid()}"
    deadline = time.monotonic() + _timeout()
    while not _make_lock_folder(lock, owner if with_owner else None):
        if time.monotonic() > deadline:
            raise _timed_out(lock)
        _remove_if_abandoned(lock)
        time.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        with suppress(OSError):
            owner.unlink(missing_ok=True)
            lock.rmdir()


def _make_lock_folder(lock: Path, owner: Path | None) -> bool:
    try:
        lock.mkdir()
    except FileExistsError:
        return False
    if owner:
        owner.touch()
        if os.listdir(lock) != [owner.name]:  # Theirs replaced ours while it was empty.
            owner.unlink()
            return False
    return True


def _remove_if_abandoned(lock: Path) -> None:
    with suppress(OSError):
        if not lock.is_symlink() and time.time() - lock.stat().st_mtime > _FOLDER_STALE_SECONDS:
            for owner in lock.glob("owner.*"):
                owner.unlink()
            lock.rmdir()
