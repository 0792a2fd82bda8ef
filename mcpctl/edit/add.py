"""Writes declared servers into one scope's file: the work of `add`, `add-toml` and `import`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from mcpctl.config.aliases import meaning
from mcpctl.config.entries import check_config, is_patch
from mcpctl.config.keys import Role
from mcpctl.config.lock import with_pin
from mcpctl.config.model import NEW_NAME, keys_where
from mcpctl.config.paths import SERVERS, Scope
from mcpctl.config.references import reference_problems
from mcpctl.edit import checks
from mcpctl.edit.changes import Change, Remark, Report, change_scope, explained, held_back
from mcpctl.edit.lock_records import if_unlocked
from mcpctl.formats.values import MISSING, Table, flattened, same
from mcpctl.policy.trust import Grant, Trust
from mcpctl.secrets.detect import literal_secrets
from mcpctl.state.state import Declared, State
from mcpctl.store import ownership
from mcpctl.store.draft import Draft
from mcpctl.store.ownership import Claim, Wanted
from mcpctl.store.transaction import Transaction

_ADDRESS_KEYS = frozenset(keys_where(is_address=True))
_CONNECTION_KEYS = frozenset(keys_where(role=Role.CONNECTION, with_aliases=True))
_DROPPED = "this drops keys of {}. To change one key and keep the rest: mcpctl set NAME KEY=VALUE"


@dataclass(frozen=True)
class NewEntry:
    name: str
    config: Table
    text: str | None = None  # Its TOML with comments, used when the entry is new.


class AddOptions(NamedTuple):
    claim: Claim
    allow_inline_secrets: bool = False
    keep_earlier_keys: bool = False
    grants_trust: bool = True


def why_invalid(name: str, config: Any, *, is_new: bool) -> str | None:
    if not isinstance(config, dict):
        return "must be a table"
    if is_new and not NEW_NAME.fullmatch(name):
        return "a new name may have only letters, digits, - and _"
    if is_patch(config):
        return "has neither command nor url"
    return "; ".join(check_config(config)[1]) or None


def add_servers(
    transaction: Transaction,
    state: State,
    scope: Scope,
    new_entries: list[NewEntry],
    options: AddOptions,
) -> Report:
    """All or nothing: one refusal leaves the file as it is."""
    target, trust = state.paths.target(scope), Trust(state.paths)

    def change(draft: Draft) -> tuple[Report, list[Grant]]:
        report, grants = Report(), []
        for new in new_entries:
            name, path = new.name, (SERVERS, new.name)
            before = draft.table((SERVERS,)).get(name, MISSING)
            report.changes.append(_put(draft, Change(name, scope, target.path, "added"), new, options))
            after = draft.get(path)
            report.remarks += [Remark(_DROPPED, name, key) for key in _dropped_keys(before, after)]
            place = Declared(state.source(scope), name)
            if report.changes[-1].is_write:
                report.remarks += if_unlocked(state, place, after, place.record)
            # Keys or a pin that were there before, and that the user did not type, are not trusted by this.
            if before is MISSING or trust.covers(scope, name, place.content_if(before)):
                grants.append((scope, name, place.content_if(after)))
            elif _all_typed(new.config, after):
                grants.append((scope, name, with_pin(after, {})))
        if report.refusals:
            draft.discard()
            return Report(list(map(held_back, report.changes))), []
        return report, grants

    planned, grants = change_scope(transaction, state.paths, scope, change)
    if options.grants_trust:
        trust.grant_with(transaction, grants)
    written = {change.name for change in planned.changes if change.is_write}
    return Report.of([planned, _warnings(state, scope, [new for new in new_entries if new.name in written])])


def _warnings(state: State, scope: Scope, written: list[NewEntry]) -> Report:
    report = Report()
    for new in written:
        report.warnings += [f"{new.name}: {problem}" for problem in reference_problems(new.config, None)]
        report.warnings += checks.if_hidden(state, new.name, scope)
        report.remarks += checks.entry_warnings(new.name, new.config)
    if any(literal_secrets(new.config) for new in written):
        report.warnings += checks.if_git_tracks(scope, state.paths.file(scope))
    return report


def _dropped_keys(before: Any, after: Any) -> Iterator[str]:
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return
    kept = flattened(meaning(after))
    for path in flattened(meaning(before)):
        if path not in kept and path[0] not in _ADDRESS_KEYS:
            yield ".".join(path)


def _put(draft: Draft, change: Change, new: NewEntry, options: AddOptions) -> Change:
    path, config = (SERVERS, new.name), new.config
    wanted = Wanted(
        config,
        _ADDRESS_KEYS,
        _CONNECTION_KEYS,
        found_in=partial(_found_in, config),
        keep_earlier_keys=options.keep_earlier_keys,
    )
    action, reason = ownership.put(draft, path, wanted, options.claim)
    if action == "added" and new.text:
        draft.texts[path] = new.text
    guarded = change.scope is Scope.project and not options.allow_inline_secrets
    if guarded and action in ("added", "updated"):
        comments = new.text if action == "added" else None
        if refusal := checks.refusal_for_secrets(change, literal_secrets(config), comments):
            return refusal
    return explained(replace(change, action=action, reason=reason), draft, path)


def _found_in(wanted: Table, current: Table) -> Table | None:
    have, want = meaning(current), meaning(wanted)
    keys = _CONNECTION_KEYS | want.keys()
    if all(same(have.get(key), want.get(key)) for key in keys):
        return {key: value for key, value in current.items() if key in keys}
    return None


def _all_typed(typed: Table, entry: Any) -> bool:
    return isinstance(entry, dict) and same(meaning(entry), meaning(typed))
