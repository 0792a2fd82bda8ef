"""Takes out of one location what is no longer desired there. When in doubt, an entry stays."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from mcpctl.clients import convert
from mcpctl.clients.locations import Location, our_name
from mcpctl.clients.registry import has_address
from mcpctl.edit.changes import Change, explained
from mcpctl.formats.values import MISSING, KeyPath
from mcpctl.store import ownership
from mcpctl.store.draft import Draft
from mcpctl.store.ledger import Record
from mcpctl.store.merge import added_keys
from mcpctl.store.ownership import Claim, Outcome
from mcpctl.sync import shelf
from mcpctl.sync.desired import DesiredState
from mcpctl.sync.sources import Sources


def change_at(location: Location, name: str, outcome: Outcome) -> Change:
    return Change(
        name, location.scope, location.target.path, *outcome, client=location.client.id, table=location.table
    )


@dataclass(frozen=True)
class Pruner:
    location: Location
    desired: DesiredState
    claim: Claim
    sources: Sources
    thorough: bool  # --prune: also what lost its source, and what nothing declares in a project's file.

    def prune(self, draft: Draft, table: KeyPath, kept: set[str]) -> Iterator[Change]:
        kept = kept | self.desired.untouched
        records = {path[-1]: record for path, record in draft.ledger.records.items() if path[:-1] == table}
        for name, record in records.items():
            # A record that knows no address proves nothing about the entry.
            is_ours = record.owner == self.claim.owner and has_address(record.keys)
            if is_ours and name not in kept and not self.sources.is_left_to_main(self.location, name, record):
                yield from self._prune_ours(draft, (*table, name), record)
        if self.thorough and self.location.target.root:
            for name in [name for name in draft.table(table) if name not in records and name not in kept]:
                yield from self._prune_undeclared(draft, (*table, name))

    def _prune_ours(self, draft: Draft, path: KeyPath, record: Record) -> Iterator[Change]:
        name, scope = path[-1], self.location.scope_of(record.source)
        file = self.sources.declaring_file(record)
        if scope is None and os.path.exists(file):  # Only a sync of that config file may prune it.
            return
        change = replace(
            change_at(self.location, name, Outcome("removed")), scope=scope or self.location.scope
        )
        if draft.get(path) is MISSING:
            draft.ledger.drop(path)
            draft.delete(path)
        elif staying := self._may_stay(draft, path):
            yield replace(change_at(self.location, staying, Outcome("unchanged")), key=name)
        elif not self.thorough and self.sources.went_missing(file, our_name(convert.usable_name(name))):
            yield _left_in_place(change, file)
        elif scope or self.thorough:
            yield self._remove(draft, path, change)

    def _remove(self, draft: Draft, path: KeyPath, change: Change) -> Change:
        claim, record = self.claim.at(draft, path), ownership.record_at(draft, path)
        if ownership.was_edited(draft, path) and not claim.force:
            refusal = explained(
                change_at(self.location, path[-1], Outcome("refused", "modified")), draft, path
            )
            return replace(
                refusal, hint="It is no longer declared. To remove it with that edit, add --force."
            )
        added_later = list(added_keys(draft.get(path), record.keys if record else {}))
        is_kept = path[-1] in self.desired.handed_on or shelf.put_away(
            draft, path, self.sources, self.location
        )
        draft.ledger.drop(path)
        draft.delete(path)
        return replace(change, dropped=[] if is_kept else added_later)

    def _prune_undeclared(self, draft: Draft, path: KeyPath) -> Iterator[Change]:
        if not self._may_stay(draft, path) and convert.usable_name(path[-1]) not in self.desired.declared:
            draft.delete(path)
            yield change_at(self.location, path[-1], Outcome("removed"))

    def _may_stay(self, draft: Draft, path: KeyPath) -> str | None:
        """Our name for an entry that is not desired here, and yet says just what ours does."""
        ours = self.desired.may_stay.get(convert.usable_name(path[-1]))
        says_the_same = ours and convert.read_as_one_of(self.location.client, [ours.config], draft.get(path))
        return ours.entry.name if ours and says_the_same else None


def _left_in_place(change: Change, file: Path) -> Change:
    return replace(
        change,
        action="skipped",
        reason="source-missing",
        detail=f"left in place, since {file} went missing",
        hint="If it is gone for good: mcpctl sync --prune",
    )
