"""Which of a project's entries the user trusts, bound to the project and the content."""

import json
from collections.abc import Iterable
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mcpctl import shell
from mcpctl.config.entries import Entry, Layer
from mcpctl.config.header_command import NAME_VARIABLE, URL_VARIABLE, header_variables
from mcpctl.config.lock import PIN_KEY
from mcpctl.config.paths import OVERLAY_NAMES, Paths, Scope
from mcpctl.config.references import references_of
from mcpctl.errors import Refused
from mcpctl.formats.values import MISSING, Table, digest, lookup, same, table_at
from mcpctl.secrets.mask import shown
from mcpctl.store.state_file import StateFile

if TYPE_CHECKING:
    from mcpctl.store.transaction import Transaction

VERSION = 1
WHOLE_PROJECT = "[project]"  # In the place of an entry's name, for a project that has none to trust.

# What was trusted while these had no effect does not cover them.
_IGNORED_BY_0_1 = (
    ("inherit_env",),
    ("env_file",),
    ("http_headers_helper",),
    ("oauth_resource",),
    ("oauth", "authorization_params"),
    ("oauth", "assume_pkce"),
    ("oauth", "allow_other_issuer"),
)
_AS_NONE = (MISSING, False)

Grant = tuple[Scope, str, Any]  # With the entry's content in that scope, and its pin.


class Version(NamedTuple):
    """One content of one entry, as it is trusted."""

    root: str
    scope: str
    name: str
    digest: str
    shown: Any  # With its secrets masked, to show later what has changed.


def _is_sound(stored: Table) -> bool:
    """`projects` has the latest digest of each entry, and `versions` all of them, with their content."""
    return all(
        isinstance(value, kind)
        for part, kind in ((stored["projects"], str), (stored.get("versions", {}), dict))
        for scopes in part.values()
        for names in scopes.values()
        for value in names.values()
    )


def needs_trust(scope: Scope, raw: Any) -> bool:
    """Switching a server off starts nothing and sends nothing."""
    return scope is not Scope.user and not same(raw, {"enabled": False})


def _digest(raw: Any) -> str:
    found = [path for path in _IGNORED_BY_0_1 if isinstance(raw, dict) and lookup(raw, path) not in _AS_NONE]
    return digest([raw, *map(".".join, found)] if found else raw)


def masked(raw: Any) -> Any:
    """As JSON can hold it."""
    return json.loads(json.dumps(shown(raw, None) if isinstance(raw, dict) else {}, default=str))


class Trust:
    def __init__(self, paths: Paths) -> None:
        self._file = StateFile(
            paths.state_folder / "trust.json", VERSION, _is_sound, "run mcpctl trust again"
        )
        # All checkouts of a repository share what is trusted, which is kept under the main one.
        self._roots = [str(root) for root in (paths.main_root, paths.root) if root]

    @cached_property
    def _stored(self) -> Table:
        return self._file.read()

    def _versions(self, scope: Scope, name: str) -> Table:
        """What was shown, by digest. The latest comes last."""
        found: Table = {}
        for root in reversed(self._roots):
            found |= _versions_in(self._stored, root, scope, name)
        return found

    def covers(self, scope: Scope, name: str, raw: Any) -> bool:
        return not needs_trust(scope, raw) or _digest(raw) in self._versions(scope, name)

    def pending(self, entry: Entry) -> list[Layer]:
        return [layer for layer in entry.layers if not self.covers(layer.scope, entry.name, layer.content)]

    def last_trusted(self, scope: Scope, name: str) -> Any:
        """Masked. None if there is none, or if only its digest was kept."""
        return next(reversed(self._versions(scope, name).values()), None)

    def was_last_pinned(self, entry: Entry) -> bool:
        return PIN_KEY in (self.last_trusted(entry.base.scope, entry.name) or {})

    def refusal(self, entry: Entry) -> Refused | None:
        pending = self.pending(entry)
        if not pending:
            return None
        changed = self._versions(pending[0].scope, entry.name)
        state = "has changed since you trusted it" if changed else "is not trusted yet"
        return Refused(
            f"its entry in {pending[0].path} {state}",
            f"Review it with: mcpctl trust {shell.quote(entry.name)}",
        )

    def grant(self, grants: Iterable[Grant]) -> None:
        self._change(self._new_versions(grants), [])

    def grant_with(self, transaction: "Transaction", grants: list[Grant]) -> None:
        self.change_with(transaction, self._new_versions(grants), [])

    def change_with(
        self, transaction: "Transaction", trusted: list[Version], distrusted: list[Version]
    ) -> None:
        # One that was revoked meanwhile must not come back with a redo.
        distrusted = [each for each in distrusted if each.digest in _versions_in(self._stored, *each[:3])]
        transaction.command.trusted += [version._asdict() for version in trusted]
        transaction.command.distrusted += [version._asdict() for version in distrusted]
        transaction.preparations.append(lambda: self._change(trusted, distrusted))

    def _new_versions(self, grants: Iterable[Grant]) -> list[Version]:
        return [
            Version(self._roots[0], scope, name, _digest(raw), masked(raw))
            for scope, name, raw in grants
            # A project's switch needs no trust to be obeyed, and some to reach a user's own files.
            if (scope is Scope.project or needs_trust(scope, raw))
            and _digest(raw) not in self._versions(scope, name)
        ]

    def _change(self, trusted: list[Version], distrusted: list[Version]) -> None:
        if not trusted and not distrusted:
            return
        with self._file.update() as stored:
            for version in distrusted:
                kept = _versions_in(stored, *version[:3])
                kept.pop(version.digest, None)
                _store_versions(stored, *version[:3], kept)
            for version in trusted:
                kept = _versions_in(stored, *version[:3])
                _store_versions(stored, *version[:3], kept | {version.digest: version.shown})
        self._stored = stored

    def projects(self) -> dict[Path, bool]:
        """Each in which something was trusted, and whether that counts for the project as a whole."""
        projects = table_at(self._stored, ("projects",))
        return {Path(root): bool(scopes.get(Scope.project)) for root, scopes in projects.items()}

    @property
    def covers_project(self) -> bool:
        """Whether its files may shape the user's own servers: once any of the team's entries is trusted."""
        return any(table_at(self._stored, ("projects", root, Scope.project)) for root in self._roots)

    def grant_project(self) -> None:
        self.grant([(Scope.project, WHOLE_PROJECT, {})])

    def trusted_names(self) -> set[str]:
        projects = [table_at(self._stored, ("projects", root)) for root in self._roots]
        return {name for project in projects for names in project.values() for name in names}

    def revoke(self, names: set[str]) -> None:
        """In all their versions."""
        if names & self.trusted_names():
            with self._file.update() as stored:
                for root, scope, name in product(self._roots, OVERLAY_NAMES, names):
                    _store_versions(stored, root, scope, name, {})
            self._stored = stored


def _versions_in(stored: Table, root: str, scope: str, name: str) -> Table:
    latest = table_at(stored, ("projects", root, scope)).get(name)
    if latest is None:
        return {}
    versions = dict(table_at(stored, ("versions", root, scope, name)))
    last_shown = versions.pop(latest, None)
    return versions | {latest: last_shown}


def _store_versions(stored: Table, root: str, scope: str, name: str, versions: Table) -> None:
    for part, value in (("projects", next(reversed(versions), None)), ("versions", versions)):
        if versions:
            stored.setdefault(part, {}).setdefault(root, {}).setdefault(scope, {})[name] = value
        else:
            table_at(stored, (part, root, scope)).pop(name, None)


class Inputs(NamedTuple):
    variables: list[str]
    secrets: list[str]


def inputs(entry: Entry) -> Inputs:
    """The names of the variables and the stored secrets that the server would get."""
    references = list(references_of(entry.config))
    variables = {reference.name for reference in references if reference.kind == "variable"}
    if server := entry.server:
        variables |= server.named_variables | (header_variables(entry.config) - {NAME_VARIABLE, URL_VARIABLE})
    return Inputs(sorted(variables), sorted({r.name for r in references if r.kind == "secret"}))
