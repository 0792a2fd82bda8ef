"""Keys that others added to an entry belong to a server in a client, and not to a place.

An entry that leaves gives them to the one that arrives for the same server, under whichever name, form or
location. While none does or may take them, as when the server is disabled, they wait in the ledger's stash.
"""

import json
from typing import Any

from mcpctl.clients import convert
from mcpctl.clients.locations import Location
from mcpctl.clients.registry import address_keys
from mcpctl.clients.synced import declared_as
from mcpctl.config.added_variables import PASS_VARIABLE, is_meant_for, passing
from mcpctl.config.entries import Entry
from mcpctl.config.scopes import Scope
from mcpctl.edit.mending import without_cmd
from mcpctl.formats.values import MISSING, KeyPath, Table, digest, flattened, lookup, overlay, same, without
from mcpctl.plan import sources
from mcpctl.plan.desired import Desired
from mcpctl.plan.forms import Form, Placement
from mcpctl.plan.launcher import NOT_FOR_THE_TEAM
from mcpctl.state.state import State
from mcpctl.store import merge, ownership
from mcpctl.store.draft import Draft
from mcpctl.store.merge import additions


def added_to(draft: Draft, path: KeyPath) -> Table:
    record = ownership.record_at(draft, path)
    return additions(draft.get(path), record.keys) if record else {}


def give_up(state: State, desired: Desired, draft: Draft, path: KeyPath) -> list[str]:
    """For an entry that is about to be pruned. Returns the keys that a running server loses by it."""
    record, added = ownership.record_at(draft, path), added_to(draft, path)
    if _is_handed_over(desired, path):
        return []
    entry = _declared(state, desired.location, path[-1]) if added else None
    fits_json = json.loads(json.dumps(added, default=str)) == added  # TOML has dates too.
    if entry and fits_json:
        draft.ledger.stashed[*path[:-1], entry.name] = {"added": added, "for": _identity_at(draft, path)}
        if not state.is_in_use(entry):
            return []
    return list(merge.added_keys(draft.get(path), record.keys if record else {}))


def receive(state: State, desired: Desired, placement: Placement, draft: Draft, path: KeyPath) -> list[str]:
    """For an entry that has just been added. Returns the keys that were for another server, and are lost."""
    for handover in [each for each in desired.handovers if each.to is placement]:
        _add(draft, path, handover.added)
        fit(placement, draft, path, handover.entry)
    entry = placement.ours.entry
    for name in (entry.name, *sources.former_names(state, entry)):
        if kept := draft.ledger.stashed.pop((*path[:-1], name), None):
            if kept["for"] != _identity_at(draft, path):
                return [".".join(key) for key in flattened(kept["added"])]
            _add(draft, path, kept["added"])
    return []


def clear_stash(state: State, desired: Desired, draft: Draft, table: KeyPath) -> None:
    """They may hold a secret, so they are kept only while the server may come back."""
    for path in [path for path in draft.ledger.stashed if path[:-1] == table]:
        is_gone = _declared(state, desired.location, path[-1]) is None and not desired.spares(path[-1])
        if is_gone or draft.get(path) is not MISSING or _is_handed_over(desired, path):
            del draft.ledger.stashed[path]


def _is_handed_over(desired: Desired, path: KeyPath) -> bool:
    return any(each.source is desired.location and each.old_key == path[-1] for each in desired.handovers)


def _declared(state: State, location: Location, their_name: str) -> Entry | None:
    return declared_as(state, their_name, Scope.local if location.scope.in_project else Scope.user)


def _identity_at(draft: Draft, path: KeyPath) -> str:
    record = ownership.record_at(draft, path)
    return identity(record.source if record else None, draft.get(path))


def identity(source: str | None, entry: Table) -> str:
    """Of the server for which keys are stashed."""
    return digest([source, *(entry.get(key) for key in sorted(address_keys()))])


def _add(draft: Draft, path: KeyPath, added: Table) -> None:
    ours = draft.get(path)
    draft.set(path, overlay(ours, overlay(added, ours)))  # Ours come first, and win.


def only_changes_form(placement: Placement, current: Table) -> bool:
    """From a program's own entry to its launcher, or back. Added variables then serve the same program."""
    client, ours, launches = placement.client, placement.ours.config, placement.form is Form.LAUNCHER
    if "command" not in ours or convert.is_launcher(client, current) == launches:
        return False
    found = without_cmd(convert.config_or_nothing(client, current))
    if launches:
        return same(found.get("command"), ours["command"])
    return is_meant_for(str(lookup(found, ("env", PASS_VARIABLE))), placement.ours.entry.config)


def fit(placement: Placement, draft: Draft, path: KeyPath, before: Any) -> bool:
    """Fits the added keys to the form that the entry has been given. Returns whether that changed it."""
    fitted = entry = draft.get(path)
    if entry == placement.theirs.table:
        return False
    if isinstance(before, dict) and before != entry and only_changes_form(placement, before):
        fitted = _with_variables_passed(placement, entry, added_to(draft, path))
    fitted = without_required(placement, fitted)
    if is_changed := not same(fitted, entry):
        draft.set(path, fitted)
    return is_changed


def without_required(placement: Placement, entry: Table) -> Table:
    """For the team's launcher alone."""
    if (
        NOT_FOR_THE_TEAM in entry
        and placement.is_teams_launcher
        and convert.is_launcher(placement.client, entry)
    ):
        return without(entry, NOT_FOR_THE_TEAM)
    return entry


def _with_variables_passed(placement: Placement, entry: Table, added: Table) -> Table:
    """The launcher hands the server only what is declared, so it must be told of what was added."""
    client, written = placement.client, placement.theirs.table
    entry = {
        key: without(value, PASS_VARIABLE) if isinstance(value, dict) else value
        for key, value in entry.items()
    }
    config, known = (convert.config_or_nothing(client, each) for each in (overlay(written, added), written))
    names = _variables(config) - _variables(known) - {PASS_VARIABLE}
    if not (names and placement.form is Form.LAUNCHER):
        return entry
    env = {PASS_VARIABLE: passing(names, placement.ours.entry.config)}
    carrier = convert.native(client, {"command": "x", "env": env}, in_project=False)
    return overlay(entry, {key: value for key, value in carrier.table.items() if isinstance(value, dict)})


def _variables(config: Table) -> set[str]:
    holders = [each for each in map(config.get, ("env", "env_vars")) if isinstance(each, dict | list)]
    return {name for each in holders for name in each if isinstance(name, str)}
