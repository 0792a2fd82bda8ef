"""Changes the records of a lock file, in the same transaction as the entries that they belong to."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from mcpctl.config.entries import with_one_record
from mcpctl.config.lock import RECORDS
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Change, Edit, Remark
from mcpctl.formats.values import MISSING, Table
from mcpctl.state.sources import Declared
from mcpctl.state.state import State
from mcpctl.store.draft import Draft, Holder
from mcpctl.store.ownership import Action

NOT_LOCKED = "the lock has no pin or tools for {} as declared now. To lock: mcpctl lock"


def put_record(edit: Edit, place: Declared, record: Table) -> Change:
    """An empty record takes the server out of the lock."""
    source, name = place
    target = edit.state.paths.lock_target(source.scope, source.path)
    action: Action = "unchanged"
    if record != place.record or name in (source.lost_records or ()):
        edit.transaction.snapshot(target, source.lock)
        edit.transaction.change(target, partial(_put, place, record))
        action = (
            "removed" if not record else "updated" if place.record and not source.lost_records else "added"
        )
    return Change(name, source.scope, target.path, action)


def drop_record(edit: Edit, place: Declared) -> None:
    """For an entry that goes. The user's record of a provided server outlasts the user's patch of it."""
    entry = edit.state.find(place.name, place.source.scope)
    if place.source.scope.in_project or not (entry and entry.base.is_provided):
        put_record(edit, place, {})


def _put(place: Declared, record: Table, draft: Draft) -> None:
    if place.source.lost_records and (RECORDS,) not in draft.holders:  # The others come back with it.
        for name, lost in place.source.lost_records.items():
            draft.set((RECORDS, name), lost)
    draft.holders[RECORDS,] = Holder(place.source.scope)
    if record:
        draft.set((RECORDS, place.name), record)
    else:
        draft.delete((RECORDS, place.name))


def carry_own_tools(edit: Edit, old: Declared, new_name: str | None) -> None:
    """Those that this person has accepted for a team's entry, when that is renamed or goes."""
    own = Declared(edit.state.source(Scope.local), old.name)
    if old.source.scope.is_shared and own.raw is MISSING and own.record:
        put_record(edit, own, {})
        if new_name:
            put_record(edit, Declared(own.source, new_name), own.record)


def if_unlocked(state: State, place: Declared, raw: Any, record: Table) -> Iterator[Remark]:
    """For an entry that has just been written. Who has a lock relies on it."""
    if raw is not MISSING and any(source.records for source in state.sources()):
        entry = state.entry_if(place, raw, record)
        if entry.base.is_provided:
            entry = with_one_record(entry, state.source(Scope.user).records.get(place.name, {}))
        has_lock = entry.base.record or state.place_to_change(place.name, entry.base).source.records
        if has_lock and entry.enabled and not entry.defects and not entry.is_locked:
            yield Remark(NOT_LOCKED, place.name)
