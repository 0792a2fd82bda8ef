"""Under WSL, a program of the Windows side starts one of the Linux side through wsl.exe."""

import getpass
import os
import re
from itertools import takewhile
from pathlib import Path

_PROGRAM, _EXEC, _ENV = "wsl.exe", "--exec", "/usr/bin/env"


def is_on_windows_side(path: Path) -> bool:
    """Drives are under /mnt, unless wsl.conf names another folder."""
    return "WSL_DISTRO_NAME" in os.environ and bool(re.search(r"/[a-z]/(?i:users)/", os.path.realpath(path)))


def wrapped(words: list[str], env: dict[str, str]) -> list[str]:
    """With --exec no shell reads the words. No variable crosses over, so `env` sets them on this side."""
    setting = [_ENV, *(f"{name}={value}" for name, value in env.items())] if env else []
    whose = ["--distribution", os.environ["WSL_DISTRO_NAME"], "--user", getpass.getuser()]
    return [_PROGRAM, *whose, _EXEC, *setting, *words]


def unwrapped(words: list[str]) -> tuple[list[str], dict[str, str]]:
    """The reverse. Any other command comes back as it is."""
    if words[0] != _PROGRAM or _EXEC not in words[:-1]:
        return words, {}
    inner = words[words.index(_EXEC) + 1 :]
    settings = list(takewhile(lambda word: "=" in word, inner[1:-1])) if inner[0] == _ENV else []
    rest = inner[len(settings) + 1 :] if settings else inner
    return rest, dict(each.split("=", 1) for each in settings)
