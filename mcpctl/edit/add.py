"""Writes declared servers into one scope's file: the work of `add`, `add-toml` and `import`."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from mcpctl.config.aliases import main_spelling
from mcpctl.config.compare import meaning, say_the_same
from mcpctl.config.entries import check_config, is_patch
from mcpctl.config.keys import Role
from mcpctl.config.lock import record_for, with_pin
from mcpctl.config.model import NEW_NAME, SANDBOX, keys_where
from mcpctl.config.paths import SERVERS
from mcpctl.config.pins import Pin
from mcpctl.config.references import reference_problems
from mcpctl.config.sandbox import marked, sandbox_of
from mcpctl.config.scopes import Scope
from mcpctl.edit import checks
from mcpctl.edit.changes import Change, Edit, Remark, Report, held_back, ownership_refusal
from mcpctl.edit.lock_records import if_unlocked, put_record
from mcpctl.edit.trust import Grant, grant
from mcpctl.errors import BadUsage
from mcpctl.formats.values import MISSING, Table, flattened, same
from mcpctl.secrets.detect import literal_secrets
from mcpctl.shell import mcpctl
from mcpctl.state.sources import Declared
from mcpctl.state.state import State
from mcpctl.store import ownership
from mcpctl.store.draft import Draft
from mcpctl.store.ownership import Wanted

_ADDRESS_KEYS = frozenset(keys_where(is_address=True))
_CONNECTION_KEYS = frozenset(keys_where(role=Role.CONNECTION, with_aliases=True))
_PIN_KEPT = "the pin of {} went into the lock. To record its tools too:"
_DROPPED = "this drops keys of {}. To change one key and keep the rest:"


class NewEntry(NamedTuple):
    name: str
    config: Table
    text: str | None = None  # Its TOML with comments, used when the entry is new.
    pin: Pin | None = None  # It goes into the lock, likewise.


def why_invalid(name: str, config: Any, *, is_new: bool) -> str | None:
    if not isinstance(config, dict):
        return "must be a table"
    if is_new and not NEW_NAME.fullmatch(name):
        return "a new name may have only letters, digits, - and _"
    if is_patch(config):
        return "has neither command nor url"
    return "; ".join(check_config(main_spelling(config))[1]) or None


def add_servers(
    edit: Edit, scope: Scope, new_entries: list[NewEntry], *, replaces: bool = False, is_trusted: bool = True
) -> Report:
    """All or nothing. Unless it `replaces` an earlier entry, all but its connection stays."""
    state, source = edit.state, edit.state.source(scope)

    def change(draft: Draft) -> tuple[Report, list[Grant]]:
        report, grants = Report(), []
        for new in new_entries:
            name, path = new.name, (SERVERS, new.name)
            before = draft.table((SERVERS,)).get(name, MISSING)
            report.changes.append(_put(edit, draft, Change(name, scope, source.path, "added"), new, replaces))
            after = draft.get(path)
            report.remarks += [
                Remark(_DROPPED, name, key, ("set", "KEY=VALUE")) for key in _dropped_keys(before, after)
            ]
            place = Declared(source, name)
            if report.changes[-1].is_write:
                report.remarks += if_unlocked(state, place, after, place.record)
            # Keys or a pin that were there before, and that the user did not type, are not trusted by this.
            if before is MISSING or state.trust.covers(scope, name, place.content_if(before)):
                grants.append((scope, name, place.content_if(after)))
            elif isinstance(after, dict) and say_the_same(new.config, after):
                grants.append((scope, name, with_pin(after, {})))
        if report.refusals:
            draft.discard()
            return Report(list(map(held_back, report.changes))), []
        return report, grants

    planned, grants = edit.change_servers(source, change)
    added = {change.name for change in planned.changes if change.action == "added"}
    for new in [new for new in new_entries if new.pin and new.name in added]:
        record = record_for(new.config, new.pin)
        put_record(edit, Declared(source, new.name), record)
        grants.append((scope, new.name, with_pin(new.config, record)))
        planned.remarks.append(Remark(_PIN_KEPT, new.name, command=("lock",)))
    grant(edit.transaction, state.trust, grants if is_trusted else [])
    written = {change.name for change in planned.changes if change.is_write}
    return Report.of([planned, _warnings(state, scope, [new for new in new_entries if new.name in written])])


def _warnings(state: State, scope: Scope, written: list[NewEntry]) -> Report:
    report = Report()
    for new in written:
        report.warnings += [f"{new.name}: {problem}" for problem in reference_problems(new.config, None)]
        report.warnings += checks.if_hidden(state, new.name, scope)
        report.remarks += checks.entry_warnings(new.name, new.config)
    return report


def _dropped_keys(before: Any, after: Any) -> Iterator[str]:
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return
    kept = flattened(meaning(after))
    for path in flattened(meaning(before)):
        if path not in kept and path[0] not in _ADDRESS_KEYS:
            yield ".".join(path)


def _put(edit: Edit, draft: Draft, change: Change, new: NewEntry, replaces: bool) -> Change:
    path = SERVERS, new.name
    config = marked(new.config if replaces else _with_its_sandbox(new.config, draft.get(path)))
    wanted = Wanted(
        config,
        _ADDRESS_KEYS,
        _CONNECTION_KEYS,
        found_in=partial(_found_in, config),
        keep_earlier_keys=not replaces,
    )
    action, reason = ownership.put(
        draft, path, wanted, edit.claim_on(edit.state.source(change.scope), new.name)
    )
    if action == "added" and new.text:
        draft.texts[path] = new.text
    entry = edit.state.entry_if(Declared(edit.state.source(change.scope), new.name), config)
    if entry.problems and not why_invalid(new.name, new.config, is_new=False):
        raise BadUsage(
            f"'{new.name}' keeps its sandbox, and {entry.problems[0]}",
            "Take that out first:",
            fix=mcpctl("set", new.name, unset=SANDBOX),
        )
    if refusal := checks.refusal_by_rules(edit.state, change, entry):
        return refusal
    guarded = change.scope.is_shared and not edit.allow_inline_secrets
    if guarded and action in ("added", "updated"):
        comments = new.text if action == "added" else None
        if refusal := checks.refusal_for_secrets(change, literal_secrets(config), comments):
            return refusal
    return Change(change.name, change.scope, change.path, action, *ownership_refusal(reason, draft, path))


def _with_its_sandbox(config: Table, present: Any) -> Table:
    """Another command keeps the sandbox, and asking for one again keeps its grants."""
    kept = sandbox_of(main_spelling(present)) if isinstance(present, dict) else None
    return config if kept is None or config.get(SANDBOX, True) not in (True, {}) else config | {SANDBOX: kept}


def _found_in(wanted: Table, current: Table) -> Table | None:
    have, want = meaning(current), meaning(wanted)
    keys = _CONNECTION_KEYS | want.keys()
    if all(same(have.get(key), want.get(key)) for key in keys):
        return {key: value for key, value in current.items() if key in keys}
    return None
