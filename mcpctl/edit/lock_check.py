"""Which entries a lock is for, and where it disagrees with them. Nothing is started or asked for that."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mcpctl.config.entries import Entry, Layer, for_all_projects
from mcpctl.config.lock import is_record_of
from mcpctl.config.paths import lock_file
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Change
from mcpctl.problem import Code, Problem
from mcpctl.state.sources import Declared
from mcpctl.state.state import State
from mcpctl.store.ownership import Action


def team_view(entry: Entry) -> Entry:
    """Without its patches, which must not shape the lock of the file that declares it."""
    return replace(entry, layers=entry.layers[:1], own_record={})


def is_patched(entry: Entry) -> bool:
    """Whether its patches start something else than its own file does."""
    base = team_view(entry)
    return entry.enabled and (not base.enabled or entry.connection != base.connection)


def entries_to_lock(state: State, names: list[str], scope: Scope | None) -> list[Entry]:
    """Each full entry with its patches, also one that a higher scope hides here."""
    state.require_readable()
    for name in names:
        is_teams = scope is Scope.local and Scope.project in state.scopes_with(name)
        if not state.scopes_with(name) or not (is_teams or scope in (None, *state.scopes_with(name))):
            raise state.no_such_server(name, scope)
    found = {
        (name, entry.base.path): as_the_users(state, entry)
        for name in names or state.names()
        for each in Scope
        if (entry := state.find(name, each)) and not entry.is_idle_patch
    }
    return [entry for entry in found.values() if names or scope in (None, entry.base.scope, entry.scope)]


def as_the_users(state: State, entry: Entry) -> Entry:
    """A provided entry is locked as if the user file declared it, with its patches for all projects."""
    if not entry.base.is_provided:
        return entry
    own = for_all_projects(entry)
    whole = Layer(Scope.user, state.paths.user_file, own.config, entry.base.record)
    return replace(entry, layers=(whole, *entry.layers[len(own.layers) :]))


def shipped_lock(state: State, entry: Entry) -> Path | None:
    """The lock that came with a provided entry and holds it, which no command of the user's moves."""
    users = None if entry.base.scope.in_project else state.find(entry.name, Scope.user)
    if not (users and users.base.is_provided):
        return None
    sources = reversed(state.sources_with(entry.name))
    holding = (
        each
        for each in sources
        if each.is_provided and is_record_of(each.records.get(entry.name, {}), users.config)
    )
    return next((lock_file(each.scope, each.path) for each in holding), None)


def leftovers(state: State, scope: Scope | None) -> Iterator[Declared]:
    for source in [state.source(each) for each in Scope if scope in (None, each)]:
        for place in (Declared(source, name) for name in source.records):
            found = state.find(place.name, source.scope)
            entry = found and as_the_users(state, found)
            layers = [layer for layer in (entry.layers if entry else ()) if layer.path == source.path]
            if not (any(layer.record for layer in layers) or (entry and entry.own_record)):
                yield place


def disagreements(state: State, names: list[str], scope: Scope | None) -> list[Change]:
    """What `lock` would change."""

    def change(place: Declared, action: Action, code: Code, detail: str) -> Change:
        source = place.source
        return Change(
            place.name, source.scope, lock_file(source.scope, source.path), action, Problem(code, detail)
        )

    found = []
    for entry in entries_to_lock(state, names, scope):
        base = team_view(entry)
        due = [base] if base.enabled and (not base.is_locked or state.has_lost_its_lock(base)) else []
        if not due and entry.scope is Scope.local and is_patched(entry) and not entry.is_locked:
            due = [entry]
        for place in (
            state.declared(each.name, each.layers[-1]) for each in due if scope in (None, each.scope)
        ):
            found.append(
                change(place, "updated", "stale", "has changed since it was locked")
                if place.record and not place.source.lost_records
                else change(place, "added", "not-locked", "is not locked")
            )
    gone = [] if names else leftovers(state, scope)
    found += [change(place, "removed", "not-declared", "is locked, but not declared") for place in gone]
    return found
