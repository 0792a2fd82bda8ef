"""Makes the folder of mcpctl's own files, which may lie inside a dotfiles repository."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from mcpctl.formats.values import digest
from mcpctl.store import excludes
from mcpctl.store.access import hand_over, make_folder

_KEPT_SECONDS = 30 * 24 * 3600
# By name, since MCPCTL_HOME has the user's config file too, which is meant for git.
_FILES = ("credentials", "profiles", "renames", "synced", "trust", "withheld", "declined")
_PATTERNS = (
    *(f"{name}.{ending}" for name in _FILES for ending in ("json*", "lock")),
    *("audit.*", "history", "history.lock", "ledgers", "locks"),
)
_IGNORE = "".join(f"/{each}\n" for each in (".gitignore", *_PATTERNS)).encode()


def pending_command_file(state_folder: Path) -> Path:
    """Of the command that is writing, or was killed at it. Every start looks for it."""
    return state_folder / "history" / "pending.json"


def make_passing_folder(folder: Path) -> None:
    """One inside the state folder, for files that may go at any time."""
    make_state_folder(folder.parent)
    make_folder(folder, 0o700)
    (folder / ".gitignore").write_text("*\n")
    hand_over(folder / ".gitignore")


def file_stem(name: str, identity: object) -> str:
    """One that any file system takes, and that shows the name. The `identity` tells it from its like."""
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:40]}-{digest(identity)[:8]}"


def is_old(status: os.stat_result) -> bool:
    return status.st_mtime < time.time() - _KEPT_SECONDS


def delete_old_files(folder: Path) -> None:
    with suppress(OSError), os.scandir(folder) as files:
        for file in files:
            if file.name != ".gitignore" and is_old(file.stat()):
                os.unlink(file)


def make_state_folder(folder: Path) -> None:
    """A .gitignore also holds for a repository that is made later. The user's own is left as it is."""
    make_folder(folder, 0o700)
    ignore = folder / ".gitignore"
    if not os.path.lexists(ignore):
        # No lock is held yet, so of several first commands the one that creates it writes it.
        with suppress(FileExistsError), ignore.open("xb") as stream:
            stream.write(_IGNORE)
            hand_over(ignore)
    elif not (ignore.is_file() and ignore.read_bytes() == _IGNORE):
        excludes.set_excluded(Path(os.path.realpath(folder)), dict.fromkeys(_PATTERNS, True))
