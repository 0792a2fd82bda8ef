"""The operations that bring one location to its desired state, touching only what mcpctl owns."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from mcpctl.clients import convert
from mcpctl.clients.locations import Location, our_name
from mcpctl.clients.registry import address_keys, connection_keys
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import ownership_refusal
from mcpctl.facts.facts import Facts
from mcpctl.formats.documents import Document
from mcpctl.formats.values import MISSING, KeyPath, Table, nested, same, table_at
from mcpctl.plan import added_keys, git_visibility, off_list, sources
from mcpctl.plan.client_policy import ban_on, lost_allowance
from mcpctl.plan.committed import CommittedEntries
from mcpctl.plan.conflicted import Resolver
from mcpctl.plan.desired import Desired
from mcpctl.plan.forms import Placement
from mcpctl.plan.merging import is_harmful
from mcpctl.plan.planned import Operation, operation_at
from mcpctl.plan.prune import Pruner
from mcpctl.problem import Problem
from mcpctl.shell import mcpctl
from mcpctl.store import ownership
from mcpctl.store.draft import PRIVATE_MODE, Draft
from mcpctl.store.ledger import Ledger, Record
from mcpctl.store.ownership import Claim, Outcome, Wanted


@dataclass(frozen=True, eq=False, repr=False)
class Diff:
    facts: Facts
    desired: Desired
    claim: Claim
    prunes_thoroughly: bool
    is_strict: bool = False  # As for `CommittedEntries`.
    below: Table = field(default_factory=dict)  # The user's entries, if the client merges them into these.

    @property
    def location(self) -> Location:
        return self.desired.location

    @property
    def committed(self) -> CommittedEntries:
        return CommittedEntries(self.facts, self.location, self.is_strict)

    def apply(self, draft: Draft) -> list[Operation]:
        conflict = self.facts.conflict_in(self.location.target)
        if conflict is None:
            return self._apply(draft)
        Resolver(self.committed, conflict).resolve(draft)
        ours, theirs = (
            table_at(each.data, self.location.table_in(each.data))
            for each in (conflict.ours, conflict.theirs)
        )
        operations = [
            each
            if each.action != "unchanged" or same(ours.get(each.key), theirs.get(each.key))
            else replace(each, action="updated")
            for each in self._apply(draft)
        ]
        whole = operation_at(self.location, self.location.target.path.name, "updated")
        return operations if any(each.is_write for each in operations) else [*operations, whole]

    def _apply(self, draft: Draft) -> list[Operation]:
        state, location, table = self.facts.state, self.location, self.location.table_in(draft.data)
        draft.holders[table] = location.holder
        keys = self._keys_in(draft.table(table))
        self._ask_git(draft, table)
        kept, leaving = set(keys.values()), self.leaving(draft)
        operations, renamed = [], []
        for name, placement in self.desired.entries.items():
            path, old_name = (*table, keys[name]), self._former_name(placement, leaving)
            if old_name and self._rename(draft, (*table, old_name), path, placement):
                operation = replace(self._put(draft, path, placement), action="added")
                renamed.append(operation_at(location, old_name, "removed"))
            else:
                operation = self._put(draft, path, placement)
            if operation.action == "added":
                lost = added_keys.receive(state, self.desired, placement, draft, path)
                operation = replace(operation, dropped=lost) if lost else operation
            elif operation.action == "refused" and old_name:  # It stays until its successor can be written.
                kept.add(old_name)
            operations.append(operation)
        operations += renamed
        added_keys.clear_stash(state, self.desired, draft, table)
        pruner = Pruner(self.facts, self.desired, self.claim, self.prunes_thoroughly)
        operations += pruner.prune(draft, table, kept)
        if location.off_list:
            operations += off_list.update(self.committed, self.desired, draft)
        if any(each.written_out for each in self.desired.entries.values()):
            # A user file may lie in a dotfiles repository.
            draft.mode, draft.hidden_from_git = PRIVATE_MODE, True
        if location.target.root:
            git_visibility.settle(self.facts, location, draft, is_for_one_person=self.desired.is_personal)
        return operations

    def _ask_git(self, draft: Draft, table: KeyPath) -> None:
        if self.location.scope.is_shared:
            for key, entry in draft.table(table).items():
                wanted = self.desired.entries.get(key)
                if not (self.desired.spares(key) or (wanted and same(entry, wanted.theirs.table))):
                    self.committed.put_on_record(draft, (*table, key))

    def trial(self) -> Draft:
        """The file as it would be."""
        self.apply(draft := self.facts.snapshot(self.location.target).draft())
        return draft

    def leaving(self, draft: Draft) -> dict[str, str]:
        """Our entries that are no longer desired: from each name that we may have used, to the file's."""
        table = self.location.table_in(draft.data)
        kept = set(self._keys_in(draft.table(table)).values())
        keys = [
            path[-1]
            for path, record in draft.ledger.records.items()
            if path[:-1] == table
            and not (path[-1] in kept or self.desired.spares(path[-1]))
            and self.location.scope_of(record.source)
        ]
        return {our_name(key): key for key in keys} | {convert.usable_name(key): key for key in keys}

    def _former_name(self, placement: Placement, leaving: dict[str, str]) -> str | None:
        """It was renamed, or is a user's entry that gets or loses another name for a clash."""
        names = sources.former_names(self.facts.state, placement.ours.entry) if leaving else []
        if self.location.client.merging and self.location.scope is Scope.user:
            names = [our_name(placement.key), *names]
        return next((leaving[each] for each in names if each in leaving), None)

    def _rename(self, draft: Draft, old: KeyPath, new: KeyPath, placement: Placement) -> bool:
        is_possible = draft.get(new) is MISSING and draft.get(old) is not MISSING
        if not is_possible or self._objection(placement, new[-1], None):
            return False
        wanted = self._wanted(draft, old, placement)
        if _outcome_of(draft, old, wanted, Claim(owner=None)).action == "refused":
            return False
        draft.renames[old] = new[-1]
        draft.set(new, draft.get(old))
        draft.ledger.put(new, draft.ledger.records[old])
        draft.ledger.drop(old)
        draft.delete(old)
        return True

    def _keys_in(self, present: Table) -> dict[str, str]:
        """Each desired entry's name in the file. An imported one keeps the name that the client knows."""
        known_as = {convert.usable_name(key): key for key in present if key not in self.desired.entries}
        return {name: name if name in present else known_as.get(name, name) for name in self.desired.entries}

    def _put(self, draft: Draft, path: KeyPath, placement: Placement) -> Operation:
        client, entry, theirs = self.location.client, placement.ours.entry, placement.theirs
        operation = partial(
            operation_at, self.location, entry.name, scope=entry.scope, key=path[-1], placement=placement
        )
        before, record = draft.get(path), ownership.record_at(draft, path)
        wanted = self._wanted(draft, path, placement)
        other_source = self._other_source(record, wanted)
        objection = self._objection(placement, path[-1], other_source)
        # Such a launcher refuses to start, as after the project was moved, so it is not in sync either.
        is_dead = not placement.ours.is_trusted and entry.enabled and convert.is_launcher(client, before)
        if objection and (is_dead or _outcome_of(draft, path, wanted, self.claim).action != "unchanged"):
            return operation("refused", objection)
        if why := self._would_be_blocked(draft, path, placement, wanted):
            staying = Problem("blocked", f"stays as it is, since {why}", "To write it anyway, add --force.")
            return operation("refused", staying, subject=ownership.subject_at(draft, path))
        outcome = Outcome("unchanged") if other_source else ownership.put(draft, path, wanted, self.claim)
        action, (problem, subject) = outcome.action, ownership_refusal(outcome.reason, draft, path)
        if action != "refused" and not objection and added_keys.fit(placement, draft, path, before):
            action = "updated"
        in_other_words = action == "unchanged" and (current := draft.get(path)) != theirs.table
        if in_other_words and not convert.works(client, current):
            action, fix = "skipped", mcpctl("sync", force=True)
            problem = Problem("unusable", "it cannot run as it is written there", "To rewrite it:", fix)
        launches = theirs.launcher_reason and (not in_other_words or convert.is_launcher(client, current))
        return operation(
            action,
            problem,
            subject=subject,
            launcher=theirs.launcher_reason if launches else None,
            is_off=not entry.enabled,
            was_deleted=before is MISSING and record is not None and draft.original.content is not None,
        )

    def _would_be_blocked(
        self, draft: Draft, path: KeyPath, placement: Placement, wanted: Wanted
    ) -> str | None:
        """An entry that the client allows is not traded for one that it blocks. The team's must be."""
        rules, current = (
            self.facts.policy_of(placement.client, in_project=self.location.scope.in_project),
            draft.get(path),
        )
        if (
            not rules
            or current is MISSING
            or placement.ours.audience == "shared"
            or not placement.ours.entry.enabled
        ):
            return None
        if self.claim.at(draft, path).force or ban_on(rules, placement, path[-1], current):
            return None
        is_due = _outcome_of(draft, path, wanted, self.claim).action == "updated"
        return lost_allowance(rules, placement, path[-1], wanted.value) if is_due else None

    def _wanted(self, draft: Draft, path: KeyPath, placement: Placement) -> Wanted:
        source, origin = sources.source_of(self.facts.state, self.location, placement.ours)
        current = draft.get(path)
        keeps_server = (
            isinstance(current, dict)
            and current.get("command") != placement.theirs.table.get("command")
            and added_keys.only_changes_form(placement, current)
        )
        return Wanted(
            placement.theirs.table,
            frozenset() if keeps_server else address_keys(),
            connection_keys(),
            found_in=partial(self._found_in, placement, self.claim.at(draft, path)),
            source=source,
            origin=origin,
            take_over_equal=True,
            keeps_other_words=placement.keeps_other_forms,
        )

    def _found_in(self, placement: Placement, claim: Claim, current: Table) -> Table | None:
        client, current = self.location.client, added_keys.without_required(placement, current)
        if same(current, placement.theirs.table):
            return current
        if client.misreads(current, self.location.target.path):
            return None
        former_names = sources.former_names(self.facts.state, placement.ours.entry)
        if client.name_key and current.get(client.name_key) in former_names:
            return None
        configs = list(placement.other_forms)  # Ours may have ${input:id}.
        with suppress(Inexpressible):
            configs.append(convert.read(client, placement.theirs.table).config)
        reading = convert.read_as_one_of(client, configs, current)
        # One that the client cannot run is left too, unless forced: a sync after an import starts nothing.
        return reading.carried if reading and (reading.works or not claim.force) else None

    def _other_source(self, record: Record | None, wanted: Wanted) -> str | None:
        """The file that this entry was synced from, if that is another one and still there."""
        if record is None or self.claim.adopt or self.claim.force:
            return None
        is_mains = record.source == self.location.main_source != wanted.source and not record.origin
        is_other = is_mains or self.location.scope_of(record.source) is None
        return record.source if is_other and self.facts.exists(Path(record.source or "")) else None

    def _objection(self, placement: Placement, their_name: str, other_source: str | None) -> Problem | None:
        if not placement.ours.is_trusted:
            fix = mcpctl("trust", placement.ours.entry.name)
            return Problem("untrusted", "is not trusted", "Review it with:", fix)
        if other_source:
            hint = "Rename one of the two, or take it over with --adopt."
            return Problem("other-source", f"was synced from {other_source}", hint)
        if is_harmful(self.location.client, self.below.get(their_name), placement.theirs.table):
            hint = "Rename one of the two. Or import the user's entry, and sync both scopes."
            why = "would be merged with the entry of that name in the client's user file"
            return Problem("clash", why, hint)
        return None


def _outcome_of(draft: Draft, path: KeyPath, wanted: Wanted, claim: Claim) -> Outcome:
    current, record = draft.get(path), ownership.record_at(draft, path)
    data = {} if current is MISSING else nested(path, current)
    alone = Draft(draft.label, Document(None, "", data), Ledger({path: record} if record else {}))
    return ownership.put(alone, path, wanted, claim)
