"""The entries that a sync passes on, by whom they are for."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from mcpctl.clients.adapter import Client
from mcpctl.clients.locations import our_name
from mcpctl.config.compare import effective
from mcpctl.config.entries import Entry
from mcpctl.config.scopes import Scope
from mcpctl.formats.values import Table, without
from mcpctl.policy.restrictions import UntrustedRestrictions
from mcpctl.policy.tool_rules import ToolRules
from mcpctl.secrets.detect import literal_secrets
from mcpctl.state.allow_lists import refusal_by
from mcpctl.state.state import State

# Whom an entry is for: all of a person's projects, a whole team, or one person in one project.
Audience = Literal["user", "shared", "personal"]
_LAZY = "a start on demand"


@dataclass(frozen=True)
class Candidate:
    """A valid entry, with what is true of it for every client."""

    entry: Entry
    audience: Audience
    forced: str | None  # Why every client gets the launcher.
    folder: Path | None  # Where a personal launcher looks for it.
    is_trusted: bool = True
    follows_patches: bool = False  # It is the user's, and its launcher looks at the project.
    is_decoy: bool = False  # It is not for this client, and stands there disabled, to hide another file's.

    @cached_property
    def config(self) -> Table:
        return effective(self.entry.pinned_config)

    @cached_property
    def has_literal_secret(self) -> bool:
        return bool(literal_secrets(self.config))

    def is_for(self, client: Client) -> bool:
        return self.is_decoy or client.is_meant_by(self.entry.config)

    def as_launcher(self, reason: str) -> "Candidate":
        return replace(self, forced=self.forced or reason)


class Candidates(NamedTuple):
    """A name is in both `shared` and `personal` when this person's entry differs from the team's."""

    user: dict[str, Candidate]
    shared: dict[str, Candidate]
    personal: dict[str, Candidate]
    invalid: list[Entry]
    withheld: set[str]  # The user's servers that an untrusted project would restrict.
    forbidden: list[Entry]  # By the `allow` and `deny` of their own scope and those below.

    def without(self, entries: Sequence[Entry]) -> "Candidates":
        """Also without the patches of those."""
        gone = {(each.name, each.path) for each in entries}
        user, shared, personal = (
            {
                name: each
                for name, each in group.items()
                if gone.isdisjoint((name, one.path) for one in each.entry.layers)
            }
            for group in (self.user, self.shared, self.personal)
        )
        return self._replace(user=user, shared=shared, personal=personal)

    def bearing_on(self, names: frozenset[str]) -> "Candidates":
        """Those whose names could clash too, and the personal ones, which decide whether git sees a file."""
        stems = set(map(our_name, names))
        user = {name: each for name, each in self.user.items() if our_name(name) in stems}
        shared = {n: each for n, each in self.shared.items() if our_name(n) in stems or n in self.personal}
        invalid = [entry for entry in self.invalid if entry.name in names and not entry.is_orphan]
        return self._replace(user=user, shared=shared, invalid=invalid, withheld=self.withheld & names)


def candidates_in(state: State, scopes: list[Scope], *, check_trust: bool) -> Candidates:
    def valid(entries: list[Entry], audience: Audience) -> dict[str, Candidate]:
        found = {entry.name: candidate_of(state, entry, audience) for entry in entries if not entry.defects}
        lacking = [name for name, each in found.items() if check_trust and state.trust.pending(each.entry)]
        return found | {name: replace(found[name], is_trusted=False) for name in lacking}

    users = list(filter(state.is_active, state.entries(Scope.user))) if Scope.user in scopes else []
    users = [each for each in users if state.is_allowed(each, Scope.user)]
    teams = _of_the_team(state) if Scope.project in scopes else []
    shared = valid(teams, "shared")
    here = list(_as_they_are_here(state, shared)) if Scope.project in scopes else []
    personal = {name: each for name, each in valid(here, "personal").items() if _differs(state, each, shared)}
    restrictions = UntrustedRestrictions(state)
    withheld = {name for name, each in personal.items() if restrictions.shape(each.entry)}
    invalid = {(e.scope, e.name): e for e in (*users, *teams, *here) if e.defects and not e.is_idle_patch}
    personal = without(personal, *withheld)
    return Candidates(
        valid(users, "user"), shared, personal, list(invalid.values()), withheld, _forbidden(state, scopes)
    )


def _forbidden(state: State, scopes: list[Scope]) -> list[Entry]:
    """One that is switched off breaks no rule."""
    users = state.entries(Scope.user) if state.sources_with_rules and Scope.user in scopes else []
    here = state.entries() if state.sources_with_rules and Scope.project in scopes else []
    entries = [*users, *(each for each in here if each.scope.in_project)]
    return [each for each in entries if state.is_in_use(each) and not state.is_allowed(each, each.scope)]


def candidate_of(state: State, entry: Entry, audience: Audience) -> Candidate:
    return Candidate(entry, audience, _why_launcher(state, entry, audience), state.paths.root)


def without_its_lock(state: State, ours: Candidate) -> Candidate:
    entry = replace(ours.entry, layers=tuple(replace(layer, record={}) for layer in ours.entry.layers))
    return replace(ours, entry=entry, forced=_why_launcher(state, entry, ours.audience))


def is_in_user_files(state: State, name: str) -> bool:
    entry = state.find(name, Scope.user)
    return bool(entry and state.is_in_use(entry) and state.is_allowed(entry, Scope.user))


def _of_the_team(state: State) -> list[Entry]:
    """One with a profile is for some people only. Only the team's own rules shape its files."""
    rules = [each for each in state.sources_with_rules if each.scope.is_shared]
    entries = [
        each for each in state.entries(Scope.project) if each.base.scope.is_shared and not each.profiles
    ]
    return [each for each in entries if each.defects or not refusal_by(rules, each.config)]


def _as_they_are_here(state: State, shared: Container[str]) -> Iterator[Entry]:
    """One that is inactive or forbidden is left out, unless a client would then start a lower scope's."""
    has_own_patterns = state.settings.disabled_tools != state.user_settings.disabled_tools
    has_own_rules = has_own_patterns or any(each.scope.in_project for each in state.sources_with_rules)
    for entry in [entry for entry in state.entries() if has_own_rules or entry.scope.in_project]:
        if state.is_active(entry) and state.is_allowed(entry):
            yield entry
        elif entry.name in shared or is_in_user_files(state, entry.name):
            yield replace(entry, is_held_off=True)


def _differs(state: State, here: Candidate, shared: dict[str, Candidate]) -> bool:
    """From what the user's or the team's entry gives a client."""
    entry = here.entry
    if entry.is_held_off:
        return True
    if not entry.scope.in_project:
        return here.forced not in (None, _LAZY) and _why_launcher(state, entry, "user") in (None, _LAZY)
    teams = shared.get(entry.name)
    needs_a_launcher = here.forced not in (None, _LAZY)  # A setting of one's own is no reason for a copy.
    return not entry.scope.is_shared or teams is None or (needs_a_launcher and not teams.forced)


def _why_launcher(state: State, entry: Entry, audience: Audience) -> str | None:
    assert entry.server
    if entry.server.sandbox:
        return "its sandbox"
    if entry.server.launcher:
        return "launcher = true"
    if entry.is_guarded_in_clients:
        return "tools that the lock guards"
    if audience == "shared":  # Nothing of one person's may shape the team's files.
        patterns = state.source(Scope.project).settings.get("disabled_tools", [])
    elif state.login_of(entry.config):
        return "an mcpctl login"
    else:
        patterns = (state.user_settings if audience == "user" else state.settings).disabled_tools
    if ToolRules(entry.name, entry.server, patterns).may_match_patterns:
        return "[mcpctl] disabled_tools"
    # A remote server holds no memory here, and its own form keeps the client's login.
    is_lazy = entry.is_lazy(audience != "shared" and entry.transport == "stdio" and state.user_settings.lazy)
    return _LAZY if entry.server.launcher is None and (is_lazy or entry.server.idle_timeout_sec) else None
