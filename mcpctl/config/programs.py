"""Finds a program, and the interpreter that its first line asks for."""

import os
import re
import shutil
import sys
from contextlib import suppress

# The PATH of an app that is started from the desktop.
SYSTEM_FOLDERS = (*["/usr/local/bin"] * (sys.platform != "darwin"), "/usr/bin", "/bin", "/usr/sbin", "/sbin")

_THROUGH_ENV = re.compile(rb"#!\s*/usr/bin/env\s+(?:(?:-\S+|\w+=\S*)\s+)*([\w.+-]+)\s")


def find_program(name: str, folders: list[str]) -> str | None:
    """Relative folders are passed over, since they depend on where one stands."""
    return shutil.which(os.path.expanduser(name), path=os.pathsep.join(filter(os.path.isabs, folders)))


def interpreter_of(program: str) -> str | None:
    """The name that is looked up in PATH when it starts, as `node` is for npx."""
    with suppress(OSError), open(program, "rb") as file:
        return found[1].decode() if (found := _THROUGH_ENV.match(file.readline(256))) else None
    return None
