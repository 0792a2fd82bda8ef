"""Changes entries that are declared already. Each keeps its owner, and its trust or its lack of it."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from mcpctl.config.paths import SERVERS, Paths, Scope
from mcpctl.edit import checks
from mcpctl.edit.changes import Change, Report, change_scope, explained
from mcpctl.edit.lock_records import if_unlocked, put_record
from mcpctl.errors import Failed
from mcpctl.formats.values import MISSING, Table, same
from mcpctl.policy.trust import Trust
from mcpctl.secrets.detect import LiteralSecret
from mcpctl.state.state import Declared, Source, State
from mcpctl.store import ownership
from mcpctl.store.draft import Draft
from mcpctl.store.ledger import Record
from mcpctl.store.merge import rehashed
from mcpctl.store.ownership import Claim
from mcpctl.store.snapshot import Snapshot
from mcpctl.store.transaction import Transaction


@dataclass(frozen=True)
class Amendment:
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


@dataclass(frozen=True)
class Amender:
    transaction: Transaction
    state: State
    claim: Claim
    allow_inline_secrets: bool = False

    def plan(self, amendments: list[Amendment]) -> Report:
        """The files are written in the order in which they come."""
        by_file: dict[Path, list[tuple[Amendment, Record | None]]] = defaultdict(list)
        for each in amendments:
            self.snapshot(each.place.source)
            by_file[each.place.source.path].append((each, self._record_after(each)))
        report = Report()
        for of_file in by_file.values():
            source = of_file[0][0].place.source
            amend = partial(self._amend_all, of_file)
            changes = change_scope(self.transaction, self.paths_of(source), source.scope, amend)
            report.changes += changes
            for (amendment, _), change in zip(of_file, changes, strict=True):
                if change.action in ("added", "updated"):
                    report.extend(self._follow_up(amendment))
                if change.action == "removed" or (amendment.comes_from and change.action != "refused"):
                    put_record(self.transaction, self.state, amendment.place, amendment.lock_record)
        return report

    def paths_of(self, source: Source) -> Paths:
        return self.state.paths.of_file(source.scope, source.path)

    def snapshot(self, source: Source) -> Snapshot:
        return self.transaction.snapshot(self.paths_of(source).target(source.scope), source.document)

    def is_trusted(self, declared: Declared) -> bool:
        source, name = declared
        return declared.raw is MISSING or Trust(self.paths_of(source)).covers(
            source.scope, name, declared.content_if(declared.raw)
        )

    def _record_after(self, amendment: Amendment) -> Record | None:
        origin = amendment.origin
        record = ownership.record_of(self.snapshot(origin.source).ledger, (SERVERS, origin.name), origin.raw)
        if origin.raw is MISSING or (record and not record.keys):  # New, or a mere switch so far.
            record = Record(self.claim.owner, None, {})
        if record is None or amendment.value is MISSING:
            return None
        return replace(record, keys=rehashed(record.keys, origin.raw, amendment.value))

    def _amend_all(self, amendments: list[tuple[Amendment, Record | None]], draft: Draft) -> list[Change]:
        return [self._amend(draft, *each) for each in amendments]

    def _amend(self, draft: Draft, amendment: Amendment, record: Record | None) -> Change:
        (source, name), value = amendment.place, amendment.value
        path = (SERVERS, name)
        if not same(draft.get(path), amendment.place.raw):
            raise Failed(
                f"another program has just changed '{name}' in {source.path}", "Run the command again."
            )
        change = Change(
            name, source.scope, source.path, *ownership.amend(draft, path, value, record, self.claim)
        )
        if not change.is_write:
            return explained(change, draft, path)
        if draft.get((*path, "enabled")) is MISSING:
            draft.ledger.created_paths.discard((*path, "enabled"))
        if amendment.text:
            draft.texts[path] = amendment.text
        if source.scope is not Scope.project or self.allow_inline_secrets:
            return change
        return checks.refusal_for_secrets(change, self._new_secrets(amendment), amendment.text) or change

    def _new_secrets(self, amendment: Amendment) -> list[LiteralSecret]:
        """Those that are new to its file."""
        stays_in_file = amendment.origin.source.path == amendment.place.source.path
        return checks.new_secrets(amendment.origin.raw if stays_in_file else MISSING, amendment.value)

    def _follow_up(self, amendment: Amendment) -> Report:
        (source, name), value = amendment.place, amendment.value
        if amendment.may_be_trusted and self.is_trusted(amendment.origin):
            content = amendment.origin.content_if(value)
            Trust(self.paths_of(source)).grant_with(self.transaction, [(source.scope, name, content)])
        known = checks.entry_warnings(name, amendment.origin.raw)
        remarks = [remark for remark in checks.entry_warnings(name, value) if remark not in known]
        return Report(
            remarks=[*remarks, *if_unlocked(self.state, amendment.place, value, amendment.lock_record)],
            warnings=list(checks.if_git_tracks(source.scope, source.path))
            if self._new_secrets(amendment)
            else [],
        )
