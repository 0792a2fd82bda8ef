"""Which files a confined program sees. Of the rules above a path, the nearest counts."""

import os
from collections.abc import Callable, Iterator
from enum import IntEnum
from pathlib import Path

from mcpctl.store.target import real

_MOST_LINKS = 40  # As Linux has it.


class Access(IntEnum):
    """Of two rules for one path, the later one here wins."""

    READ = 1
    WRITE = 2
    FROZEN = 3  # Read-only, inside what is writable.
    NONE = 4


def links_on_the_way(path: Path) -> Iterator[Path]:
    """Each link that is followed to reach it, by its real place."""
    reached, ahead, count = Path(path.anchor), list(path.parts[1:]), 0
    while ahead and count < _MOST_LINKS:
        part = ahead.pop(0)
        step = reached.parent if part == ".." else reached / part
        if os.path.islink(step):
            yield step
            ahead[:0], count = Path(os.readlink(step)).parts, count + 1
        else:
            reached = step


def is_home_or_above(folder: Path) -> bool:
    return real(Path.home()).is_relative_to(folder)


class View:
    def __init__(self) -> None:
        self.rules: dict[Path, Access] = {}  # By real paths.
        self.links: dict[Path, str] = {}  # They lead from the paths as written to those.
        self.unguarded: list[Path] = []  # They would be restricted, if they existed.
        self.temp: Path | None = None  # Writable, and gone with the program.
        self._watched: dict[Path, tuple[int, int] | None] = {}
        self.has_lost_a_mount: Callable[[], bool] = lambda: False  # Since it was last asked.
        self._is_stale = False

    def show(self, path: Path, access: Access = Access.READ) -> None:
        if os.path.exists(path):
            self.links |= {link: os.readlink(link) for link in links_on_the_way(path)}
            self._put(real(path), access)

    def restrict(self, path: Path, access: Access) -> None:
        """Call it after `show`. It opens nothing, and has no hold on a path that does not exist."""
        place = real(path)
        is_open = self.is_writable(place) if access is Access.FROZEN else self.is_readable(place)
        if is_open:
            self.watch(path)
        if is_open and os.path.exists(place):
            self._put(place, access)
        elif is_open:
            self.unguarded.append(place)

    def _put(self, place: Path, access: Access) -> None:
        self.rules[place] = max(access, self.rules.get(place, access))

    def ruling(self, place: Path) -> Path | None:
        return next((each for each in (place, *place.parents) if each in self.rules), None)

    def access(self, place: Path) -> Access | None:
        return self.rules[ruling] if (ruling := self.ruling(place)) else None

    def is_readable(self, place: Path) -> bool:
        return self.access(place) not in (None, Access.NONE)

    def is_writable(self, place: Path) -> bool:
        return self.access(place) is Access.WRITE

    def having(self, *accesses: Access) -> list[Path]:
        return sorted(place for place, access in self.rules.items() if access in accesses)

    def watch(self, path: Path) -> None:
        self._watched[path] = _identity(path)

    @property
    def is_watching(self) -> bool:
        return bool(self._watched)

    def changed(self) -> str | None:
        """A rule sticks to a file and not to its name, so it ends when the file is saved by a rename."""
        for path in [path for path, was in self._watched.items() if _identity(path) != was]:
            return str(path)
        # A new file may have the number of the old one.
        self._is_stale = self._is_stale or self.has_lost_a_mount()
        return "a file that it guards" if self._is_stale else None


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_dev, found.st_ino
