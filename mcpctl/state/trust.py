"""Which of a project's entries the user trusts, bound to the project and the content."""

from pathlib import Path
from typing import Any, NamedTuple

from mcpctl.config.aliases import main_spelling
from mcpctl.config.entries import Entry, Layer, check_config
from mcpctl.config.lock import PIN_KEY
from mcpctl.config.model import SANDBOX
from mcpctl.config.paths import Paths
from mcpctl.config.references import references_of
from mcpctl.config.sandbox import sandbox_of, widens
from mcpctl.config.scopes import Scope
from mcpctl.errors import Refused
from mcpctl.formats.values import MISSING, Table, digest, lookup, same, table_at, without
from mcpctl.shell import mcpctl
from mcpctl.store.disk import Disk
from mcpctl.store.state_file import StateFile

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
    return scope.in_project and not same(raw, {"enabled": False})


def trust_digest(raw: Any) -> str:
    found = [path for path in _IGNORED_BY_0_1 if isinstance(raw, dict) and lookup(raw, path) not in _AS_NONE]
    return digest([raw, *map(".".join, found)] if found else raw)


def _only_narrows(raw: Any, trusted_digest: str, trusted: Any) -> bool:
    """Whether a full entry differs from a trusted one by nothing but a tighter sandbox."""
    if not (isinstance(raw, dict) and isinstance(trusted, dict) and SANDBOX in raw and "command" in raw):
        return False
    before, after = main_spelling(trusted), main_spelling(raw)
    former = without(raw, SANDBOX, "type") | {
        key: trusted[key] for key in (SANDBOX, "type") if key in trusted
    }
    if trust_digest(former) != trusted_digest or not (check_config(before)[0] and check_config(after)[0]):
        return False
    # A reference would read something new.
    reads_more = not {*references_of(after)} <= {*references_of(before)}
    return not (reads_more or widens(sandbox_of(before), sandbox_of(after)))


class Trust(NamedTuple):
    disk: Disk
    file: StateFile
    roots: list[str]  # All checkouts of a repository share what is trusted, which is kept under the first.

    @classmethod
    def of(cls, paths: Paths, disk: Disk) -> "Trust":
        file = StateFile(paths.state_folder / "trust.json", VERSION, _is_sound, "run mcpctl trust again")
        return cls(disk, file, [str(root) for root in (paths.main_root, paths.root) if root])

    @property
    def stored(self) -> Table:
        return self.disk.stored(self.file)

    def versions(self, scope: Scope, name: str) -> Table:
        """What was shown, by digest. The latest comes last."""
        found: Table = {}
        for root in reversed(self.roots):
            found |= versions_in(self.stored, root, scope, name)
        return found

    def covers(self, scope: Scope, name: str, raw: Any) -> bool:
        if not needs_trust(scope, raw):
            return True
        versions = self.versions(scope, name)
        return trust_digest(raw) in versions or any(_only_narrows(raw, *each) for each in versions.items())

    def pending(self, entry: Entry) -> list[Layer]:
        return [layer for layer in entry.layers if not self.covers(layer.scope, entry.name, layer.content)]

    def last_trusted(self, scope: Scope, name: str) -> Any:
        """Masked. None if there is none, or if only its digest was kept."""
        return next(reversed(self.versions(scope, name).values()), None)

    def was_last_pinned(self, entry: Entry) -> bool:
        return PIN_KEY in (self.last_trusted(entry.base.scope, entry.name) or {})

    def refusal(self, entry: Entry) -> Refused | None:
        pending = self.pending(entry)
        if not pending:
            return None
        changed = self.versions(pending[0].scope, entry.name)
        state = "has changed since you trusted it" if changed else "is not trusted yet"
        file, fix = pending[0].path, mcpctl("trust", entry.name)
        return Refused(
            f"its entry in {file} {state}", "Review it with:", fix=fix, code="untrusted", file=file
        )

    def projects(self) -> dict[Path, bool]:
        """Each in which something was trusted, and whether that counts for the project as a whole."""
        projects = table_at(self.stored, ("projects",))
        return {Path(root): bool(scopes.get(Scope.project)) for root, scopes in projects.items()}

    @property
    def covers_project(self) -> bool:
        """Whether its files may shape the user's own servers: once any of the team's entries is trusted."""
        return any(table_at(self.stored, ("projects", root, Scope.project)) for root in self.roots)

    def trusted_names(self) -> set[str]:
        projects = [table_at(self.stored, ("projects", root)) for root in self.roots]
        return {name for project in projects for names in project.values() for name in names}


def versions_in(stored: Table, root: str, scope: str, name: str) -> Table:
    latest = table_at(stored, ("projects", root, scope)).get(name)
    if latest is None:
        return {}
    versions = dict(table_at(stored, ("versions", root, scope, name)))
    last_shown = versions.pop(latest, None)
    return versions | {latest: last_shown}


def store_versions(stored: Table, root: str, scope: str, name: str, versions: Table) -> None:
    for part, value in (("projects", next(reversed(versions), None)), ("versions", versions)):
        if versions:
            stored.setdefault(part, {}).setdefault(root, {}).setdefault(scope, {})[name] = value
        else:
            table_at(stored, (part, root, scope)).pop(name, None)
