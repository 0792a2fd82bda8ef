"""Which entries were renamed or moved, so that a later sync knows what each was called in the clients."""

from pathlib import Path

from mcpctl.config.paths import Paths
from mcpctl.formats.values import Table
from mcpctl.store.state_file import StateFile
from mcpctl.store.transaction import StateUpdate

VERSION = 1
MAX_LINKS = 500


class Renames:
    def __init__(self, stored: Table) -> None:
        self.links: list[list[str]] = stored.get("links", [])
        self._linked: dict[tuple[str, str], list[tuple[str, str]]] = {}
        for link in self.links:
            old, new = tuple(link[:2]), tuple(link[2:])
            self._linked.setdefault(old, []).append(new)
            self._linked.setdefault(new, []).append(old)  # An undo goes back.

    def other_names(self, file: Path, name: str) -> list[str]:
        """Of the entry of that file, before or after a `rename` or a `move`. Nearest first."""
        found = [(str(file), name)]
        for each in found:
            found += [other for other in dict.fromkeys(self._linked.get(each, ())) if other not in found]
        return [other for _, other in found[1:]]


def note_rename(paths: Paths, old: tuple[Path, str], new: tuple[Path, str]) -> StateUpdate:
    link = list(map(str, (*old, *new)))

    def store(stored: Table) -> None:
        stored["links"] = [*(each for each in stored.get("links", []) if each != link), link][-MAX_LINKS:]

    return StateUpdate(renames_file(paths), store)


def renames_file(paths: Paths) -> StateFile:
    return StateFile(paths.state_folder / "renames.json", VERSION, _is_sound, "run the command again")


def _is_sound(stored: Table) -> bool:
    return all(list(map(type, link)) == [str] * 4 for link in stored["links"])
