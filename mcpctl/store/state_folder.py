"""Makes the folder of mcpctl's own files, which may lie inside a dotfiles repository."""

import os
from contextlib import suppress
from pathlib import Path

from mcpctl.store import excludes
from mcpctl.store.access import hand_over, make_folder

# By name, since MCPCTL_HOME has the user's config file too, which is meant for git.
_FILES = ("credentials", "profiles", "renames", "synced", "trust", "withheld", "declined")
_PATTERNS = (
    *(f"{name}.{ending}" for name in _FILES for ending in ("json*", "lock")),
    *("audit.*", "history", "history.lock", "ledgers", "locks"),
)
_IGNORE = "".join(f"/{each}\n" for each in (".gitignore", *_PATTERNS)).encode()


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
