"""Environments. On Windows a variable's name ignores case, so `Path` and `PATH` are one."""

import sys
from collections.abc import Mapping


def merged(*environments: Mapping[str, str]) -> dict[str, str]:
    """The last value wins, under the first spelling."""
    spellings: dict[str, str] = {}
    return {
        spellings.setdefault(_folded(name), name): value
        for environment in environments
        for name, value in environment.items()
    }


def value_of(environment: Mapping[str, str], name: str) -> str | None:
    if (value := environment.get(name)) is not None or sys.platform != "win32":
        return value
    return next((value for each, value in environment.items() if _folded(each) == _folded(name)), None)


def _folded(name: str) -> str:
    return name.upper() if sys.platform == "win32" else name
