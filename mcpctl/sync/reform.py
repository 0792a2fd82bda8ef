"""Takes the keys that others added along when an entry gets another name or form."""

from typing import Any

from mcpctl.clients import convert
from mcpctl.clients.adapter import Client
from mcpctl.config.paths import PASS_VARIABLE
from mcpctl.edit.mending import without_cmd
from mcpctl.formats.values import KeyPath, Table, overlay, same, without
from mcpctl.store import ownership
from mcpctl.store.draft import Draft
from mcpctl.store.merge import additions
from mcpctl.sync.entries import DesiredEntry
from mcpctl.sync.run_entry import NOT_FOR_THE_TEAM


def move(draft: Draft, old: KeyPath, new: KeyPath) -> None:
    draft.renames[old] = new[-1]
    draft.set(new, draft.get(old))
    draft.ledger.put(new, draft.ledger.records[old])
    draft.ledger.drop(old)
    draft.delete(old)


def inherit(
    client: Client, desired: DesiredEntry, draft: Draft, path: KeyPath, earlier: Table, added: Table
) -> None:
    """Gives a new entry what was `added` to the `earlier` one, in another place."""
    add_keys(draft, path, added)
    fit_added_keys(client, desired, draft, path, earlier)


def add_keys(draft: Draft, path: KeyPath, added: Table) -> None:
    ours = draft.get(path)
    draft.set(path, overlay(ours, overlay(added, ours)))  # Ours come first, and win.


def added_to(draft: Draft, path: KeyPath) -> Table:
    record = ownership.record_at(draft, path)
    return additions(draft.get(path), record.keys) if record else {}


def only_changes_form(client: Client, desired: DesiredEntry, current: Table) -> bool:
    """From a program's own entry to its launcher, or back. Added variables then serve the same program."""
    ours = desired.ours.config
    if "command" not in ours or convert.is_launcher(client, current) == bool(desired.theirs.launcher_reason):
        return False
    found = without_cmd(convert.config_or_nothing(client, current))
    return not desired.theirs.launcher_reason or same(found.get("command"), ours["command"])


def fit_added_keys(client: Client, desired: DesiredEntry, draft: Draft, path: KeyPath, before: Any) -> bool:
    """To the form that the entry has been given. Returns whether that changed it."""
    fitted = entry = draft.get(path)
    if entry == desired.theirs.table:
        return False
    if isinstance(before, dict) and before != entry and only_changes_form(client, desired, before):
        fitted = _with_variables_passed(client, desired, entry, added_to(draft, path))
    fitted = as_the_team_may_have_it(client, desired, fitted)
    if is_changed := not same(fitted, entry):
        draft.set(path, fitted)
    return is_changed


def as_the_team_may_have_it(client: Client, desired: DesiredEntry, entry: Table) -> Table:
    if NOT_FOR_THE_TEAM in entry and desired.is_teams_launcher and convert.is_launcher(client, entry):
        return without(entry, NOT_FOR_THE_TEAM)
    return entry


def _with_variables_passed(client: Client, desired: DesiredEntry, entry: Table, added: Table) -> Table:
    """The launcher hands the server only what is declared, so it must be told of what was added."""
    entry = {
        key: without(value, PASS_VARIABLE) if isinstance(value, dict) else value
        for key, value in entry.items()
    }
    config = convert.config_or_nothing(client, overlay(desired.theirs.table, added))
    known = convert.config_or_nothing(client, desired.theirs.table)
    names = sorted(_variables(config) - _variables(known) - {PASS_VARIABLE})
    if not (names and desired.theirs.launcher_reason):
        return entry
    carrier = convert.native(
        client, {"command": "x", "env": {PASS_VARIABLE: " ".join(names)}}, in_project=False
    )
    return overlay(entry, {key: value for key, value in carrier.table.items() if isinstance(value, dict)})


def _variables(config: Table) -> set[str]:
    holders = [config.get(key) for key in ("env", "env_vars")]
    return {
        name for each in holders if isinstance(each, dict | list) for name in each if isinstance(name, str)
    }
