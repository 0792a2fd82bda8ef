"""Who may change an entry, and how our keys are merged with those that others added to it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from mcpctl.formats.values import MISSING, KeyPath, Table, same
from mcpctl.store.draft import Draft
from mcpctl.store.ledger import Record, fingerprint

DEFAULT_OWNER = "mcpctl"

Action = Literal["added", "updated", "removed", "unchanged", "skipped", "refused"]


class Outcome(NamedTuple):
    action: Action
    reason: str | None = None


@dataclass(frozen=True)
class Claim:
    owner: str = DEFAULT_OWNER
    adopt: bool = False
    force: bool = False


@dataclass(frozen=True)
class Wanted:
    value: Table
    # Keys that were added for one identity must not silently serve another.
    identity_keys: frozenset[str]
    dependent_keys: frozenset[str]
    found_in: Callable[[Table], Table | None]  # The part of an entry that says the same in other words.
    source: str | None = None
    take_over_equal: bool = False
    keep_earlier_keys: bool = False  # Keep what we wrote before, apart from the dependent keys.


def put(draft: Draft, path: KeyPath, wanted: Wanted, claim: Claim) -> Outcome:
    current = draft.table(path[:-1]).get(path[-1], MISSING)
    record = draft.ledger.records.get(path)
    keys = fingerprint(wanted.value)

    def write(value: Table, keys: Table) -> Outcome:
        draft.ledger.records[path] = Record(claim.owner, wanted.source, keys)
        if same(current, value):
            return Outcome("unchanged")
        draft.set(path, value)
        return Outcome("added" if current is MISSING else "updated")

    if current is MISSING:
        return write(wanted.value, keys)
    if record == Record(claim.owner, wanted.source, keys) and same(current, wanted.value):
        return Outcome("unchanged")
    if record and record.owner != claim.owner and not claim.force:
        return Outcome("refused", "owner-mismatch")
    if not isinstance(current, dict):
        allowed = claim.force or (claim.adopt and not record)
        return write(wanted.value, keys) if allowed else _refusal(record)

    written = record.keys if record else {}
    if wanted.keep_earlier_keys:
        keys = {key: was for key, was in written.items() if key not in wanted.dependent_keys} | keys
        written = {key: was for key, was in written.items() if key in wanted.dependent_keys | {*wanted.value}}
    merged, edited = _merge(current, wanted.value, written)
    can_update = record and not edited and not _strands_keys(current, merged, wanted)
    if can_update and (same(current, merged) or not wanted.take_over_equal):
        return write(merged, keys)
    if (found := wanted.found_in(current)) is not None:
        if record or wanted.take_over_equal or claim.adopt or claim.force:
            return write(current, fingerprint(found))
        return Outcome("unchanged")
    if can_update:
        return write(merged, keys)
    if claim.force or (claim.adopt and not record):
        return write(_exactly(merged, wanted), keys)
    return _refusal(record)


def remove(draft: Draft, path: KeyPath, claim: Claim) -> Outcome:
    record = draft.ledger.records.get(path)
    exists = path[-1] in draft.table(path[:-1])
    if exists and not claim.force:
        if record is None and not claim.adopt:
            return Outcome("refused", "not-owned")
        if record and record.owner != claim.owner:
            return Outcome("refused", "owner-mismatch")
    draft.ledger.records.pop(path, None)
    draft.delete(path)
    return Outcome("removed" if exists else "unchanged")


def was_edited(draft: Draft, path: KeyPath) -> bool:
    """Whether a key that we wrote into the entry now holds something else."""
    current = draft.get(path)
    if current is MISSING:
        return False
    return not isinstance(current, dict) or _merge(current, {}, draft.ledger.records[path].keys)[1]


def added_keys(current: Any, written: Table, prefix: str = "") -> Iterator[str]:
    """What others have put into an entry beside our keys."""
    for key, value in _or_empty(current).items():
        if isinstance(written.get(key), dict):
            yield from added_keys(value, written[key], f"{prefix}{key}.")
        elif key not in written and value:
            yield prefix + key


def _refusal(record: Record | None) -> Outcome:
    return Outcome("refused", "modified" if record else "not-owned")


def _merge(current: Table, wanted: Table, written: Table) -> tuple[Table, bool]:
    """`wanted` in place of what was `written`, and whether that overwrites somebody's edit."""
    merged, edited = dict(current), False
    for key in {**wanted, **written}:
        have, want, was = current.get(key, MISSING), wanted.get(key, MISSING), written.get(key)
        if isinstance(have, dict) and isinstance(was if want is MISSING else want, dict):
            merged[key], edited_below = _merge(have, _or_empty(want), _or_empty(was))
            edited |= edited_below
            if want is MISSING and not merged[key]:
                del merged[key]
        elif not same(have, want):
            edited |= was != (None if have is MISSING else fingerprint(have))
            if want is MISSING:
                del merged[key]
            else:
                merged[key] = want
    return merged, edited


def _or_empty(value: Any) -> Table:
    return value if isinstance(value, dict) else {}


def _exactly(merged: Table, wanted: Wanted) -> Table:
    return {
        key: wanted.value[key] if key in wanted.dependent_keys else value
        for key, value in merged.items()
        if key in wanted.value or key not in wanted.dependent_keys
    }


def _strands_keys(current: Table, merged: Table, wanted: Wanted) -> bool:
    before, after = (
        [entry[key] for key in sorted(wanted.identity_keys & entry.keys())] for entry in (current, merged)
    )
    return not same(before, after) and not same(merged, _exactly(merged, wanted))
