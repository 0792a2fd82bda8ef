"""Finds a program, and the interpreter that its first line asks for."""

import os
import re
import shutil
import sys
from contextlib import suppress
from pathlib import Path

# The PATH of an app that is started from the desktop.
SYSTEM_FOLDERS = (*["/usr/local/bin"] * (sys.platform != "darwin"), "/usr/bin", "/bin", "/usr/sbin", "/sbin")

# Where there is no PATH at all. Windows' default begins with the current folder.
SYSTEM_PATH = "" if sys.platform == "win32" else os.defpath

# What Windows starts. PATHEXT lists more, which only a shell can open.
_STARTABLE = (".com", ".exe", ".bat", ".cmd")
_THROUGH_ENV = re.compile(rb"#!\s*/usr/bin/env\s+(?:(?:-\S+|\w+=\S*)\s+)*([\w.+-]+)\s")


def encodable(text: str) -> str:
    """For a path, an argument or a variable. What the locale cannot spell reaches the system as UTF-8."""
    try:
        os.fsencode(text)
    except UnicodeEncodeError:
        return os.fsdecode(text.encode(errors="surrogateescape"))
    return text


def which(command: str, path: str | None = None) -> str | None:
    """A name is looked for on PATH alone. `shutil.which` would try Windows' current folder first."""
    command = os.path.expanduser(command)
    if sys.platform != "win32":
        return shutil.which(command, path=path)
    listed = os.environ.get("PATH", "") if path is None else path
    folders = [""] if os.path.dirname(command) else filter(None, listed.replace('"', "").split(os.pathsep))
    endings = [""] if command.lower().endswith(_STARTABLE) else _STARTABLE
    files = (os.path.join(folder, command + ending) for folder in folders for ending in endings)
    return next(filter(os.path.isfile, files), None)


def which_from(folder: Path, command: str, path: str | None = None) -> str | None:
    """A command with a folder in it counts from `folder`."""
    command, path = os.path.expanduser(encodable(command)), path and encodable(path)
    found = which(os.path.join(folder, command) if os.path.dirname(command) else command, path)
    return found and os.path.abspath(found)


def find_program(name: str, folders: list[str] | None = None) -> str | None:
    """Relative folders are passed over, since they depend on where one stands."""
    return which(
        name, os.pathsep.join(filter(os.path.isabs, os.get_exec_path() if folders is None else folders))
    )


def interpreter_of(program: str) -> str | None:
    """The name that is looked up in PATH when it starts, as `node` is for npx."""
    with suppress(OSError), open(program, "rb") as file:
        return found[1].decode() if (found := _THROUGH_ENV.match(file.readline(256))) else None
    return None
