"""A file that mcpctl may write, and the rules that come with its place."""

import os
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mcpctl.errors import Failed, Refused
from mcpctl.formats.syntax import Syntax
from mcpctl.formats.values import digest_of_bytes
from mcpctl.store import git
from mcpctl.store.ledger import ledger_file
from mcpctl.store.state import StateFile

PROJECT_STATE = ".mcpctl"
BACKUP, SPARE_BACKUP = ".bak", ".mcpctl.bak"

ForeignLock = Callable[[Path], AbstractContextManager[None]]


def backup_pattern(name: str) -> str:
    return f"{name}*{BACKUP}"


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


@dataclass(frozen=True)
class Target:
    path: Path
    syntax: Syntax
    user_state: Path
    root: Path | None = None  # The project that it belongs to, as a real path.
    personal: bool = True  # A new one is 0600 and, in a project, hidden from git.
    entry_depth: int = 2  # How many keys lead to an entry.
    foreign_lock: ForeignLock | None = None

    @cached_property
    def real_path(self) -> Path:
        return real(self.path)

    @cached_property
    def state_folder(self) -> Path:
        if self.root and self.real_path.is_relative_to(self.root):
            return self.root / PROJECT_STATE
        return self.user_state / "ledgers"

    @cached_property
    def ledger(self) -> StateFile:
        """Named after the real file, so that all links to it share one ledger and one lock."""
        key = self.real_path
        if self.root and key.is_relative_to(self.root):
            key = key.relative_to(self.root)  # A project can be moved.
        name = re.sub(r"[^\w-]+", "-", key.name, flags=re.ASCII).strip("-")[:60]
        suffix = digest_of_bytes(os.fsencode(key.as_posix()))[:12]
        return ledger_file(self.state_folder / f"{name}-{suffix}.json")

    def check_writable(self) -> None:
        if self.root:
            self.check_links(self.root)
        # The mode bits count for root too: they say what the file's owner wants.
        path = self.real_path
        if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
            raise Failed(f"{self.path} is read-only", f"To allow changes: chmod u+w {path}")

    def check_links(self, root: Path) -> None:
        if (root / PROJECT_STATE).is_symlink():
            raise Refused(f"{root / PROJECT_STATE} is a link, and must be a folder", "Delete the link.")
        inside = self.real_path.is_relative_to(root)
        if inside and ".git" not in (part.lower() for part in self.real_path.relative_to(root).parts):
            return
        own_link = self.personal and real(self.path.parent) == self.path.parent
        if not own_link or git.is_tracked(self.path):
            raise Refused(
                f"{self.path} is a link that leads out of the project's files, to {self.real_path}",
                "Replace the link with a file.",
            )

    def make_state_folder(self) -> None:
        self.state_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        ignore = self.state_folder / ".gitignore"
        if self.state_folder.name != PROJECT_STATE or ignore.is_symlink():
            return
        if not ignore.exists() or ignore.stat().st_size == 0:
            ignore.write_text("# mcpctl's ledgers and locks for this checkout.\n*\n")
