"""Which servers the clients should have otherwise after an edit, and in which projects."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from mcpctl.clients.consent import served_projects
from mcpctl.config.scopes import Scope
from mcpctl.errors import McpctlError
from mcpctl.facts.facts import Facts
from mcpctl.facts.program_paths import helpers_of
from mcpctl.formats.values import MISSING, same
from mcpctl.plan import merging, sources
from mcpctl.plan.candidates import candidates_in
from mcpctl.policy.restrictions import restricts
from mcpctl.state.state import State

_Wanted = dict[str, list[Any]]


class StateChange(NamedTuple):
    before: State
    after: State

    def names(self, scope: Scope, named: Iterable[str]) -> set[str]:
        """For the user's files or the project's. One that was `named` counts even if it is as before."""
        (old, untrusted), (new, still_untrusted) = (_wanted(state, scope) for state in self)
        changed = {name for name in old | new if not same(old.get(name, []), new.get(name, []))}
        changed |= (trusted := untrusted - still_untrusted)
        if trusted and Facts(self.after).former_roots:  # What needs no trust has been moved too.
            changed.update(new)
        changed.update(name for name in named if name in new or self._is_gone(name))
        if scope is Scope.user and self.after.trust.covers_project and not self.before.trust.covers_project:
            changed.update(name for name, _ in merging.clashes(Facts(self.after)))
        return changed

    def _is_gone(self, name: str) -> bool:
        entry = self.after.find(name)
        return entry is None or not self.after.is_allowed(entry)

    @property
    def changes_the_gateways(self) -> bool:
        """That changes each server too."""
        with suppress(McpctlError):
            return self.before.user_settings.gateway != self.after.user_settings.gateway
        return True

    def former_names(self, names: set[str]) -> Iterator[str]:
        """A client may still have one, after a rename with --no-sync."""
        for state in self:
            for entry in filter(None, map(state.find, names)):
                yield from (each for each in sources.former_names(state, entry) if not self.after.find(each))

    def restricts(self, name: str) -> bool:
        """Whether the server goes, is switched off or loses a tool. One that is renamed or moved stays."""
        if self.before.renames.links != self.after.renames.links:
            return False
        if self.after.find(name) is None:
            return True
        return any(self._restricts_up_to(name, scope) for scope in Scope)

    def _restricts_up_to(self, name: str, scope: Scope) -> bool:
        old, new = (state.find(name, scope) for state in self)
        if not (old and new and self.after.is_in_use(new)):
            return old is not None
        with suppress(McpctlError):
            known, patterns = (state.settings_up_to(scope).disabled_tools for state in self)
            return restricts(old, new, [each for each in patterns if each not in known])
        return False

    def other_projects(self) -> Iterator[Path]:
        """The trusted ones whose own entries depend on what has changed for the user."""
        old, new = (state.source(Scope.user) for state in self)
        changed = {
            name
            for before, after in ((old.servers, new.servers), (old.records, new.records))
            for name in before | after
            if not same(before.get(name, MISSING), after.get(name, MISSING))
        }
        bears_on_all = _for_all_projects(self.before) != _for_all_projects(self.after)
        for root in (
            {*self.after.trust.projects(), *served_projects(self.after)} if changed or bears_on_all else ()
        ):
            files = [each for each in self.after.at(root).sources() if each.scope.in_project]
            if any(each.servers and (bears_on_all or changed & each.servers.keys()) for each in files):
                yield root


def _for_all_projects(state: State) -> tuple[object, ...]:
    settings = state.source(Scope.user).settings
    return (
        *map(settings.get, ("disabled_tools", "allow", "deny", "lazy", "gateway")),
        state.profiles.names,
        set(state.credentials.logins),
    )


def _wanted(state: State, scope: Scope) -> tuple[_Wanted, set[str]]:
    """By name, all that decides a server's entries in the clients. Then the names that lack trust."""
    wanted: _Wanted = defaultdict(list)
    untrusted: set[str] = set()
    with suppress(McpctlError):  # A file that cannot be read gives nothing.
        state.settings_up_to(Scope.local if scope.in_project else scope)
        user, shared, personal, invalid, *_ = candidates_in(state, [scope], check_trust=True)
        for each in (*user.values(), *shared.values(), *personal.values()):
            entry = each.entry
            where = [each.audience, str(entry.path), state.user_settings.gateway]
            wanted[entry.name].append([*where, entry.pinned_config, each.forced, *helpers_of(state, entry)])
            untrusted.update([] if each.is_trusted else [entry.name])
        for entry in invalid:
            wanted[entry.name].append(entry.config)
    return wanted, untrusted
