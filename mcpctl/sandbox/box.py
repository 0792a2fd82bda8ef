"""The sandbox of one running server."""

import os
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from mcpctl.config.hosts import Host
from mcpctl.errors import Failed
from mcpctl.formats.values import Table
from mcpctl.problem import Problem
from mcpctl.sandbox import denials
from mcpctl.sandbox.confinement import Confinement
from mcpctl.sandbox.engines import find_engine, try_engine
from mcpctl.sandbox.installed import Installation, runner_line
from mcpctl.sandbox.installer import own_caches
from mcpctl.sandbox.launch import base_view, confined
from mcpctl.sandbox.proxy import Proxy
from mcpctl.sandbox.runtime import files_of_program, files_of_script
from mcpctl.sandbox.view import Access, View
from mcpctl.store.target import real
from mcpctl.system.processes import Start

_MOST_REPORTED = 100  # Hosts. A server could make up any number.


class Box:
    def __init__(self, confinement: Confinement, on_denial: Callable[[Problem], None]) -> None:
        """`on_denial` hears of each denial once."""
        self._confinement, self._on_denial = confinement, on_denial
        self._engine = find_engine(confinement.entry.name)
        self._reported: set[Problem] = set()
        self._cwd, self._is_installed = Path("/"), False
        self.view = View()
        self.refusals = 0  # How often its proxy has refused, or failed.
        self._last_refusal: Problem | None = None

    @asynccontextmanager
    async def around(self, start: Start) -> AsyncIterator[Start]:
        """Gives the start that is confined. It installs the server's package first."""
        assert start.cwd and start.env is not None
        confinement, self._cwd = self._confinement, start.cwd
        cache, args = confinement.folder / "cache", list(start.command[1:])
        cache.mkdir(parents=True, exist_ok=True)
        start = start._replace(env=(env := own_caches(cache) | start.env))
        if line := runner_line(start):
            self._is_installed, args = True, args[line.first_word + 1 :]
            on_denial = partial(self._deny, key="install_domains")
            installation = Installation(self._engine, confinement, start, line, on_denial)
            start = await installation.start()
            files = installation.files
        else:
            files = [*files_of_script(args, self._cwd), *self._pythons_of_granted_environments(args, env)]
        self.view, self.refusals = base_view(confinement, Path(start.command[0]), env), 0
        for path in files:
            self.view.show(path)
        self.view.show(cache, Access.WRITE)
        confinement.grant(self.view)
        if problem := denials.of_arguments(args, confinement, self.view, self._cwd):
            self._report(problem)
        proxy = Proxy(confinement.hosts, confinement.installer_env, self._deny)
        proxy.on_failure = lambda why: self._refuse(
            Problem("failed", f"its sandbox allows that host, but {why}")
        )
        async with confined(self._engine, confinement, start, self.view, proxy) as wrapped:
            yield wrapped

    def _pythons_of_granted_environments(self, args: list[str], env: dict[str, str]) -> Iterator[Path]:
        """`uv run` deletes a virtual environment whose Python it cannot find."""
        confinement = self._confinement
        grants = [real(each) for key in ("allow_read", "allow_write") for each in confinement.paths(key)]
        named = [Path(os.path.normpath(self._cwd / word.rpartition("=")[2])) for word in args]
        for folder in {*grants, *(up for each in (self._cwd, *named) for up in (each, *each.parents))}:
            python = folder / ".venv/bin/python"
            if any(map(folder.is_relative_to, grants)) and os.path.islink(python):
                yield from files_of_program(
                    python.parent / os.readlink(python), env, confinement.state.paths.root
                )

    def _deny(self, host: Host, key: str = "allowed_domains") -> None:
        self._refuse(self._report(denials.of_host(self._confinement, host, key)))

    def _refuse(self, problem: Problem) -> None:
        self.refusals, self._last_refusal = self.refusals + 1, problem

    def _report(self, problem: Problem) -> Problem:
        if problem not in self._reported and len(self._reported) < _MOST_REPORTED:
            self._reported.add(problem)
            self._on_denial(problem)
        return problem

    def refusal_of(self, params: Table) -> Problem | None:
        """Before a request goes out."""
        problem = denials.of_creating(params, self._confinement, self.view, self._cwd)
        return problem and self._report(problem)

    def cause_of(self, said: str, params: Table, since: int = 0) -> Problem | None:
        """For a failure. `since` is the count of `refusals` from before the work that has failed."""
        if self.refusals > since:
            return self._last_refusal
        problem = denials.of_failure(said, denials.Call.of(params), self._confinement, self.view, self._cwd)
        return problem and self._report(problem)

    def cause_of_no_start(self, said: str) -> Problem | None:
        """A package needs no files of the project to start, and another program often does."""
        cause = self.cause_of(said, {})
        return cause or (
            None if self._is_installed else denials.of_its_folder(self._confinement, self.view, self._cwd)
        )

    def engines_failure(self) -> Failed | None:
        """For a server that has ended before it answered."""
        return try_engine(self._engine)
