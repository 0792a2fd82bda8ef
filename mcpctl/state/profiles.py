"""Which profiles are active. The choice is kept in the state folder, so that each machine has its own."""

import os
from collections.abc import Iterable
from typing import Literal, NamedTuple

from mcpctl.config.paths import Paths
from mcpctl.store.state_file import StateFile

VERSION = 1
VARIABLE = "MCPCTL_PROFILE"


class Profiles(NamedTuple):
    names: list[str]
    source: Literal["flag", "variable", "use"]


def names_in(texts: Iterable[str]) -> list[str]:
    return sorted({name for text in texts for name in text.replace(",", " ").split()})


def active_profiles(paths: Paths, flags: list[str] | None) -> Profiles:
    if flags is not None:
        return Profiles(names_in(flags), "flag")
    if text := os.environ.get(VARIABLE):
        return Profiles(names_in([text]), "variable")
    return Profiles(_file(paths).read().get("profiles", []), "use")


def choose_profiles(paths: Paths, names: list[str]) -> None:
    with _file(paths).update() as stored:
        stored["profiles"] = names


def _file(paths: Paths) -> StateFile:
    return StateFile(
        paths.state_folder / "profiles.json",
        VERSION,
        lambda stored: (
            isinstance(stored["profiles"], list) and all(isinstance(name, str) for name in stored["profiles"])
        ),
        "run mcpctl use again",
    )
