"""The work of `enable` and `disable`."""

from collections.abc import Iterator
from dataclasses import replace

from mcpctl.config.entries import Entry, is_patch
from mcpctl.config.paths import SERVERS
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Change, Edit, Report
from mcpctl.edit.trust import grant
from mcpctl.errors import Invalid
from mcpctl.formats.values import MISSING
from mcpctl.shell import mcpctl
from mcpctl.state.sources import Declared
from mcpctl.state.state import State
from mcpctl.store.draft import Draft
from mcpctl.store.ledger import Record
from mcpctl.store.merge import rehashed
from mcpctl.store.ownership import DEFAULT_OWNER, Action, record_at


def set_enabled(edit: Edit, names: list[str], scope: Scope | None, enabled: bool) -> Report:
    state, report = edit.state, Report()
    state.require_readable(scope or Scope.local)
    for name in dict.fromkeys(names):
        if (entry := state.find(name, scope or Scope.local)) is None:
            raise state.no_such_server(name, scope)
        if scope:
            report.changes.append(_set_enabled(edit, Declared(state.source(scope), name), enabled))
            report.warnings += _overriding(state, name, scope, enabled)
        else:
            report.changes += _wherever_it_takes(edit, entry, enabled)
    return report


def _wherever_it_takes(edit: Edit, entry: Entry, enabled: bool) -> list[Change]:
    """One's own entry is switched itself. A local patch does it for the team's, or against another patch."""
    changes, local = [], edit.state.source(Scope.local)
    if not entry.base.scope.is_shared:
        changes.append(_set_enabled(edit, edit.state.place_to_change(entry.name, entry.base), enabled))
        edit = edit._replace(state=edit.state_after) if entry.layers[1:] else edit
    if not changes or (entry.layers[1:] and edit.state.entry(entry.name).enabled != enabled):
        changes.append(_set_enabled(edit, Declared(local, entry.name), enabled))
    return [each for each in changes if each.is_write] or changes[:1]


def _set_enabled(edit: Edit, place: Declared, enabled: bool) -> Change:
    state, name, scope = edit.state, place.name, place.source.scope
    below = state.find_below(name, scope)
    target, trust = edit.target(place.source), state.trust_in(place.source)

    def change(draft: Draft) -> tuple[Action, bool]:
        current = draft.table((SERVERS,)).get(name, MISSING)
        if current is not MISSING and not isinstance(current, dict):
            raise Invalid(f"{target.path}: '{name}' must be a table")
        inherits = current is MISSING or is_patch(current)
        record = record_at(draft, (SERVERS, name))
        action = _switch(draft, name, enabled, by_default=below.enabled if below and inherits else True)
        if action == "updated" and record and "enabled" in record.keys:
            # Or the owner's next write would take it for a hand edit.
            keys = rehashed(record.keys, current, draft.get((SERVERS, name)))
            draft.ledger.put((SERVERS, name), replace(record, keys=keys))
        return action, current is MISSING or trust.covers(scope, name, place.content_if(current))

    action, was_trusted = edit.change_servers(place.source, change)
    after = edit.transaction.plan(target).draft.get((SERVERS, name))
    if was_trusted and after is not MISSING:
        grant(edit.transaction, trust, [(scope, name, place.content_if(after))])
    verb = None if action == "unchanged" else "enabled" if enabled else "disabled"
    return Change(name, scope, target.path, action, verb=verb)


def _overriding(state: State, name: str, scope: Scope, enabled: bool) -> Iterator[str]:
    for source in [source for source in state.sources() if source.scope.rank > scope.rank]:
        higher, raw = source.scope, source.servers.get(name)
        if isinstance(raw, dict) and raw.get("enabled", enabled if is_patch(raw) else True) != enabled:
            command = mcpctl("enable" if enabled else "disable", name, scope=higher)
            yield f"the {higher} scope overrides this here. To change that: {command}"


def _switch(draft: Draft, name: str, enabled: bool, *, by_default: bool) -> Action:
    path, key = (SERVERS, name), (SERVERS, name, "enabled")
    current, was = draft.get(path), draft.get(key)
    if (by_default if was is MISSING else was) is enabled:
        return "unchanged"
    if enabled == by_default and current.keys() == {"enabled"}:
        draft.ledger.records.pop(path, None)
        draft.ledger.created_paths.discard(key)
        draft.delete(path)
        return "removed"
    if enabled == by_default and key in draft.ledger.created_paths:
        draft.delete(key)
        return "updated"
    if was is MISSING:
        draft.ledger.created_paths.add(key)
    if current is MISSING:
        draft.ledger.records[path] = Record(DEFAULT_OWNER, None, {})
        draft.set(path, {"enabled": enabled})
        return "added"
    draft.set(key, enabled)
    return "updated"
