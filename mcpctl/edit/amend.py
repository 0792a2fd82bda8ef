"""Changes entries that are declared already. Each keeps its owner, and its trust or its lack of it."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from mcpctl.config.paths import SERVERS
from mcpctl.edit import checks
from mcpctl.edit.changes import Change, Edit, Report, ownership_refusal
from mcpctl.edit.lock_records import drop_record, if_unlocked, put_record
from mcpctl.edit.trust import grant
from mcpctl.errors import Failed
from mcpctl.formats.values import MISSING, Table, same
from mcpctl.secrets.detect import LiteralSecret
from mcpctl.state.sources import Declared
from mcpctl.store import ownership
from mcpctl.store.draft import Draft
from mcpctl.store.ledger import Record
from mcpctl.store.merge import rehashed


class Amendment(NamedTuple):
    place: Declared
    value: Any  # MISSING removes the entry.
    comes_from: Declared | None = None  # If it is renamed or moved.
    text: str | None = None  # Its TOML with comments, if it is moved.
    may_be_trusted: bool = True

    @property
    def origin(self) -> Declared:
        return self.comes_from or self.place

    @property
    def lock_record(self) -> Table:
        """It goes wherever the entry does."""
        return {} if self.value is MISSING else self.origin.record


def amend(edit: Edit, amendments: list[Amendment]) -> Report:
    """The files are written in the order in which they come."""
    by_file: dict[Path, list[tuple[Amendment, Record | None]]] = defaultdict(list)
    for each in amendments:
        edit.snapshot(each.place.source)
        by_file[each.place.source.path].append((each, _record_after(edit, each)))
    report = Report()
    for of_file in by_file.values():
        changes = edit.change_servers(of_file[0][0].place.source, partial(_amend_all, edit, of_file))
        report.changes += changes
        for (amendment, _), change in zip(of_file, changes, strict=True):
            if change.action in ("added", "updated"):
                report.extend(_follow_up(edit, amendment))
            if change.action == "removed":
                drop_record(edit, amendment.place)
            elif amendment.comes_from and change.action != "refused":
                put_record(edit, amendment.place, amendment.lock_record)
    return report


def _record_after(edit: Edit, amendment: Amendment) -> Record | None:
    origin = amendment.origin
    record = ownership.record_of(edit.snapshot(origin.source).ledger, (SERVERS, origin.name), origin.raw)
    if origin.raw is MISSING or (record and not record.keys):  # New, or a mere switch so far.
        record = Record(edit.claim.owner or ownership.DEFAULT_OWNER, None, {})
    if record is None or amendment.value is MISSING:
        return None
    return replace(record, keys=rehashed(record.keys, origin.raw, amendment.value))


def _amend_all(edit: Edit, amendments: list[tuple[Amendment, Record | None]], draft: Draft) -> list[Change]:
    return [_amend(edit, draft, *each) for each in amendments]


def _amend(edit: Edit, draft: Draft, amendment: Amendment, record: Record | None) -> Change:
    (source, name), path = amendment.place, (SERVERS, amendment.place.name)
    if not same(draft.get(path), amendment.place.raw):
        raise Failed(f"another program has just changed '{name}' in {source.path}", "Run the command again.")
    action, reason = ownership.amend(draft, path, amendment.value, record, edit.claim)
    change = Change(name, source.scope, source.path, action, *ownership_refusal(reason, draft, path))
    if not change.is_write:
        return change
    if draft.get((*path, "enabled")) is MISSING:
        draft.ledger.created_paths.discard((*path, "enabled"))
    if amendment.text:
        draft.texts[path] = amendment.text
    if refusal := _refusal_by_rules(edit, amendment, change):
        return refusal
    if not source.scope.is_shared or edit.allow_inline_secrets:
        return change
    return checks.refusal_for_secrets(change, _new_secrets(amendment), amendment.text) or change


def _refusal_by_rules(edit: Edit, amendment: Amendment, change: Change) -> Change | None:
    """One that is forbidden already can be changed where it is, so that it can be mended step by step."""
    state, place = edit.state, amendment.place
    before = None if amendment.comes_from else state.find(place.name, place.source.scope)
    if amendment.value is MISSING or (before and not state.is_allowed(before, place.source.scope)):
        return None
    return checks.refusal_by_rules(state, change, state.entry_if(place, amendment.value))


def _new_secrets(amendment: Amendment) -> list[LiteralSecret]:
    """Those that are new to its file."""
    stays_in_file = amendment.origin.source.path == amendment.place.source.path
    return checks.new_secrets(amendment.origin.raw if stays_in_file else MISSING, amendment.value)


def _follow_up(edit: Edit, amendment: Amendment) -> Report:
    (source, name), value, state = amendment.place, amendment.value, edit.state
    if amendment.may_be_trusted and state.is_trusted(amendment.origin):
        grant(
            edit.transaction,
            state.trust_in(source),
            [(source.scope, name, amendment.origin.content_if(value))],
        )
    known = checks.entry_warnings(name, amendment.origin.raw)
    remarks = [remark for remark in checks.entry_warnings(name, value) if remark not in known]
    return Report(remarks=[*remarks, *if_unlocked(state, amendment.place, value, amendment.lock_record)])
