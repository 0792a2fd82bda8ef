"""The work of `import`: a client's entries become ours, and mcpctl takes them over."""

import shlex
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from mcpctl.clients.batches import Batch
from mcpctl.clients.locations import Location
from mcpctl.config.references import references_of
from mcpctl.config.workspace import Workspace
from mcpctl.edit.add import AddOptions, NewEntry, add_servers
from mcpctl.edit.changes import Change, Report, held_back
from mcpctl.edit.secret_moves import SecretMover
from mcpctl.policy.trust import Trust
from mcpctl.secrets.detect import literal_secrets
from mcpctl.secrets.store import Vault
from mcpctl.store.draft import Draft
from mcpctl.store.ledger import Record
from mcpctl.store.transaction import Transaction


class Import:
    def __init__(self, workspace: Workspace, batches: list[Batch], announce: Callable[[str], None]) -> None:
        self._workspace, self._batches = workspace, batches
        self._vault = Vault(workspace, announce)
        self._mover = SecretMover(self._vault)

    @property
    def _new_entries(self) -> list[NewEntry]:
        return [new for batch in self._batches for new in batch.new_entries]

    @property
    def is_empty(self) -> bool:
        return not any(batch.new_entries or batch.report.changes for batch in self._batches)

    def names_with_secrets(self) -> list[str]:
        return [new.name for new in self._new_entries if literal_secrets(new.config)]

    def move_secrets(self, *, of_earlier_imports: bool) -> None:
        """Puts references in place of the literal secrets. The transaction then stores the values."""
        for batch in self._batches:
            if of_earlier_imports:
                _revisit_secrets(self._workspace, batch)
            batch.new_entries = list(map(self._mover.moved, batch.new_entries))

    def plan(self, transaction: Transaction, options: AddOptions) -> Report:
        """A refusal anywhere leaves every file as it is. Secrets are stored before their entries."""
        report = Report()
        for batch in self._batches:
            report.extend(batch.report)
            if batch.new_entries:
                each = replace(options, grants_trust=batch.grants_trust, keep_earlier_keys=True)
                report.extend(add_servers(transaction, self._workspace, batch.scope, batch.new_entries, each))
        if report.refusals:
            transaction.discard()
            return Report(list(map(_after_a_refusal, report.changes)), warnings=report.warnings)
        if self._mover.secrets:
            transaction.preparations.append(partial(self._vault.set_secrets, self._mover.secrets))
        for batch in self._batches:
            if (location := batch.location) and batch.records:
                transaction.change(location.target, partial(_take_over, location, batch, options))
        report.warnings += self._next_steps(report)
        return report

    def _next_steps(self, report: Report) -> Iterator[str]:
        references = [reference for new in self._new_entries for reference in references_of(new.config)]
        used = {reference.name for reference in references if reference.kind == "secret"}
        for name in sorted(used - {*self._mover.secrets, *self._vault.secret_names()}):
            yield f"the secret '{name}' is not stored yet: mcpctl secret set {shlex.quote(name)}"
        if self._mover.secrets:
            yield (
                "the old literal secrets stay in mcpctl's history once they leave a file. "
                "After the next sync, forget them with: mcpctl history --clear"
            )
        untrusted = {batch.scope for batch in self._batches if not batch.grants_trust}
        if any(change.is_write and change.scope in untrusted for change in report.changes):
            yield "a repository's servers are not trusted yet. Review them: mcpctl trust"


def _after_a_refusal(change: Change) -> Change:
    if change.reason != "inline-secret":
        return held_back(change)
    hint = "Add --store-secrets to move it into the secret store, or --allow-inline-secrets."
    return replace(change, hint=hint)


def _revisit_secrets(workspace: Workspace, batch: Batch) -> None:
    """Declares again what an earlier import left with literal secrets, so that they can be moved."""
    trust = Trust(workspace.paths)
    for change in [change for change in batch.report.changes if change.action == "unchanged"]:
        entry = workspace.find(change.name, batch.scope)
        if (
            entry
            and entry.base.scope is batch.scope
            and literal_secrets(entry.config)
            and not trust.pending(entry)
        ):
            batch.report.changes.remove(change)
            batch.new_entries.append(NewEntry(entry.name, entry.base.raw))


def _take_over(location: Location, batch: Batch, options: AddOptions, draft: Draft) -> None:
    table = location.table_in(draft.data)
    draft.holders[table] = location.holder
    for name, keys in batch.records.items():
        path = (*table, name)
        record = draft.ledger.records.get(path)
        if record is None or record.owner == options.claim.owner or options.claim.force:
            draft.ledger.put(path, Record(options.claim.owner, location.source, keys))
