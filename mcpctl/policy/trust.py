"""Which of a project's entries the user trusts, bound to the project and the content."""

import shlex
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from mcpctl.config.entries import Entry, Layer
from mcpctl.config.paths import Paths, Scope
from mcpctl.config.references import references_of
from mcpctl.errors import Refused
from mcpctl.formats.values import Table, digest, same, table_at
from mcpctl.store.state import StateFile

VERSION = 1


Grant = tuple[Scope, str, Any]  # With the entry's raw content in that scope.


def _is_sound(stored: Table) -> bool:
    return all(isinstance(names, dict) for scopes in stored["projects"].values() for names in scopes.values())


def needs_trust(scope: Scope, raw: Any) -> bool:
    """Switching a server off starts nothing and sends nothing."""
    return scope is not Scope.user and not same(raw, {"enabled": False})


class Trust:
    def __init__(self, paths: Paths) -> None:
        self._file = StateFile(paths.state / "trust.json", VERSION, _is_sound, "run mcpctl trust again")
        self._root = str(paths.root)

    @cached_property
    def _trusted(self) -> Table:
        return table_at(self._file.read(), ("projects", self._root))

    def covers(self, scope: Scope, name: str, raw: Any) -> bool:
        return not needs_trust(scope, raw) or self._trusted.get(scope, {}).get(name) == digest(raw)

    def pending(self, entry: Entry) -> list[Layer]:
        return [layer for layer in entry.layers if not self.covers(layer.scope, entry.name, layer.raw)]

    def refusal(self, entry: Entry) -> Refused | None:
        pending = self.pending(entry)
        if not pending:
            return None
        changed = entry.name in self._trusted.get(pending[0].scope, {})
        state = "has changed since you trusted it" if changed else "is not trusted yet"
        return Refused(
            f"its entry in {pending[0].path} {state}",
            f"Review it with: mcpctl trust {shlex.quote(entry.name)}",
        )

    def grant(self, grants: Iterable[Grant]) -> None:
        if new := [grant for grant in grants if not self.covers(*grant)]:
            with self._file.update() as stored:
                project = stored.setdefault("projects", {}).setdefault(self._root, {})
                for scope, name, raw in new:
                    project.setdefault(scope, {})[name] = digest(raw)
            self._trusted = project

    def projects(self) -> list[Path]:
        return list(map(Path, table_at(self._file.read(), ("projects",))))

    def trusted_names(self) -> set[str]:
        return {name for names in self._trusted.values() for name in names}

    def revoke(self, names: set[str], scopes: Iterable[Scope] = tuple(Scope)) -> None:
        if names & self.trusted_names():
            with self._file.update() as stored:
                project = table_at(stored, ("projects", self._root))
                for scope in scopes:
                    for name in names:
                        project.get(scope, {}).pop(name, None)
            self._trusted = project


class Inputs(NamedTuple):
    variables: list[str]
    secrets: list[str]


def inputs(entry: Entry) -> Inputs:
    """The names of the variables and the stored secrets that the server would get."""
    references = list(references_of(entry.config))
    variables = {reference.name for reference in references if reference.kind == "variable"}
    if server := entry.server:
        variables |= server.named_variables
    return Inputs(sorted(variables), sorted({r.name for r in references if r.kind == "secret"}))
