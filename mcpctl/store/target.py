"""A file that mcpctl may write, and the rules that come with its place."""

import os
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from mcpctl import shell
from mcpctl.errors import Failed, McpctlError, Refused
from mcpctl.formats.syntax import Syntax
from mcpctl.formats.values import digest_of_bytes
from mcpctl.store import git
from mcpctl.store.access import hand_over, make_folder
from mcpctl.store.atomic import temporary_pattern
from mcpctl.store.excludes import ANYWHERE, PROJECT_STATE
from mcpctl.store.ledger import ledger_file
from mcpctl.store.state_file import StateFile
from mcpctl.store.state_folder import make_state_folder

BACKUP, SPARE_BACKUP = ".bak", ".mcpctl.bak"

ForeignLock = Callable[[Path], AbstractContextManager[None]]


def side_patterns(name: str) -> list[str]:
    """Of a file's backups and temporary files."""
    return [f"{name}*{BACKUP}", temporary_pattern(name)]


def everywhere_patterns(name: str) -> list[str]:
    """For a file that must stay hidden wherever its project is moved to."""
    return [ANYWHERE + pattern for pattern in (name, *side_patterns(name))]


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


@dataclass(frozen=True)
class Target:
    path: Path
    syntax: Syntax
    user_state: Path
    root: Path | None = None  # The project that it belongs to, as a real path.
    personal: bool = True  # A new one is 0600.
    entry_depth: int = 2  # How many keys lead to an entry.
    foreign_lock: ForeignLock | None = None
    always_hidden: bool = False  # From git. For any other file, each draft says.
    former_path: Path | None = None  # It may have been moved here from there, and then keeps its ledger.

    @cached_property
    def real_path(self) -> Path:
        return real(self.path)

    @cached_property
    def ledger(self) -> StateFile:
        """Named after the real file, so that all links to it share one ledger and one lock."""
        return self._ledger_of(self.real_path)

    def _ledger_of(self, file: Path) -> StateFile:
        folder = self.user_state / "ledgers"
        if self.root and file.is_relative_to(self.root) and not _is_anothers(self.root / PROJECT_STATE):
            folder, file = self.root / PROJECT_STATE, file.relative_to(self.root)  # A project can be moved.
        name = re.sub(r"[^\w-]+", "-", file.name, flags=re.ASCII).strip("-")[:60]
        suffix = digest_of_bytes(os.fsencode(file.as_posix()))[:12]
        return ledger_file(folder / f"{name}-{suffix}.json")

    def ledger_to_read(self) -> StateFile | None:
        """The latest one. The file, or a folder above it, may have been moved and linked back since."""
        ledgers = [self.ledger]
        if self.real_path != self.path:
            ledgers += [self._ledger_of(real(up) / self.path.relative_to(up)) for up in self.path.parents]
        if self.former_path and not os.path.exists(self.former_path) and not self.ledger.path.exists():
            ledgers.append(self._ledger_of(real(self.former_path)))
        found = [each for each in ledgers if os.path.exists(each.path) and not _is_shipped(each.path)]
        return max(found, key=lambda each: each.path.stat().st_mtime_ns, default=None)

    def in_checkout(self, root: Path) -> "Target":
        """The same file of a project, in another checkout."""
        assert self.root
        return replace(self, root=root, path=root / self.path.relative_to(self.root))

    @cached_property
    def is_link(self) -> bool:
        return self.path.is_symlink()

    @cached_property
    def why_unwritable(self) -> McpctlError | None:
        try:
            self._check_writable()
        except McpctlError as error:
            return error.but(code="unwritable", file=self.path)
        return None

    def _check_writable(self) -> None:
        if self.root:
            self.check_links(self.root)
        for link in (self.path, *self.path.parents) if not self.real_path.parent.exists() else ():
            if link.is_symlink() and not link.exists():  # Making its folders would mask a missing disk.
                raise Failed(f"the link {link} leads to no folder", "Restore its target, or delete the link.")
        # The mode bits count for root too: they say what the file's owner wants.
        path = self.real_path
        if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
            raise Failed(f"{self.path} is read-only", "To allow changes:", fix=shell.making_writable(path))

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

    def make_ledger_folder(self) -> None:
        folder = self.ledger.path.parent
        if folder.name != PROJECT_STATE:
            make_state_folder(self.user_state)
        make_folder(folder, 0o700)
        ignore = folder / ".gitignore"
        if folder.name != PROJECT_STATE or ignore.is_symlink():
            return
        if not ignore.exists() or ignore.stat().st_size == 0:
            ignore.write_text("# mcpctl's ledgers and locks for this checkout.\n*\n")
            hand_over(ignore)


def _is_anothers(folder: Path) -> bool:
    """In a checkout that several people share, the first one's state folder is closed to the rest."""
    return folder.exists() and not os.access(folder, os.R_OK | os.X_OK)


def _is_shipped(ledger: Path) -> bool:
    if ledger.parent.name != PROJECT_STATE:
        return False
    if ledger.is_symlink() or ledger.parent.is_symlink():
        return True
    # Ours are private. Git makes no such file unless the umask does, which spares asking it each time.
    os.umask(umask := os.umask(0o077))
    is_ours = ledger.stat().st_mode & 0o044 == 0 and umask & 0o044 != 0o044
    return not is_ours and git.is_tracked(ledger, if_unknown=False)
