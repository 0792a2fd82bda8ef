"""Where an entry's programs are, for an app that is started from the desktop and lacks the shell's PATH."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

from mcpctl.clients.adapter import Client
from mcpctl.config.entries import Entry
from mcpctl.config.references import BadReference, escape, parse
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import Table
from mcpctl.state.state import State
from mcpctl.system.programs import SYSTEM_FOLDERS, find_program, interpreter_of

PATH_FLAG = "--path"


class ProgramPaths(NamedTuple):
    """Of what an entry runs, where that is outside the system's folders."""

    command: str | None = None
    has_interpreter: bool = False
    folders: tuple[str, ...] = ()  # Of all its programs, those of its secrets included.

    def put_into(self, client: Client, config: Table) -> Table:
        """For the client's own form."""
        config = config | ({"command": escape(self.command)} if self.command else {})
        if not self.has_interpreter:
            return config
        rest = SYSTEM_FOLDERS if client.environment == "desktop" else ["${PATH}"]
        path = os.pathsep.join([*map(escape, self.folders), *rest])
        return config | {"env": config.get("env", {}) | {"PATH": path}}

    @property
    def launcher_flags(self) -> list[str]:
        return [word for folder in self.folders for word in (PATH_FLAG, folder)]


NO_PATHS = ProgramPaths()


def program_paths(facts: Facts, client: Client, entry: Entry, present: object) -> ProgramPaths:
    """`present` is the client's entry so far. A sync from cron, with less PATH, keeps what that knows."""
    has_the_shells_path = client.environment == "terminal" and not facts.is_across_wsl(client)
    if has_the_shells_path or sys.platform == "win32":  # There, apps have the user's PATH.
        return NO_PATHS
    state, known = facts.state, tuple(_folders_in(present))
    located = [
        state.disk.remembered(_locate, name, known) if name else (None, None)
        for name in (_command_of(state, entry), *helpers_of(state, entry))
    ]
    folders = dict.fromkeys(os.path.dirname(file) for files in located for file in files if file)
    return ProgramPaths(located[0][0], located[0][1] is not None, tuple(folders))


def _command_of(state: State, entry: Entry) -> str | None:
    if "command" in entry.config and "PATH" not in entry.config.get("env", {}):
        with suppress(BadReference):
            return state.values.expand(parse(entry.config["command"]))
    return None


def helpers_of(state: State, entry: Entry) -> Iterator[str]:
    """The programs that print its secrets and its headers."""
    commands = state.user_settings.secrets
    yield from (commands[name][0] for name in (entry.inputs.secrets if commands else ()) if name in commands)
    yield from entry.config.get("http_headers_helper", "").split()[:1]


def _locate(name: str, known_folders: tuple[str, ...]) -> tuple[str | None, str | None]:
    """The program and its interpreter, each None if the desktop finds it by itself or nobody does."""

    def find(name: str) -> str | None:
        """A shell without the version manager finds the system's program, or none."""
        found = find_program(name)
        return found if _if_apart(found) else _if_apart(find_program(name, list(known_folders))) or found

    program = find(name) if os.path.isabs(os.path.expanduser(name)) or os.sep not in name else None
    interpreter = program and interpreter_of(program)
    to_write_out = program if os.sep not in name else None
    return _if_apart(to_write_out), _if_apart(find(interpreter) if interpreter else None)


def _if_apart(program: str | None) -> str | None:
    if program is None or os.path.dirname(program) in SYSTEM_FOLDERS:
        return None
    folder, name = os.path.split(program)
    # fnm gives each shell a link of its own, which does not last.
    return os.path.join(os.path.realpath(folder), name) if "fnm_multishells" in folder else program


def _folders_in(entry: Any) -> list[str]:
    """In the words of the desktop apps, since reading each entry in full would slow a sync down."""
    with suppress(TypeError, AttributeError):  # A hand-written one has any shape.
        command = entry.get("command") or entry.get("cmd")
        if "mcpctl" in map(os.path.basename, [command, *entry.get("args", [])]):
            return [str(word) for flag, word in pairwise(entry.get("args")) if flag == PATH_FLAG]
        return [os.path.dirname(command), *entry.get("env", {}).get("PATH", "").split(os.pathsep)]
    return []
