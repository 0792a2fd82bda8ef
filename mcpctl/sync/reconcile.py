"""Brings one location to its desired state, touching only what mcpctl owns."""

import os
import shlex
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from mcpctl.clients import convert
from mcpctl.clients.locations import Location
from mcpctl.clients.registry import address_keys, connection_keys
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.paths import Scope
from mcpctl.edit.changes import Change, explain_ownership
from mcpctl.formats.values import MISSING, KeyPath, Table, nested, same
from mcpctl.store import ownership
from mcpctl.store.draft import Draft
from mcpctl.store.ledger import Ledger, Record
from mcpctl.store.merge import added_keys
from mcpctl.store.ownership import Claim, Outcome, Wanted
from mcpctl.sync import off_list
from mcpctl.sync.clashes import is_harmful
from mcpctl.sync.desired import DesiredState
from mcpctl.sync.entries import DesiredEntry


@dataclass(frozen=True)
class Reconciler:
    location: Location
    desired: DesiredState
    claim: Claim
    may_prune: bool
    below: Table = field(default_factory=dict)  # The user's entries, if the client merges them into these.

    def reconcile(self, draft: Draft) -> list[Change]:
        table = self.location.table_in(draft.data)
        keys = self._keys_in(draft.table(table))
        changes = [
            self._put(draft, (*table, keys[name]), each) for name, each in self.desired.entries.items()
        ]
        for path in self._leftovers(draft, table, set(keys.values())):
            changes += self._prune(draft, path)
        if self.location.off_list:
            changes += self._switch_off(draft, self.location.off_list)
        if self.location.scope is Scope.project:
            sources = {record.source for record in draft.ledger.records.values()}
            draft.hidden_from_git = self.desired.is_personal or self.location.personal_source in sources
        return changes

    def _keys_in(self, present: Table) -> dict[str, str]:
        """Each desired entry's name in the file. An imported one keeps the name that the client knows."""
        known_as = {convert.usable_name(key): key for key in present if key not in self.desired.entries}
        return {name: name if name in present else known_as.get(name, name) for name in self.desired.entries}

    def _change(self, name: str, outcome: Outcome, owner: str | None = None) -> Change:
        location = self.location
        detail, hint = explain_ownership(outcome.reason, owner)
        return Change(name, location.scope, location.target.path, *outcome, detail, hint, location.client.id)

    def _put(self, draft: Draft, path: KeyPath, desired: DesiredEntry) -> Change:
        client, entry, theirs = self.location.client, desired.ours.entry, desired.theirs
        record, wanted = draft.ledger.records.get(path), self._wanted(desired)
        other_source = self._other_source(record)
        objection = self._objection(desired, path[-1], other_source)
        if objection and _would_write(draft, path, wanted, self.claim):
            return replace(self._change(entry.name, Outcome("refused")), scope=entry.scope, **objection)
        outcome = Outcome("unchanged") if other_source else ownership.put(draft, path, wanted, self.claim)
        change = self._change(entry.name, outcome, record.owner if record else None)
        current = draft.get(path)
        in_other_words = outcome.action == "unchanged" and current != theirs.table
        if in_other_words and not convert.works(client, current):
            detail, hint = "it cannot run as it is written there", "To rewrite it: mcpctl sync --force"
            change = replace(change, action="skipped", reason="unusable", detail=detail, hint=hint)
        launches = theirs.launcher_reason and (not in_other_words or convert.is_launcher(client, current))
        launcher = theirs.launcher_reason if launches else None
        return replace(change, scope=entry.scope, key=path[-1], launcher=launcher, lost=theirs.lost_hints)

    def _wanted(self, desired: DesiredEntry) -> Wanted:
        is_personal = desired.ours.audience == "personal"
        return Wanted(
            desired.theirs.table,
            address_keys(),
            connection_keys(),
            found_in=partial(self._found_in, desired),
            source=self.location.personal_source if is_personal else self.location.source,
            take_over_equal=True,
        )

    def _found_in(self, desired: DesiredEntry, current: Table) -> Table | None:
        if same(current, desired.theirs.table):
            return current
        client = self.location.client
        configs = [] if desired.ours.forced else [desired.ours.config]  # By hand one can write ${input:id}.
        with suppress(Inexpressible):
            configs.append(convert.read(client, desired.theirs.table).config)
        reading = convert.read_as_one_of(client, configs, current)
        # One that the client cannot run is left too, unless forced: a sync after an import starts nothing.
        return reading.carried if reading and (reading.works or not self.claim.force) else None

    def _other_source(self, record: Record | None) -> str | None:
        """The file that this entry was synced from, if that is another one and still there."""
        if record is None or record.owner != self.claim.owner or self.claim.adopt or self.claim.force:
            return None
        is_other = self.location.scope_of(record.source) is None and os.path.exists(record.source or "")
        return record.source if is_other else None

    def _objection(self, desired: DesiredEntry, their_name: str, other_source: str | None) -> Table | None:
        if not desired.ours.is_trusted:
            hint = f"Review it with: mcpctl trust {shlex.quote(desired.ours.entry.name)}"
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

    def _leftovers(self, draft: Draft, table: KeyPath, kept: set[str]) -> list[KeyPath]:
        """What this owner synced here from these sources, and is no longer desired."""
        if not self.may_prune:
            return []
        return [
            path
            for path, record in draft.ledger.records.items()
            if path[:-1] == table
            and path[-1] not in kept
            and record.owner == self.claim.owner
            and self.location.scope_of(record.source)
        ]

    def _prune(self, draft: Draft, path: KeyPath) -> list[Change]:
        name, record, current = path[-1], draft.ledger.records[path], draft.get(path)
        disabled = self.desired.may_stay.get(convert.usable_name(name))
        if disabled and convert.read_as_one_of(self.location.client, [disabled.config], current):
            return [replace(self._change(disabled.entry.name, Outcome("unchanged")), key=name)]
        if ownership.was_edited(draft, path) and not self.claim.force:
            hint = "It is no longer declared. To remove it with that edit, add --force."
            return [replace(self._change(name, Outcome("refused", "modified")), hint=hint)]
        if ownership.remove(draft, path, self.claim).action != "removed":
            return []
        added_later = list(added_keys(current, record.keys))
        scope = self.location.scope_of(record.source) or self.location.scope
        return [replace(self._change(name, Outcome("removed")), scope=scope, lost=added_later)]

    def _switch_off(self, draft: Draft, path: KeyPath) -> list[Change]:
        names = self.desired.switched_off
        return [
            replace(
                self._change(name, outcome), detail="switched off in this project" if name in names else None
            )
            for name, outcome in off_list.update(draft, path, names, may_prune=self.may_prune).items()
        ]


def _would_write(draft: Draft, path: KeyPath, wanted: Wanted, claim: Claim) -> bool:
    current, record = draft.get(path), draft.ledger.records.get(path)
    if current is MISSING:
        return True
    trial = Draft(draft.label, nested(path, current), Ledger({path: record} if record else {}))
    return ownership.put(trial, path, wanted, claim).action != "unchanged"
