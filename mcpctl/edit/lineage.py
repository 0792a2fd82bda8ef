"""Which entries were renamed or moved, so that a later sync knows what each was called in the clients."""

from collections import defaultdict
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from mcpctl.config.paths import Paths
from mcpctl.store.state_file import StateFile
from mcpctl.store.transaction import Transaction

VERSION = 1
MAX_LINKS = 500


class Name(NamedTuple):
    file: str
    name: str


class Lineage:
    def __init__(self, paths: Paths) -> None:
        self._file = StateFile(
            paths.state_folder / "renames.json",
            VERSION,
            lambda stored: all(list(map(type, link)) == [str] * 4 for link in stored["links"]),
            "run the command again",
        )

    def note(self, transaction: Transaction, old: tuple[Path, str], new: tuple[Path, str]) -> None:
        transaction.preparations.append(partial(self._store, list(map(str, (*old, *new)))))

    def _store(self, link: list[str]) -> None:
        with self._file.update() as stored:
            stored["links"] = [*(each for each in stored.get("links", []) if each != link), link][-MAX_LINKS:]

    @cached_property
    def _linked(self) -> dict[Name, list[Name]]:
        """Both ways, since an undo goes back."""
        linked = defaultdict(list)
        for link in self._file.read().get("links", []):
            old, new = Name(*link[:2]), Name(*link[2:])
            linked[old].append(new)
            linked[new].append(old)
        return dict(linked)

    def other_names(self, file: Path, name: str) -> list[Name]:
        """Nearest first."""
        found = [Name(str(file), name)]
        for each in found:
            found += [other for other in dict.fromkeys(self._linked.get(each, ())) if other not in found]
        return found[1:]
