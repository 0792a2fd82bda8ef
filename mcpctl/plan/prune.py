"""Takes out of one location what is no longer desired there. When in doubt, an entry stays."""

from collections.abc import Iterator
from typing import NamedTuple

from mcpctl.clients import convert
from mcpctl.clients.locations import SERVING_ENTRIES, our_name
from mcpctl.clients.registry import has_address
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import ownership_refusal
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import MISSING, KeyPath
from mcpctl.plan import added_keys, sources
from mcpctl.plan.desired import Desired
from mcpctl.plan.planned import Operation, operation_at
from mcpctl.problem import Problem
from mcpctl.shell import mcpctl
from mcpctl.store import ownership
from mcpctl.store.draft import Draft
from mcpctl.store.ledger import Record
from mcpctl.store.ownership import Claim


class Pruner(NamedTuple):
    facts: Facts
    desired: Desired
    claim: Claim
    thorough: bool  # --prune: also what lost its source, and what nothing declares in a project's file.

    def prune(self, draft: Draft, table: KeyPath, kept: set[str]) -> Iterator[Operation]:
        location, spares = self.desired.location, self.desired.spares
        for name in [
            name for name in draft.table(table) if convert.usable_name(name) in self.desired.superseded
        ]:
            draft.ledger.drop((*table, name))
            draft.delete((*table, name))
            yield operation_at(location, convert.usable_name(name), "removed", key=name)
        records = {path[-1]: record for path, record in draft.ledger.records.items() if path[:-1] == table}
        for name, record in records.items():
            # A record that knows no address proves nothing about the entry.
            is_ours = not (name in kept or spares(name)) and has_address(record.keys)
            if is_ours and not sources.is_left_to_main(self.facts.state, location, name, record):
                yield from self._prune_ours(draft, (*table, name), record)
        present = draft.table(table) if self.thorough and location.target.root else {}
        # One without an address is a switch, or has the settings of an editor's extension.
        for name in [name for name, entry in present.items() if has_address(entry)]:
            is_known = name in records or name in kept or convert.usable_name(name) in self.desired.declared
            if not (is_known or spares(name) or self._may_stay(draft, (*table, name))):
                draft.delete((*table, name))
                yield operation_at(location, name, "removed")

    def _prune_ours(self, draft: Draft, path: KeyPath, record: Record) -> Iterator[Operation]:
        location, name = self.desired.location, path[-1]
        scope, file = location.scope_of(record.source), sources.declaring_file(self.facts.state, record)
        if scope is None and self.facts.exists(file):  # Only a sync of that config file may prune it.
            return
        if draft.get(path) is MISSING:
            draft.ledger.drop(path)
            draft.delete(path)
        elif staying := self._may_stay(draft, path):
            yield operation_at(location, staying, "unchanged", key=name, is_off=True)
        elif not (self.thorough or name in SERVING_ENTRIES) and sources.has_lost_its_source(
            self.facts, location, record, our_name(convert.usable_name(name))
        ):
            why, fix = f"left in place, since {file} went missing", mcpctl("sync", prune=True)
            problem = Problem("source-missing", why, "If it is gone for good:", fix)
            yield operation_at(location, name, "skipped", problem, scope=scope or location.scope)
        elif scope or self.thorough:
            yield self._remove(draft, path, scope or location.scope)

    def _remove(self, draft: Draft, path: KeyPath, scope: Scope) -> Operation:
        location, name = self.desired.location, path[-1]
        if ownership.was_edited(draft, path) and not self.claim.at(draft, path).force:
            hint = "It is no longer declared. To remove it with that edit, add --force."
            problem, subject = ownership_refusal("modified", draft, path, hint)
            return operation_at(location, name, "refused", problem, subject=subject)
        dropped = added_keys.give_up(self.facts.state, self.desired, draft, path)
        draft.ledger.drop(path)
        draft.delete(path)
        is_off = name in self.desired.switched_off or name in self.desired.may_stay
        return operation_at(location, name, "removed", scope=scope, dropped=dropped, is_off=is_off)

    def _may_stay(self, draft: Draft, path: KeyPath) -> str | None:
        """Our name for an entry that is not desired here, and yet says just what ours does."""
        ours, client = self.desired.may_stay.get(convert.usable_name(path[-1])), self.desired.location.client
        if ours and convert.read_as_one_of(client, [ours.config], draft.get(path)):
            return ours.entry.name
        return None
