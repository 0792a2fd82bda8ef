"""What the user has been offered to take over from a client, and did not want."""

from collections.abc import Iterable

from mcpctl.config.paths import Paths
from mcpctl.formats.values import Table
from mcpctl.store.disk import Disk
from mcpctl.store.state_file import StateFile
from mcpctl.store.transaction import StateUpdate

VERSION = 1


def _file(paths: Paths) -> StateFile:
    return StateFile(paths.state_folder / "declined.json", VERSION, _is_sound, "answer sync's question again")


def _is_sound(stored: Table) -> bool:
    return isinstance(stored["marks"], list) and all(isinstance(each, str) for each in stored["marks"])


def declined_in(disk: Disk, paths: Paths) -> list[str]:
    return list(disk.stored(_file(paths)).get("marks", []))


def declining(paths: Paths, marks: Iterable[str]) -> StateUpdate:
    new = set(marks)

    def add(stored: Table) -> None:
        stored["marks"] = sorted({*stored.get("marks", []), *new})

    return StateUpdate(_file(paths), add, is_incidental=True)
