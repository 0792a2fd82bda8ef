"""The variables of an entry's `env_file`. None is read before trust."""

import operator
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcpctl import shell
from mcpctl.config.entries import Entry
from mcpctl.config.references import WORKSPACE, BadReference, Values, parse, unset_variables
from mcpctl.config.scopes import Scope
from mcpctl.config.session_variables import changes_what_runs
from mcpctl.errors import Failed, McpctlError, Refused
from mcpctl.formats import env_file
from mcpctl.formats.values import Table, table_at
from mcpctl.problem import Problem
from mcpctl.shell import Fix, mcpctl
from mcpctl.state.state import State
from mcpctl.store import git
from mcpctl.store.target import real
from mcpctl.system.programs import encodable
from mcpctl.system.variables import merged

_USUAL_NAME = ".env"


class EnvFiles:
    def __init__(
        self, state: State, ask: Callable[..., Any] = operator.call, *, opens_pipes: bool = False
    ) -> None:
        """`ask` calls whatever reads the disk. A plan remembers the answers, and a server does not."""
        self._state, self._trust, self._ask = state, state.trust, ask
        self._pipes = env_file.Pipes(state.user_settings.secret_timeout_sec) if opens_pipes else None

    def variables(self, entry: Entry) -> dict[str, str]:
        if "env_file" not in entry.config:
            return {}
        if refusal := self._trust.refusal(entry):
            raise refusal
        path = _path_of(self._state, entry)
        if self.awaits_trust(entry):
            message = f"its env_file {path} is in a project that is not trusted yet"
            raise Refused(message, "Review it with:", fix=mcpctl("trust"), code="untrusted")
        variables = self._load(path)
        if variables is None:
            raise Failed(f"its env_file does not exist: {path}", code="env-file")
        # Trust is in the file's name, so a pull must not be able to change what runs.
        loading = [name for name in variables if changes_what_runs(name)]
        if loading and not self._is_users_own(entry) and self._ask(_is_tracked, path):
            raise Failed(
                f"git tracks its env_file {path}, which therefore cannot set {loading[0]}",
                "Set that in the entry's env, where trust covers it.",
                code="env-file",
            )
        return variables

    def _load(self, path: Path) -> dict[str, str] | None:
        if not self._ask(_is_a_pipe, path):
            variables: dict[str, str] | None = self._ask(env_file.load, path)
            return variables
        if self._pipes is None:
            raise Refused(
                f"its env_file {path} is a pipe, which is read only to start the server", code="env-file"
            )
        return self._pipes.load(real(path))

    def values_with(self, variables: dict[str, str]) -> Values:
        values = self._state.values
        return replace(values, variables=merged(values.variables, variables)) if variables else values

    def readable_values(self, entry: Entry) -> Values | None:
        """None while its file cannot be read."""
        with suppress(McpctlError):
            return self.values_with(self.variables(entry))
        return None

    def problems(self, entry: Entry, config: Table) -> list[Problem]:
        """What the references in `config` lack here. That is the entry or a layer. Trust is none of them."""
        try:
            unset = unset_variables(config, self.values_with(self.variables(entry)))
        except McpctlError as error:
            return [] if isinstance(error, Refused) or entry.defects else [Problem("env-file", error.message)]
        hint, fix = self.hint_for_unset(entry) if unset else (None, None)
        return [
            Problem("unset-variable", message, hint, fix or shell.command("export", name))
            for message, name in unset.items()
        ]

    def warnings(self, entry: Entry) -> list[str]:
        """For a file that was written for a reader that expands, such as Docker Compose."""
        with suppress(McpctlError):
            variables = self.variables(entry)
            return [
                f"{name} in its env_file holds ${{{other}}}, which stays plain text. "
                f"Set {name} in the entry's env, where that is a reference"
                for name, value in variables.items()
                if name not in table_at(entry.config, ("env",))
                for other in [each for each in re.findall(r"\$\{(\w+)", value) if each in variables][:1]
            ]
        return []

    def hint_for_unset(self, entry: Entry) -> tuple[str | None, Fix | None]:
        """Where the project's `.env` has a variable that the entry lacks."""
        path = self._state.paths.root / _USUAL_NAME
        is_trusted = entry.base.scope.in_project or self._trust.covers_project
        may_read = self._ask(os.path.isfile, path) and not self._trust.pending(entry)
        values = self.readable_values(entry) if may_read else None
        if values is None or (not is_trusted and self._ask(_is_tracked, path)):
            return None, None
        with suppress(McpctlError):
            lacking = {name for name in entry.inputs.variables if not values.variables.get(name)}
            in_file = self._ask(env_file.load, path) or {}
            if found := ", ".join(sorted(name for name in lacking if in_file.get(name))):
                scope = None if entry.scope.in_project else Scope.local
                fix = mcpctl("set", entry.name, f"env_file={_USUAL_NAME}", scope=scope)
                return f"{path} has {found}, and is read only if the entry says so:", fix
        return None, None

    def described(self) -> list[str]:
        """What trust in the project would allow."""
        return [
            f"its {entry.config['env_file']} gives variables to your '{entry.name}'"
            for entry in self._state.entries()
            if entry.server and entry.server.env_file and self.awaits_trust(entry)
        ]

    def awaits_trust(self, entry: Entry) -> bool:
        """A user's entry reads the file of whichever folder it is started in, which may be a download."""
        if "env_file" not in entry.config or not entry.user_decides("env_file") or self._trust.covers_project:
            return False
        with suppress(McpctlError):
            return not self._is_users_own(entry) and self._ask(os.path.lexists, _path_of(self._state, entry))
        return False

    def _is_users_own(self, entry: Entry) -> bool:
        """Whether the user file names it, and no project decides which file that is."""
        if not entry.user_decides("env_file"):
            return False
        follows_folder = re.search(rf"\b({WORKSPACE}|PWD)\b", entry.config["env_file"])
        is_fixed = os.path.isabs(_expanded(self._state, entry)) and not follows_folder
        return is_fixed or self._state.paths.start == self._ask(real, Path.home())


def is_read_from_elsewhere(state: State, entry: Entry) -> bool:
    """Whether a project names an env file that is not its own, also by way of a link or a variable."""
    if "env_file" not in entry.config or entry.user_decides("env_file"):
        return False
    with suppress(McpctlError):
        has_variable = "$" in str(entry.config["env_file"]).replace(f"${{{WORKSPACE}}}", "")
        return has_variable or not real(_path_of(state, entry)).is_relative_to(real(state.paths.root))
    return True


def _is_a_pipe(path: Path) -> bool:
    with suppress(OSError):
        return path.is_fifo()
    return False


def _is_tracked(path: Path) -> bool:
    return any(map(git.is_tracked, {path, real(path)}))


def _expanded(state: State, entry: Entry) -> str:
    if entry.defects:
        raise Failed(entry.defects[0])
    try:
        return os.path.expanduser(state.values.expand(parse(entry.config["env_file"])))
    except BadReference as error:
        raise Failed(f"env_file {error}") from None


def _path_of(state: State, entry: Entry) -> Path:
    return state.folder_for(entry, "env_file") / encodable(_expanded(state, entry))
