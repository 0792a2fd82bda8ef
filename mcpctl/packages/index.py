"""Asks a runner's own tool about a package, in the folder and the environment that the server would get."""

import asyncio
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from mcpctl.config.entries import Entry
from mcpctl.config.hosts import Host
from mcpctl.config.model import Server
from mcpctl.config.packages import Package, Spec
from mcpctl.config.pins import Pin, as_cutoff
from mcpctl.config.references import reference_problems, references_of
from mcpctl.config.runner_settings import named_variables
from mcpctl.config.runners import UVX
from mcpctl.config.session_variables import belongs_to_session
from mcpctl.connect.prepare import Preparer
from mcpctl.connect.prepared import Prepared
from mcpctl.errors import Failed
from mcpctl.formats.values import Table
from mcpctl.system.processes import Finished, Start, run
from mcpctl.system.programs import SYSTEM_PATH, which

_SECONDS = 180
_QUOTED_LINES, _LONGEST_LINE = 6, 300
_QUICK_AND_PLAIN = {"NO_COLOR": "1", "npm_config_fetch_retries": "0", "pnpm_config_fetch_retries": "0"}


@dataclass(frozen=True)
class Index:
    package: Package
    _prepared: Prepared

    @classmethod
    def of(cls, preparer: Preparer, entry: Entry, package: Package) -> "Index":
        """The server's own token is not needed for this, so a lack of it stops nothing."""
        values = preparer.env_files.readable_values(entry)
        folder = preparer.state.folder_for(entry, "cwd") / os.path.expanduser(entry.config.get("cwd", ""))
        named = named_variables(package.line, {**os.environ, **entry.config.get("env", {})}, folder)

        def is_wanted(name: str, variable: Table) -> bool:
            has_secret = any(each.kind == "secret" for each in references_of(variable))
            is_at_hand = not (has_secret or reference_problems(variable, values))
            return is_at_hand or belongs_to_session(name) or name in named

        declared = entry.config.get("env", {}) | package.line.variables
        env = {name: value for name, value in declared.items() if is_wanted(name, {"env": {name: value}})}
        config = entry.config | {"command": package.line.program, "args": package.index_options, "env": env}
        return cls(package, preparer.prepare(entry, config=config))

    @property
    def options(self) -> list[str]:
        """Those of the runner's that say which index to ask."""
        return self._prepared.server.args

    @property
    def folder(self) -> Path:
        return self._prepared.cwd or Path.cwd()

    @property
    def runner(self) -> str:
        return self._prepared.program()

    def tool(self, *names: str) -> str:
        """The one that came with the runner, else the first on its PATH."""
        path = os.pathsep.join([os.path.dirname(self.runner), self._prepared.env.get("PATH", SYSTEM_PATH)])
        if found := next(filter(None, (which(name, path) for name in names)), None):
            return found
        raise Failed(f"{names[0]} is needed to look up versions, and is not found", "Install it.")

    @property
    def is_confined(self) -> bool:
        return self._prepared.confinement is not None

    async def _ask_in_a_sandbox(self, start: Start, stdin: str) -> Finished:
        """To plan, uv builds a package that has no wheel, which runs its code."""
        from mcpctl.sandbox import denials
        from mcpctl.sandbox.engines import find_engine
        from mcpctl.sandbox.installer import Installer

        confinement, denied = self._prepared.confinement, list[Host]()
        assert confinement
        engine, specs = find_engine(confinement.entry.name), [self.package.spec, *self.package.companions]
        reads = [Path(word.partition("=")[2]) for word in start.command if word.startswith("--project=")]
        with empty_project() as cache, suppress(TimeoutError):
            installer = Installer(
                engine, confinement, self.package.line, specs, self.folder, cache, denied.append
            )
            done = await asyncio.wait_for(installer.run(*start.command, stdin=stdin, reads=reads), _SECONDS)
            if done.code and denied:
                raise Failed("").but(**denials.of_host(confinement, denied[0], "install_domains")._asdict())
            return done
        return Finished(None)

    def ask(self, program: str, *args: str, stdin: str = "", folder: Path | None = None) -> str:
        return self.ask_for_both(program, *args, stdin=stdin, folder=folder)[0]

    def ask_for_both(
        self, program: str, *args: str, stdin: str = "", folder: Path | None = None
    ) -> tuple[str, str]:
        """Returns its stdout and its stderr."""
        server, name = Server(command=program, args=list(args)), Path(program).stem
        asking = replace(
            self._prepared,
            server=server,
            env=_QUICK_AND_PLAIN | (self._prepared.runners_env or self._prepared.env),
        )
        try:
            if self.is_confined and self.package.runner is UVX:
                done = asyncio.run(self._ask_in_a_sandbox(asking.start(), stdin))
            else:
                done = run(
                    asking.start()._replace(cwd=folder or self.folder), stdin=stdin.encode(), seconds=_SECONDS
                )
        except OSError as error:
            raise Failed(f"cannot start {name}: {error.strerror}") from None
        if done.code is None:
            raise Failed(f"{name} gave no answer about {self.package.label} within {_SECONDS} s")
        if done.code:
            said = self._prepared.redactor.text((done.stderr or done.stdout).decode(errors="replace"))
            quoted = [line[:_LONGEST_LINE] for line in said.splitlines() if line.strip()][:_QUOTED_LINES]
            hint = "If the index can be reached and lacks it, set lock_version = false in its entry."
            raise Failed(f"{name} could not look up {self.package.label}", hint, quoted)
        return done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")


def stamp(time: datetime) -> str:
    """Rounded up, so that what was released at that time stays in."""
    return as_cutoff(time + timedelta(seconds=1))


def pin_of(package: Package, version_of: Callable[[Spec], str]) -> Pin:
    others = {each.name: version_of(each) for each in package.companions if each.name}
    return Pin(version_of(package.spec), None, tuple(sorted(others.items())))


def requirements(package: Package) -> list[str]:
    at = "@" if package.runner.ecosystem == "npm" else ""
    return [
        f"{each.name}{each.extras}{at * bool(each.wanted)}{each.wanted}" if each.name else each.text
        for each in (package.spec, *package.companions)
    ]


@contextmanager
def empty_project(*files: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="mcpctl-") as folder:
        for name in files:
            Path(folder, name).write_text("{}")
        yield Path(folder)
