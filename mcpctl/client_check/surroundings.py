"""The variables and the folder in which a client starts a server, as far as they can be known from here."""

import json
import os
import shlex
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mcpctl.clients.adapter import Client
from mcpctl.config.paths import Paths
from mcpctl.config.scopes import Scope
from mcpctl.formats.secret_names import is_secret_name
from mcpctl.system.processes import Start, succeeds
from mcpctl.system.programs import SYSTEM_FOLDERS

_FEW = ("HOME", "PATH", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "LC_ALL", "TZ", "TMPDIR")
_OF_THE_DESKTOP = (
    *_FEW,
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
    "SSH_AUTH_SOCK",
)
_WRITE_ENVIRONMENT = "import json, os, sys; json.dump(dict(os.environ), open(sys.argv[1], 'w'))"
_SHELL_SECONDS = 30


@dataclass(frozen=True)
class Surroundings:
    variables: dict[str, str]  # The client's own, from which it fills references in.
    passed: dict[str, str]  # Those of them that a server gets unasked.
    folder: Path


def variables_of(client: Client, *, is_across_wsl: bool) -> dict[str, str]:
    environment = "desktop" if is_across_wsl else client.environment  # wsl.exe starts no shell either.
    if environment == "terminal" or sys.platform == "win32":
        return dict(os.environ)
    of_desktop = {name: os.environ[name] for name in _OF_THE_DESKTOP if name in os.environ}
    of_desktop["PATH"] = os.pathsep.join(SYSTEM_FOLDERS)
    return _of_login_shell(of_desktop) if environment == "login shell" else of_desktop


def _of_login_shell(given: dict[str, str]) -> dict[str, str]:
    """An editor asks for these in the same way, and does without them if the shell fails."""
    with tempfile.TemporaryDirectory() as folder, suppress(OSError, ValueError):
        file = Path(folder, "environment.json")  # A profile may print, so stdout will not do.
        line = shlex.join([sys.executable, "-I", "-c", _WRITE_ENVIRONMENT, str(file)])
        shell = Start([given.get("SHELL", "/bin/sh"), "-i", "-l", "-c", line], given, Path.home())
        succeeds(shell, seconds=_SHELL_SECONDS, apart=True)
        return dict(json.loads(file.read_text()))
    return given


def surroundings_of(client: Client, variables: dict[str, str], scope: Scope, paths: Paths) -> Surroundings:
    passed = {name: value for name, value in variables.items() if _is_passed(client, name)}
    if scope is Scope.user and client.user_servers_start_at_home:
        return Surroundings(variables, passed, Path.home())
    return Surroundings(variables, passed, paths.start if client.environment == "terminal" else paths.root)


def _is_passed(client: Client, name: str) -> bool:
    if client.inherits == "few" and sys.platform != "win32":
        return name in _FEW
    looks_secret = is_secret_name(name) or any(word in name.upper() for word in client.withholds)
    return not (client.withholds and looks_secret)
