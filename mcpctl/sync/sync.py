"""The work of `sync`, which `sync --check` and `status` plan without applying."""

import os
import shlex
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mcpctl.clients.adapter import Client
from mcpctl.clients.locations import Slot, is_installed, slots_of
from mcpctl.clients.registry import all_clients, client_named
from mcpctl.config.paths import Scope
from mcpctl.config.workspace import Workspace
from mcpctl.edit.changes import Change, Report
from mcpctl.errors import Invalid, McpctlError
from mcpctl.formats import documents
from mcpctl.formats.values import KeyPath, Table, table_at
from mcpctl.policy.trust import Trust
from mcpctl.store.draft import Draft
from mcpctl.store.ownership import Claim
from mcpctl.store.plan import Plan
from mcpctl.store.transaction import change_file
from mcpctl.sync import clashes
from mcpctl.sync.desired import ClientWishes, Declarations
from mcpctl.sync.reconcile import Job, reconcile


@dataclass(frozen=True)
class SyncOptions:
    claim: Claim
    clients: list[str] = field(default_factory=list)
    scope: Scope | None = None
    dry_run: bool = False
    only_looking: bool = False  # `--check` and `status`, which need no trust.


class Sync:
    def __init__(self, workspace: Workspace, options: SyncOptions) -> None:
        self.workspace, self.options, self.report = workspace, options, Report()
        self.slots: list[Slot] = []  # All that were looked at.
        self.foreign: list[tuple[Slot, str]] = []  # Entries that nothing here declares.
        self._scopes = [options.scope] if options.scope else [Scope.user, Scope.project]
        self._writers: dict[tuple[Path, KeyPath], str] = {}
        workspace.require_readable(Scope.user)
        if Scope.project in self._scopes:
            try:
                _ = workspace.settings
            except McpctlError as error:  # The user's servers can still be synced.
                self.report.errors.append(error)
                self._scopes.remove(Scope.project)
        self._declarations = Declarations(workspace, self._scopes, check_trust=not options.only_looking)

    def run(self) -> Report:
        if not self.options.dry_run:
            self.workspace.places.hide_local_file()
        self.report.warnings += filter(None, [self.workspace.missing_user_file()])
        for (scope, name), problem in self._declarations.invalid.items():
            path = self.workspace.places.file(scope)
            hint = f"Fix it, or remove it: mcpctl remove {shlex.quote(name)} --scope {scope} --force"
            self.report.changes.append(Change(name, scope, path, "skipped", "invalid", problem, hint))
        if self._declarations.invalid:
            self.report.errors.append(Invalid("while an entry is invalid, nothing of its scope is pruned"))
        for client in list(map(client_named, dict.fromkeys(self.options.clients))) or all_clients():
            self._sync_client(client)
        undeclared = sorted({name for slot, name in self.foreign if slot.scope is Scope.project})
        if undeclared and self.options.only_looking:  # A fresh clone has no ledger to tell a leftover by.
            self.report.warnings.append(
                f"in the project's client files, and not declared: {', '.join(undeclared)}"
            )
        if not self.slots and not self.report.changes and not self.report.errors:
            self.report.warnings.append(
                "no client was found. Name one with --client, or set [mcpctl] clients."
            )
        return self.report

    def _sync_client(self, client: Client) -> None:
        workspace, slots = self.workspace, slots_of(self.workspace, client)
        named, chosen = bool(self.options.clients), workspace.user_settings.clients
        is_mine = named or (is_installed(workspace, client) if chosen is None else client.id in chosen)
        in_project = Scope.project in self._scopes
        if in_project and not named:
            team = workspace.settings.clients
            has_file = Scope.project in slots and os.path.lexists(slots[Scope.project].target.path)
            in_project = is_mine or has_file if team is None else client.id in team
        has_local = (
            in_project and Scope.local in slots and (is_mine or slots[Scope.local].target.path.exists())
        )
        in_use = {
            Scope.user: is_mine and Scope.user in self._scopes,
            Scope.project: in_project,
            Scope.local: has_local,
        }
        used = {scope: slot for scope, slot in slots.items() if in_use[scope] and self._claim_slot(slot)}
        self.slots += used.values()
        personal = has_local or (in_project and Scope.local not in slots)
        wishes = ClientWishes(self._declarations, client, used, personal=personal)
        self.report.changes += wishes.skips if in_project and is_mine else []

        invalid_in_user = {scope is Scope.user for scope, _ in self._declarations.invalid}
        jobs = [
            Job(
                slot, wishes.by_scope[scope], self.options.claim, (scope is Scope.user) not in invalid_in_user
            )
            for scope, slot in used.items()
        ]
        if client.merges_scopes:
            self._sync_merging(client, slots[Scope.user], jobs)
        else:
            by_file = defaultdict(list)
            for job in jobs:
                by_file[job.slot.target.real_path].append(job)
            for group in by_file.values():
                self._write(group)

    def _claim_slot(self, slot: Slot) -> bool:
        """False for one of our own files, and for a table that another client shares by a link."""
        path = slot.target.real_path
        if path in self.workspace.places.real_files:
            return False
        first = self._writers.setdefault((path, slot.table), slot.client.id)
        if first != slot.client.id:
            self.report.warnings.append(
                f"{slot.target.path} is the file of {first} too, and is written for that."
            )
        return first == slot.client.id

    def _sync_merging(self, client: Client, user_slot: Slot, jobs: list[Job]) -> None:
        """The user file is settled first, knowing what the projects' files hold or are about to."""
        project_jobs = [job for job in jobs if job.slot.scope is not Scope.user]
        user_data: Table = {}
        with suppress(McpctlError):
            user_data = documents.load(user_slot.target.path, client.syntax).data
        for job in jobs:
            if job.slot.scope is Scope.user:
                above = list(self._tables_above(client, user_data, project_jobs))
                clashes.give_way(self._declarations, client, job.wishes, above)
                if plan := self._write([job]):
                    user_data = plan.after.data
        for job in project_jobs:
            self._write([replace(job, below=table_at(user_data, client.table))])

    def _tables_above(self, client: Client, user_data: Table, project_jobs: list[Job]) -> Iterator[Table]:
        places = self.workspace.places
        roots = {*Trust(places).projects(), *map(Path, table_at(user_data, ("projects",))), places.root}
        yield from clashes.project_tables(client, sorted(roots - {places.root} if project_jobs else roots))
        for job in project_jobs:
            with suppress(McpctlError):
                yield table_at(_plan([job], dry_run=True).after.data, client.table)

    def _write(self, jobs: list[Job]) -> Plan[Any] | None:
        target = jobs[0].slot.target
        has_work = any(job.wishes.entries or job.wishes.switched_off for job in jobs)
        try:
            plan = _plan(jobs, dry_run=self.options.dry_run)
        except McpctlError as error:
            if has_work or target.ledger.path.exists():
                self.report.errors.append(error)
            else:
                self.report.warnings.append(error.message)
            return None
        self.report.changes += plan.result
        self.report.warnings += _remarks(plan)
        if self.options.dry_run and plan.changes_file:
            self.report.plans.append(plan)
        declared = {change.key or change.name for change in plan.result}
        for job in jobs:
            names = table_at(plan.before.data, job.slot.table_in(plan.before.data))
            self.foreign += [(job.slot, name) for name in names if name not in declared]
        return plan


def _plan(jobs: list[Job], *, dry_run: bool) -> Plan[list[Change]]:
    def change(draft: Draft) -> list[Change]:
        return [each for job in jobs for each in reconcile(draft, job)]

    return change_file(jobs[0].slot.target, change, dry_run=dry_run)


def _remarks(plan: Plan[list[Change]]) -> Iterator[str]:
    """Said when an entry is written, and not on each run after it."""
    for change in plan.result:
        if change.action == "removed" and change.lost:
            keys = ", ".join(change.lost)
            yield f"{change.client}: '{change.name}' goes with keys that were added there ({keys})."
        elif change.is_write and change.lost:
            yield f"{change.client} cannot take from '{change.name}': {', '.join(change.lost)}"
        if change.action == "added" and change.key not in (None, change.name):
            yield (
                f"{change.client} would merge your '{change.name}' with a project's, so yours is "
                f"'{change.key}' there, and runs beside it."
            )
    if plan.draft.hidden_from_git and plan.changes_file and plan.target.root:
        name = plan.target.path.relative_to(plan.target.root)
        yield f"{name} has personal entries, so it is kept out of git."
