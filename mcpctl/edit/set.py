"""The work of `set`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from mcpctl.config.aliases import main_spelling
from mcpctl.config.client_ids import CLIENT_IDS, choosing, excluding, no_such_client
from mcpctl.config.entries import Entry, is_patch
from mcpctl.config.mistakes import server_warnings
from mcpctl.config.model import KEYS, SANDBOX
from mcpctl.config.sandbox import marked, unmarked
from mcpctl.config.scopes import Scope
from mcpctl.edit import checks
from mcpctl.edit.amend import Amendment, amend
from mcpctl.edit.assignments import Assignment, read_assignments, unsetting
from mcpctl.edit.changes import Edit, Report
from mcpctl.errors import BadUsage, Invalid
from mcpctl.formats.values import MISSING, Table, lookup, same, with_value
from mcpctl.shell import mcpctl
from mcpctl.state.sources import Declared
from mcpctl.state.state import State


def set_keys(edit: Edit, name: str, scope: Scope | None, words: list[str], unset: list[str]) -> Report:
    state = edit.state
    state.require_readable(scope or Scope.local)
    entry = state.find(name, scope or Scope.local)
    if entry is None:
        raise state.no_such_server(name, scope)
    place = Declared(state.source(scope), name) if scope else state.place_to_change(name, entry.base)
    before = {} if place.raw is MISSING else place.raw
    if not isinstance(before, dict):
        raise Invalid(f"{place.source.path}: '{name}' must be a table")

    assignments = [*(unsetting(key, before) for key in unset), *read_assignments(words)]
    after = unmarked(before)
    for assignment in assignments:
        after = _assign(state, place, after, assignment)
    after = marked(after)
    _check(state.entry_if(place, before), state.entry_if(place, after))
    report = amend(edit, [Amendment(place, after or MISSING)])
    # A patch comes and goes with its keys, and "added" or "removed" would seem to speak of the server.
    report.changes = [replace(each, verb="updated") if each.is_write else each for each in report.changes]
    report.warnings += _overridden(state, place, assignments)
    return edit.all_or_nothing(report)


def _assign(state: State, place: Declared, raw: Table, assignment: Assignment) -> Table:
    path, value = assignment.path, assignment.value
    current = lookup(state.entry_if(place, raw).config, path)
    if assignment.sign != "=":
        value = _changed_list(current, assignment)
    if value is MISSING and current is not MISSING and lookup(main_spelling(raw), path) is MISSING:
        below = state.entry_if(place, raw).base.path
        raise BadUsage(
            f"{assignment.key} comes from {below}, and a patch cannot take a key out",
            "Change it there, or give the key another value.",
        )
    if same(current, value) or (path == (SANDBOX,) and value == {} and isinstance(current, dict)):
        return raw  # Asking for a sandbox again keeps its grants.
    changed = _in_its_spelling(raw, path, value)
    entry = state.entry_if(place, changed)
    if assignment.sign == "-=" and not same(lookup(entry.config, path), value):
        raise BadUsage(
            f"that denial comes from {entry.base.path}, and a patch only adds to those", "Change it there."
        )
    return changed


def _changed_list(current: Any, assignment: Assignment) -> Any:
    key, items = assignment.path[0], assignment.value
    listed = current if isinstance(current, list) else []
    if key == "clients":
        return _changed_clients(current if isinstance(current, list) else None, assignment)
    if assignment.sign == "+=" and key == "args":
        is_there = any(listed[start : start + len(items)] == items for start in range(len(listed)))
        return listed if is_there else listed + items
    if assignment.sign == "+=":
        return listed + [item for item in dict.fromkeys(items) if item not in listed]
    if current is MISSING and key == "enabled_tools":
        raise BadUsage(
            "it has no enabled_tools, and so offers all", "To withhold one, use disabled_tools+=TOOL."
        )
    return MISSING if current is MISSING else [item for item in listed if item not in items]


def _changed_clients(listed: list[str] | None, assignment: Assignment) -> Any:
    ids = assignment.value
    for each in ids:
        if each not in (*CLIENT_IDS, *(listed or [])) or each.startswith("!"):
            raise no_such_client(each)
    changed = (choosing if assignment.sign == "+=" else excluding)(ids, listed)
    return MISSING if changed is None else changed


def _in_its_spelling(raw: Table, path: tuple[str, ...], value: Any) -> Table:
    """The file's own name for the key stays, where that means the same."""
    key = path[0]
    alias = KEYS[key].alias if key in KEYS else None
    if alias in raw and key not in raw:
        changed = _with(raw, (str(alias), *path[1:]), value)
        if same(lookup(main_spelling(changed), path), value):
            return changed
    if alias in raw:
        raw = with_value(raw, (key,), main_spelling(raw).get(key, MISSING))
        raw = with_value(raw, (str(alias),), MISSING)
    return _with(raw, path, value)


def _with(raw: Table, path: tuple[str, ...], value: Any) -> Table:
    """A table goes with its last key, but for the sandbox, which then grants nothing."""
    changed = with_value(raw, path, value)
    is_emptied = (
        value is MISSING and len(path) > 1 and path[0] != SANDBOX and lookup(changed, path[:-1]) == {}
    )
    return _with(changed, path[:-1], MISSING) if is_emptied else changed


def _check(before: Entry, after: Entry) -> None:
    """What was wrong before may stay, so that an invalid entry can be mended one key at a time."""
    name, (was_patch, is_now_patch) = before.name, (is_patch(each.layers[-1].raw) for each in (before, after))
    if was_patch and not is_now_patch and len(before.layers) > 1:
        raise BadUsage(
            "a patch cannot change the command or the url, since a full entry inherits nothing",
            f"Change it in {before.base.path}, or declare it anew in the {before.scope} scope with add.",
        )
    if is_now_patch and not was_patch:
        raise BadUsage(f"'{name}' needs a command or a url", "To remove it:", fix=mcpctl("remove", name))
    known = {*before.defects, *server_warnings(before.config)}
    if new := [each for each in (*after.defects, *server_warnings(after.config)) if each not in known]:
        raise BadUsage(f"cannot change '{name}': {'; '.join(new)}")


def _overridden(state: State, place: Declared, assignments: list[Assignment]) -> Iterator[str]:
    scope = place.source.scope
    yield from checks.if_hidden(state, place.name, scope)
    for layer in state.entry(place.name).layers[1:]:
        patch = main_spelling(layer.raw)
        keys = ", ".join(each.key for each in assignments if lookup(patch, each.path) is not MISSING)
        if keys and layer.scope.rank > scope.rank:
            yield f"the {layer.scope} scope overrides {keys} here. For that, add --scope {layer.scope}."
