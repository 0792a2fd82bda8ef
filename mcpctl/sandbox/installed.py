"""A package of npx or uvx, installed for one server. That then starts without its runner, and so offline."""

import asyncio
import json
import os
import re
import shlex
import shutil
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from mcpctl.config.command_lines import CommandLine, command_line_of
from mcpctl.config.hosts import Host
from mcpctl.config.packages import specs_in
from mcpctl.config.runners import NPX, UVX
from mcpctl.errors import Failed
from mcpctl.formats.values import digest
from mcpctl.sandbox.confinement import Confinement
from mcpctl.sandbox.engines import Engine
from mcpctl.sandbox.installer import Installer
from mcpctl.store import atomic
from mcpctl.store.state_folder import is_old
from mcpctl.system.processes import Finished, Start
from mcpctl.system.programs import SYSTEM_PATH

_DAY_SECONDS = 24 * 3600
_POLL_SECONDS = 0.1
_FOR_THE_PROGRAM = "--env-file --directory --node-options"  # Without the runner they would have no effect.
_FOUND = "mcpctl-found"
# npx runs the package's program through its shell. This one tells what it was to run, and how.
_NPX_SHELL = f"""#!/bin/sh
[ "$npm_lifecycle_event" = npx ] || exec /bin/sh "$@"
printf '\\n{_FOUND}\\n%s\\n%s\\n' "$PATH" "$2"
"""
_UVX_REPORT = f"import os; print('\\n{_FOUND}', os.environ['PATH'], sep='\\n')"


class InstallFailed(Failed):
    stderr = b""


class _Recipe(NamedTuple):
    """It comes from the installation, and so decides nothing but what runs inside the sandbox."""

    path: str  # The folders that go before its PATH.
    line: str  # For sh.


def runner_line(start: Start) -> CommandLine | None:
    """None for a command that is started as it is."""
    program, *args = list(start.command)
    line = command_line_of({"command": program, "args": args})
    if line is None or line.runner not in (NPX, UVX) or line.unclear:
        return None
    return None if line.given(_FOR_THE_PROGRAM) else line


class Installation:
    def __init__(
        self,
        engine: Engine,
        confinement: Confinement,
        start: Start,
        line: CommandLine,
        on_denial: Callable[[Host], None],
    ) -> None:
        assert start.cwd
        self._start, self._line, self._args = start, line, list(start.command[1:])
        self._specs = specs_in(line, self._args)
        self._words = [start.command[0], *self._args[: line.first_word + 1]]  # The rest may hold secrets.
        index = {
            name: value
            for name, value in confinement.installer_env.items()
            if re.search("(?i)registry|index(_url)?$", name)
        }
        self._home = confinement.folder / f"packages-{digest([self._words, index])[:12]}"
        self._installer = Installer(
            engine, confinement, line, self._specs, start.cwd, self._home / "cache", on_denial
        )
        self._runtime = list(dict.fromkeys(self._installer.runtime()))
        # Another Node, or a project that has the package itself, gives another answer.
        self._recipe_file = self._home / f"{digest(list(map(str, self._runtime)))[:12]}.json"

    @property
    def files(self) -> list[Path]:
        """The server may only read them, so that it cannot leave code for its next installation."""
        return [*self._runtime, *self._installer.local_sources(), self._installer.folder]

    async def start(self) -> Start:
        if not (recipe := self._current()):
            async with self._turn():
                recipe = self._current() or await self._renewed()
        self._home.touch()
        own_args = self._args[self._line.first_word + 1 :]
        env = (self._start.env or {}) | self._line.variables
        env["PATH"] = os.pathsep.join([recipe.path, env.get("PATH", SYSTEM_PATH)])
        return self._start._replace(
            command=["/bin/sh", "-c", f'exec {recipe.line} "$@"', "sh", *own_args], env=env
        )

    def _stored(self) -> _Recipe | None:
        with suppress(OSError, ValueError, TypeError):
            return _Recipe(*json.loads(self._recipe_file.read_bytes()))
        return None

    def _current(self) -> _Recipe | None:
        """A version that is not exact is looked up once a day, and local code at each start."""
        ecosystem, recipe = self._line.runner.ecosystem, self._stored()
        if recipe is None or self._installer.local_sources():
            return None
        is_exact = all(each.exact_version(ecosystem) for each in self._specs)
        return recipe if is_exact or self._recipe_file.stat().st_mtime > time.time() - _DAY_SECONDS else None

    async def _renewed(self) -> _Recipe:
        if not any(self._home.glob("*.json")):  # An npx that was stopped halfway never starts again.
            shutil.rmtree(self._installer.folder, ignore_errors=True)
        stored = self._stored()
        self._installer.is_impatient = stored is not None
        done, line = await (self._by_npx if self._line.runner is NPX else self._by_uvx)()
        _, is_found, report = done.stdout.decode(errors="surrogateescape").rpartition(f"\n{_FOUND}\n")
        if done.code == 0 and is_found:
            path, _, told = report.rstrip("\n").partition("\n")
            recipe = _Recipe(path.removesuffix(f"{os.pathsep}{self._installer.path}"), line or told)
        elif stored and not self._installer.local_sources():  # The index may be down.
            recipe = stored
        else:
            error = InstallFailed("its package could not be installed in its sandbox")
            error.stderr = done.stderr
            raise error
        atomic.write(self._recipe_file, json.dumps(recipe).encode())
        _delete_unused(self._home.parent.parent)
        return recipe

    async def _by_npx(self) -> tuple[Finished, None]:
        shell = self._home / "shell"
        shell.write_text(_NPX_SHELL)
        shell.chmod(0o700)
        env = {"npm_config_script_shell": str(shell), "npm_config_yes": "true"}
        return await self._installer.run(*self._words, env=env, reads=[shell]), None

    async def _by_uvx(self) -> tuple[Finished, str]:
        *words, program = self._words
        for spec in self._specs[:1]:
            if spec.at == self._line.first_word:
                if not spec.name:
                    raise Failed(
                        "its sandbox cannot tell which program uvx is to run",
                        "Write uvx --from SOURCE PROGRAM.",
                    )
                words.insert(self._line.start + 1, f"--from={spec.name}{spec.extras}{spec.wanted}")
                program = spec.name
        return await self._installer.run(*words, "python", "-c", _UVX_REPORT), shlex.quote(program)

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        """Several clients may start it at once."""
        from filelock import FileLock, Timeout

        self._home.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._home / "lock")
        while not lock.is_locked:
            try:
                lock.acquire(blocking=False)
            except Timeout:
                await asyncio.sleep(_POLL_SECONDS)
        try:
            yield
        finally:
            lock.release()


def _delete_unused(all_sandboxes: Path) -> None:
    for folder in all_sandboxes.glob("*/packages-*"):
        with suppress(OSError):
            if is_old(folder.stat()):
                shutil.rmtree(folder)
