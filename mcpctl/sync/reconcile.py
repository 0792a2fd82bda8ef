"""Brings one location to its desired state, touching only what mcpctl owns."""

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from mcpctl import shell
from mcpctl.clients import convert
from mcpctl.clients.locations import Location, our_name
from mcpctl.clients.registry import address_keys, connection_keys
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Change, explained
from mcpctl.formats.documents import Document
from mcpctl.formats.values import MISSING, KeyPath, Table, nested, same
from mcpctl.store import ownership
from mcpctl.store.draft import Draft
from mcpctl.store.ledger import Ledger, Record
from mcpctl.store.ownership import Claim, Outcome, Wanted
from mcpctl.store.transaction import Transaction
from mcpctl.sync import header_commands, hiding, off_list, reform, shelf
from mcpctl.sync.clashes import is_harmful
from mcpctl.sync.desired import DesiredState
from mcpctl.sync.entries import DesiredEntry
from mcpctl.sync.prune import Pruner, change_at
from mcpctl.sync.sources import Sources

Pruning = Literal["none", "ours", "thorough"]


@dataclass(frozen=True)
class Reconciler:
    location: Location
    desired: DesiredState
    claim: Claim
    sources: Sources
    pruning: Pruning
    below: Table = field(default_factory=dict)  # The user's entries, if the client merges them into these.

    def reconcile(self, draft: Draft) -> list[Change]:
        location, table = self.location, self.location.table_in(draft.data)
        draft.holders[table] = location.holder
        keys = self._keys_in(draft.table(table))
        kept = set(keys.values())
        leaving = self.leaving(draft)
        changes, renamed = [], []
        for name, desired in self.desired.entries.items():
            path = (*table, keys[name])
            old_name = self._former_name(name, desired, leaving)
            if old_name and self._rename(draft, (*table, old_name), path, desired):
                changes.append(replace(self._put(draft, path, desired), action="added"))
                renamed.append(change_at(location, old_name, Outcome("removed")))
            else:
                changes.append(self._put(draft, path, desired))
            if changes[-1].action == "added":
                changes[-1] = self._with_earlier_keys(draft, path, name, changes[-1])
            elif changes[-1].action == "refused" and old_name:  # It stays until its successor can be written.
                kept.add(old_name)
        changes += renamed
        shelf.clear_out(draft, table, self.sources, location)
        if self.pruning != "none":
            pruner = Pruner(location, self.desired, self.claim, self.sources, self.pruning == "thorough")
            changes += pruner.prune(draft, table, kept)
        if location.off_list:
            changes += off_list.update(
                draft, location, self.desired, self.sources, may_prune=self.pruning != "none"
            )
        if location.target.root:
            hiding.settle(location, draft, is_personal=self.desired.is_personal)
        return changes

    def _with_earlier_keys(self, draft: Draft, path: KeyPath, name: str, change: Change) -> Change:
        """A new entry gets those that were added to it in another place, or before it was switched off."""
        desired = self.desired.entries[name]
        if name in self.desired.inherited:
            reform.inherit(self.location.client, desired, draft, path, *self.desired.inherited[name])
        names = [desired.ours.entry.name, *self.sources.former_names(desired.ours.entry)]
        return replace(change, dropped=shelf.take_back(draft, path, names))

    def trial(self, transaction: Transaction) -> Draft:
        """The file as it would be. The transaction stays as it is."""
        draft = transaction.snapshot(self.location.target).draft()
        self.reconcile(draft)
        return draft

    def leaving(self, draft: Draft) -> dict[str, str]:
        """Our entries that are no longer desired: from each name that we may have used, to the file's."""
        table = self.location.table_in(draft.data)
        kept = {*self._keys_in(draft.table(table)).values(), *self.desired.untouched}
        keys = [
            path[-1]
            for path, record in draft.ledger.records.items()
            if path[:-1] == table
            and path[-1] not in kept
            and record.owner == self.claim.owner
            and self.location.scope_of(record.source)
        ]
        return {our_name(key): key for key in keys} | {convert.usable_name(key): key for key in keys}

    def _former_name(self, name: str, desired: DesiredEntry, leaving: dict[str, str]) -> str | None:
        """It was renamed, or is a user's entry that gives way to a project's, or comes back."""
        may_give_way = self.location.client.merging and self.location.scope is Scope.user
        names = self.sources.former_names(desired.ours.entry) if leaving else []
        names = [our_name(name), *names] if may_give_way else names
        return next((leaving[each] for each in names if each in leaving), None)

    def _rename(self, draft: Draft, old: KeyPath, new: KeyPath, desired: DesiredEntry) -> bool:
        if (
            draft.get(new) is not MISSING
            or draft.get(old) is MISSING
            or self._objection(desired, new[-1], None)
        ):
            return False
        unforced = Claim(self.claim.owner)
        if _outcome_of(draft, old, self._wanted(draft, old, desired), unforced).action == "refused":
            return False
        reform.move(draft, old, new)
        return True

    def _keys_in(self, present: Table) -> dict[str, str]:
        """Each desired entry's name in the file. An imported one keeps the name that the client knows."""
        known_as = {convert.usable_name(key): key for key in present if key not in self.desired.entries}
        return {name: name if name in present else known_as.get(name, name) for name in self.desired.entries}

    def _put(self, draft: Draft, path: KeyPath, desired: DesiredEntry) -> Change:
        client, entry, theirs = self.location.client, desired.ours.entry, desired.theirs
        before, record = draft.get(path), ownership.record_at(draft, path)
        wanted = self._wanted(draft, path, desired)
        other_source = self._other_source(record, wanted)
        objection = self._objection(desired, path[-1], other_source)
        if objection and _outcome_of(draft, path, wanted, self.claim).action != "unchanged":
            refusal = change_at(self.location, entry.name, Outcome("refused"))
            return replace(refusal, scope=entry.scope, **objection)
        outcome = Outcome("unchanged") if other_source else ownership.put(draft, path, wanted, self.claim)
        if (
            outcome.action != "refused"
            and not objection
            and reform.fit_added_keys(client, desired, draft, path, before)
        ):
            outcome = Outcome("updated")
        change = explained(change_at(self.location, entry.name, outcome), draft, path)
        current = draft.get(path)
        in_other_words = outcome.action == "unchanged" and current != theirs.table
        if in_other_words and not convert.works(client, current):
            detail, hint = "it cannot run as it is written there", "To rewrite it: mcpctl sync --force"
            change = replace(change, action="skipped", reason="unusable", detail=detail, hint=hint)
        launches = theirs.launcher_reason and (not in_other_words or convert.is_launcher(client, current))
        return replace(
            change,
            scope=entry.scope,
            key=path[-1],
            launcher=theirs.launcher_reason if launches else None,
            lost=theirs.lost_hints,
            has_own_header_command=header_commands.is_undeclared(client, desired, current),
            was_deleted=before is MISSING and record is not None and draft.original.content is not None,
            needs_mcpctl=change.is_write
            and desired.is_teams_launcher
            and not convert.is_launcher(client, before),
        )

    def _wanted(self, draft: Draft, path: KeyPath, desired: DesiredEntry) -> Wanted:
        source, origin = self.sources.of(self.location, desired.ours)
        current = draft.get(path)
        keeps_server = (
            isinstance(current, dict)
            and current.get("command") != desired.theirs.table.get("command")
            and reform.only_changes_form(self.location.client, desired, current)
        )
        return Wanted(
            desired.theirs.table,
            frozenset() if keeps_server else address_keys(),
            connection_keys(),
            found_in=partial(self._found_in, desired, self.claim.at(draft, path)),
            source=source,
            origin=origin,
            take_over_equal=True,
        )

    def _found_in(self, desired: DesiredEntry, claim: Claim, current: Table) -> Table | None:
        client = self.location.client
        current = reform.as_the_team_may_have_it(client, desired, current)
        if same(current, desired.theirs.table):
            return current
        if client.misreads(current, self.location.target.path):
            return None
        if client.name_key and current.get(client.name_key) in self.sources.former_names(desired.ours.entry):
            return None
        configs = list(desired.other_forms)  # Ours may have ${input:id}.
        with suppress(Inexpressible):
            configs.append(convert.read(client, desired.theirs.table).config)
        reading = convert.read_as_one_of(client, configs, current)
        # One that the client cannot run is left too, unless forced: a sync after an import starts nothing.
        return reading.carried if reading and (reading.works or not claim.force) else None

    def _other_source(self, record: Record | None, wanted: Wanted) -> str | None:
        """The file that this entry was synced from, if that is another one and still there."""
        if record is None or record.owner != self.claim.owner or self.claim.adopt or self.claim.force:
            return None
        is_mains = record.source == self.location.main_source != wanted.source and not record.origin
        is_other = is_mains or self.location.scope_of(record.source) is None
        return record.source if is_other and os.path.exists(record.source or "") else None

    def _objection(self, desired: DesiredEntry, their_name: str, other_source: str | None) -> Table | None:
        if not desired.ours.is_trusted:
            hint = f"Review it with: mcpctl trust {shell.quote(desired.ours.entry.name)}"
            return {"reason": "untrusted", "detail": "is not trusted", "hint": hint}
        if other_source:
            hint = "Rename one of the two, or take it over with --adopt."
            return {"reason": "other-source", "detail": f"was synced from {other_source}", "hint": hint}
        if is_harmful(self.location.client, self.below.get(their_name), desired.theirs.table):
            return {
                "reason": "clash",
                "detail": "would be merged with the entry of that name in the client's user file",
                "hint": "Rename one of the two. Or import the user's entry, and sync both scopes.",
            }
        return None


def _outcome_of(draft: Draft, path: KeyPath, wanted: Wanted, claim: Claim) -> Outcome:
    current, record = draft.get(path), ownership.record_at(draft, path)
    data = {} if current is MISSING else nested(path, current)
    alone = Draft(draft.label, Document(None, "", data), Ledger({path: record} if record else {}))
    return ownership.put(alone, path, wanted, claim)
