"""Which profiles are active. The choice is kept in the state folder, so that each machine has its own."""

import os
from collections.abc import Iterable
from typing import Literal, NamedTuple

from mcpctl.config.paths import Paths
from mcpctl.formats.values import Table
from mcpctl.store.disk import Disk
from mcpctl.store.state_file import StateFile
from mcpctl.store.transaction import StateUpdate

VERSION = 1
VARIABLE = "MCPCTL_PROFILE"


class Profiles(NamedTuple):
    names: list[str]
    source: Literal["flag", "variable", "use"]


def names_in(texts: Iterable[str]) -> list[str]:
    return sorted({name for text in texts for name in text.replace(",", " ").split()})


def active_profiles(paths: Paths, disk: Disk, flags: list[str] | None) -> Profiles:
    if flags is not None:
        return Profiles(names_in(flags), "flag")
    if text := os.environ.get(VARIABLE):
        return Profiles(names_in([text]), "variable")
    return Profiles(disk.stored(profiles_file(paths)).get("profiles", []), "use")


def choose_profiles(paths: Paths, names: list[str]) -> StateUpdate:
    return StateUpdate(profiles_file(paths), lambda stored: stored.update(profiles=names))


def profiles_file(paths: Paths) -> StateFile:
    return StateFile(
        paths.state_folder / "profiles.json", VERSION, _is_sound, "run mcpctl use again", _choice
    )


def _choice(stored: Table) -> Table:
    return {"profiles": stored.get("profiles", [])}


def _is_sound(stored: Table) -> bool:
    return isinstance(stored["profiles"], list) and all(isinstance(name, str) for name in stored["profiles"])
