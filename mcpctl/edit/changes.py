"""What a writing command plans and reports."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from mcpctl.config.paths import SERVERS
from mcpctl.config.scopes import Scope
from mcpctl.errors import McpctlError, Refused
from mcpctl.formats.values import MISSING, KeyPath, lookup, same
from mcpctl.problem import Code, Problem
from mcpctl.shell import Fix, mcpctl
from mcpctl.state.sources import Source
from mcpctl.state.state import State
from mcpctl.store import versions
from mcpctl.store.draft import Draft, Holder
from mcpctl.store.ownership import DEFAULT_OWNER, Action, Claim, Subject, record_at, record_of, subject_at
from mcpctl.store.snapshot import Snapshot
from mcpctl.store.target import Target
from mcpctl.store.transaction import Result, StateUpdate, Transaction

WRITES = ("added", "updated", "removed")


@dataclass(frozen=True, slots=True)
class Change:
    """One row of a writer's report."""

    name: str
    scope: Scope
    path: Path
    action: Action
    problem: Problem | None = None  # Why it is skipped or refused.
    subject: Subject | None = None  # Of a refusal that a yes at the prompt would override.
    note: str | None = None
    verb: str | None = None  # What a terminal calls it, where the action would mislead. Empty hides it.
    client: str | None = None
    launcher: str | None = None  # Why the client gets the launcher.
    hindrances: Sequence[Problem] = ()  # What keeps it from working there, though the file is right.
    is_off: bool = False
    lifts_restriction: bool = False  # For its problem, the client keeps a server or a tool that should go.

    @property
    def is_write(self) -> bool:
        return self.action in WRITES

    @property
    def reason(self) -> Code | None:
        return self.problem.code if self.problem else None

    @property
    def detail(self) -> str | None:
        return self.problem.message if self.problem else self.note

    @property
    def block(self) -> Problem | None:
        return next((each for each in self.hindrances if each.code == "blocked"), None)


class Remark(NamedTuple):
    """A warning about one entry. Those with the same sentence become one line."""

    sentence: str  # With {} for the entries.
    name: str
    detail: str = ""
    command: tuple[str, ...] = ()  # It follows the sentence: one of ours, and its arguments after the name.


@dataclass
class Report:
    changes: list[Change] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[McpctlError] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    in_clients: list[Change] = field(default_factory=list)  # What the changes bring about there.
    restricted: set[str] = field(default_factory=set)  # The servers that it removes, disables or filters.
    needs_sync: bool = False  # The clients do not follow by themselves.
    settled_clients: set[str] = field(default_factory=set)  # The command has seen to these itself.
    fix: Fix | None = None  # For --check: what would make the planned changes.
    changed: bool = False  # Known once the command has run: it wrote something, or a dry run would have.

    @classmethod
    def of(cls, reports: Iterable["Report"]) -> "Report":
        joint = cls()
        for report in reports:
            joint.extend(report)
        return joint

    def extend(self, other: "Report") -> None:
        self.changes += other.changes
        self.warnings += other.warnings
        self.errors += other.errors
        self.notes += other.notes
        self.remarks += other.remarks
        self.in_clients += other.in_clients
        self.restricted |= other.restricted

    @property
    def refusals(self) -> list[Change]:
        return [change for change in self.changes if change.action == "refused"]


def ownership_refusal(
    reason: Code | None, draft: Draft, path: KeyPath, hint: str | None = None
) -> tuple[Problem | None, Subject | None]:
    """For the reason of an `Outcome`, as a `Change` takes it."""
    if reason is None:
        return None, None
    owner = record.owner if (record := record_at(draft, path)) else None
    message, usual_hint = {
        "not-owned": ("was not written by mcpctl", "To take it over, add --adopt."),
        "owner-mismatch": (f"belongs to the owner '{owner}'", f"Add --owner {owner}, or --force."),
        "modified": ("was edited since mcpctl wrote it", "To overwrite the edit, add --force."),
    }[reason]
    return Problem(reason, message, hint or usual_hint), subject_at(draft, path)


def never_written(file: Path, name: str | None = None) -> Refused:
    if name is None:
        return Refused(
            f"mcpctl never writes {file}", "Change it where it comes from.", code="provided", file=file
        )
    hint = "To retire it, delete it there. To switch it off for yourself:"
    error = Refused(f"'{name}' comes from {file}, which mcpctl never writes", hint, code="provided")
    return error.but(fix=mcpctl("disable", name), file=file, server=name)


def held_back(change: Change) -> Change:
    if not change.is_write:
        return change
    return replace(change, action="skipped", problem=Problem("held-back", "nothing was written"))


class Edit(NamedTuple):
    """What a writing command plans with. It adds to the transaction, and leaves the state as it is."""

    state: State
    transaction: Transaction
    claim: Claim
    allow_inline_secrets: bool = False
    may_sync: bool = False

    def trial(self) -> "Edit":
        """For seeing what would happen, with a transaction that is never committed."""
        return self._replace(transaction=Transaction(self.state.disk))

    @property
    def state_after(self) -> State:
        return self.state.after(self.transaction)

    def continued(self) -> "Edit":
        """For a later step of the same command, which must see what is planned so far."""
        return self._replace(state=self.state_after) if self.transaction.steps else self

    @property
    def reaches_clients(self) -> bool:
        with suppress(McpctlError):  # No client can be planned then, which the attempt says.
            return self.may_sync and self.state_after.user_settings.auto_sync
        return self.may_sync

    @property
    def changes_the_teams_files(self) -> bool:
        return any(plan.changes_file and not plan.target.personal for plan in self.transaction.plans)

    def target(self, source: Source) -> Target:
        if source.is_provided:
            raise never_written(source.path)
        if source.error and source.error.problem.code == "version":
            raise source.error
        return self.state.paths.target(source.scope, source.path)

    def snapshot(self, source: Source) -> Snapshot:
        return self.transaction.snapshot(self.target(source), source.document)

    def change_servers(self, source: Source, change: Callable[[Draft], Result]) -> Result:
        def of_its_servers(draft: Draft) -> Result:
            draft.holders[SERVERS,] = Holder(source.scope)
            return change(draft)

        return self.transaction.change(self.target(source), of_its_servers)

    def claim_on(self, source: Source, name: str) -> Claim:
        """A committed entry of the team's file is everybody's, and git can bring it back."""
        raw, target = source.servers.get(name, MISSING), self.target(source)
        if not source.scope.is_shared or raw is MISSING or self.claim.owner != DEFAULT_OWNER:
            return self.claim
        record = record_of(self.snapshot(source).ledger, (SERVERS, name), raw)
        files = self.state.disk.remembered(versions.committed, target.real_path, target.syntax)
        is_committed = any(same(raw, lookup(data, (SERVERS, name))) for data in files)
        is_a_scripts = record and record.owner != DEFAULT_OWNER
        return replace(self.claim, force=True) if is_committed and not is_a_scripts else self.claim

    def update(self, update: StateUpdate) -> None:
        self.transaction.updates.append(update)

    def all_or_nothing(self, report: Report) -> Report:
        """A refusal anywhere leaves every file as it is."""
        if not report.refusals:
            return report
        self.transaction.discard()
        return Report(list(map(held_back, report.changes)))
