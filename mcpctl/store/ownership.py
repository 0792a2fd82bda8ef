"""Who may change or remove an entry."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from mcpctl.formats.values import MISSING, KeyPath, Table, digest, same
from mcpctl.problem import Code
from mcpctl.store.draft import Draft
from mcpctl.store.ledger import Ledger, Record, fingerprint
from mcpctl.store.merge import added_keys, is_edited, merge

DEFAULT_OWNER = "mcpctl"

Action = Literal["added", "updated", "removed", "unchanged", "skipped", "refused"]


class Outcome(NamedTuple):
    action: Action
    reason: Code | None = None


class Subject(NamedTuple):
    """One entry of one file, with the content that it had when the user was asked about it."""

    file: str
    path: KeyPath
    content: str


def subject_at(draft: Draft, path: KeyPath) -> Subject:
    current = draft.get(path)
    return Subject(draft.label, path, "" if current is MISSING else digest(current))


@dataclass(frozen=True)
class Claim:
    owner: str | None = DEFAULT_OWNER  # None in a client's file, where an entry belongs to its declaration.
    adopt: bool = False
    force: bool = False
    consent: frozenset[Subject] = frozenset()  # Where a yes at the prompt stands for `force`.

    def at(self, draft: Draft, path: KeyPath) -> "Claim":
        return replace(self, force=True) if self.consent and subject_at(draft, path) in self.consent else self


class Wanted(NamedTuple):
    value: Table
    # Keys that were added for one identity must not silently serve another.
    identity_keys: frozenset[str]
    dependent_keys: frozenset[str]
    found_in: Callable[[Table], Table | None]  # The part of an entry that says the same in other words.
    source: str | None = None
    origin: str | None = None
    take_over_equal: bool = False
    keeps_other_words: bool = True  # Else an entry that says the same in those is rewritten.
    keep_earlier_keys: bool = False  # Keep what we wrote before, apart from the dependent keys.


def put(draft: Draft, path: KeyPath, wanted: Wanted, claim: Claim) -> Outcome:
    """One branch for each row of the ownership table in docs/safety.md."""
    entry, claim = _Entry(draft, path, wanted, claim.owner), claim.at(draft, path)
    may_adopt = claim.adopt or claim.force

    if entry.is_up_to_date:
        return Outcome("unchanged")
    if entry.current is MISSING:
        return entry.overwrite()
    if not (wanted.keeps_other_words or (entry.record and entry.is_as_written)) and entry.is_equal:
        entry.take_over()
        return put(draft, path, wanted._replace(found_in=lambda _: None), claim)
    if entry.record is None and entry.is_equal:
        return entry.take_over() if may_adopt or wanted.take_over_equal else Outcome("unchanged")
    if entry.record is None:
        return entry.overwrite() if may_adopt else Outcome("refused", "not-owned")
    if _is_anothers(entry.record, claim) and not claim.force:
        return Outcome("refused", "owner-mismatch")
    if entry.is_as_written:
        may_stay = wanted.take_over_equal and wanted.keeps_other_words
        return entry.take_over() if may_stay and entry.would_change and entry.is_equal else entry.update()
    if entry.is_equal:  # Edited, to what is wanted now.
        return entry.take_over()
    return entry.overwrite() if claim.force else Outcome("refused", "modified")


def remove(draft: Draft, path: KeyPath, claim: Claim) -> Outcome:
    exists, record = path[-1] in draft.table(path[:-1]), record_at(draft, path)
    if exists and not claim.at(draft, path).force:
        if record is None and not claim.adopt:
            return Outcome("refused", "not-owned")
        if record and _is_anothers(record, claim):
            return Outcome("refused", "owner-mismatch")
    draft.ledger.drop(path)
    draft.delete(path)
    return Outcome("removed" if exists else "unchanged")


def amend(draft: Draft, path: KeyPath, value: Any, record: Record | None, claim: Claim) -> Outcome:
    """A change that the user spelt out. It loses no edit, so only another owner stands in its way."""
    current, present = draft.table(path[:-1]).get(path[-1], MISSING), record_at(draft, path)
    if same(current, value):
        return Outcome("unchanged")
    if (
        current is not MISSING
        and present
        and _is_anothers(present, claim)
        and not claim.at(draft, path).force
    ):
        return Outcome("refused", "owner-mismatch")
    if record:
        draft.ledger.put(path, record)
    else:
        draft.ledger.drop(path)
    if value is MISSING:
        draft.delete(path)
        return Outcome("removed")
    draft.set(path, value)
    return Outcome("added" if current is MISSING else "updated")


def _is_anothers(record: Record, claim: Claim) -> bool:
    """A record without keys is of a mere switch, which every owner may use."""
    return claim.owner not in (None, record.owner) and bool(record.keys)


def record_of(ledger: Ledger, path: KeyPath, current: Any) -> Record | None:
    """The record of the version that the file holds, which a checkout may have made an earlier one."""
    latest = ledger.records.get(path)
    if path not in ledger.earlier or not isinstance(current, dict):
        return latest
    versions, keys = list(filter(None, [latest, *reversed(ledger.earlier[path])])), fingerprint(current)
    exact = next((each for each in versions if each.keys == keys), None)
    if exact or latest is None:
        return exact
    others = set(added_keys(current, latest.keys))
    fitting = (
        each
        for each in versions
        if not is_edited(current, each.keys) and others.issuperset(added_keys(current, each.keys))
    )
    return next(fitting, latest)


def record_at(draft: Draft, path: KeyPath) -> Record | None:
    return record_of(draft.ledger, path, draft.get(path))


def was_edited(draft: Draft, path: KeyPath) -> bool:
    current, record = draft.get(path), record_at(draft, path)
    return current is not MISSING and record is not None and is_edited(current, record.keys)


class _Entry:
    """An entry in a file beside what is wanted of it: what `put` asks, and the three ways to write it."""

    def __init__(self, draft: Draft, path: KeyPath, wanted: Wanted, owner: str | None) -> None:
        self._draft, self._path, self._wanted = draft, path, wanted
        self.current = draft.table(path[:-1]).get(path[-1], MISSING)
        self.record = record_of(draft.ledger, path, self.current)
        self._owner = owner or (self.record.owner if self.record else DEFAULT_OWNER)
        self._keys = fingerprint(wanted.value)  # What the new record will call ours.
        is_on_record = draft.ledger.records.get(path) == self._record(self._keys)
        self.is_up_to_date = is_on_record and same(self.current, wanted.value)
        self._merged, self._is_edited = wanted.value, True
        if isinstance(self.current, dict) and not self.is_up_to_date:
            self._merge()

    def _merge(self) -> None:
        wanted, written = self._wanted, self.record.keys if self.record else {}
        if wanted.keep_earlier_keys:
            earlier = {key: was for key, was in written.items() if key not in wanted.dependent_keys}
            self._keys = earlier | self._keys
            written = {key: was for key, was in written.items() if key in wanted.value or key not in earlier}
        if self.record:  # A switch that we set, outside the record, is no hand edit.
            made = [key for key in wanted.value if (*self._path, key) in self._draft.ledger.created_paths]
            written = written | {key: fingerprint(self.current[key]) for key in made if key in self.current}
        self._merged, self._is_edited = merge(self.current, wanted.value, written)

    @cached_property
    def _equal_part(self) -> Table | None:
        return self._wanted.found_in(self.current) if isinstance(self.current, dict) else None

    @property
    def is_equal(self) -> bool:
        """It says what is wanted, in whichever words."""
        return self._equal_part is not None

    @cached_property
    def would_change(self) -> bool:
        return not same(self.current, self._merged)

    @property
    def is_as_written(self) -> bool:
        """An update overwrites no edit, and hands no key that others added to another identity."""
        if self._is_edited:
            return False
        keeps_identity = same(self._identity(self.current), self._identity(self._merged))
        return keeps_identity or same(self._merged, self._without_added_dependents())

    def update(self) -> Outcome:
        return self._write(self._merged, self._keys)

    def take_over(self) -> Outcome:
        return self._write(self.current, fingerprint(self._equal_part))

    def overwrite(self) -> Outcome:
        return self._write(self._without_added_dependents(), self._keys)

    def _identity(self, entry: Table) -> list[Any]:
        return [entry[key] for key in sorted(self._wanted.identity_keys & entry.keys())]

    def _without_added_dependents(self) -> Table:
        value, dependent = self._wanted.value, self._wanted.dependent_keys
        return {
            key: value[key] if key in dependent else merged
            for key, merged in self._merged.items()
            if key in value or key not in dependent
        }

    def _record(self, keys: Table) -> Record:
        return Record(self._owner, self._wanted.source, keys, self._wanted.origin)

    def _write(self, value: Table, keys: Table) -> Outcome:
        self._draft.ledger.put(self._path, self._record(keys))
        if same(self.current, value):
            return Outcome("unchanged")
        self._draft.set(self._path, value)
        return Outcome("added" if self.current is MISSING else "updated")
