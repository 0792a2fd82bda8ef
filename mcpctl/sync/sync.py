"""The work of `sync`, which `sync --check` and `status` plan without applying."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mcpctl.clients.adapter import Client
from mcpctl.clients.locations import Location, user_file
from mcpctl.clients.registry import all_clients, client_named
from mcpctl.config.paths import Scope
from mcpctl.config.workspace import Workspace
from mcpctl.edit.changes import Change, Report
from mcpctl.errors import Invalid, McpctlError
from mcpctl.formats import documents
from mcpctl.formats.values import KeyPath, Table, table_at
from mcpctl.store.draft import Draft
from mcpctl.store.ownership import Claim
from mcpctl.store.plan import Plan
from mcpctl.store.transaction import change_file
from mcpctl.sync import clashes
from mcpctl.sync.desired import Placement
from mcpctl.sync.entries import EntriesToSync
from mcpctl.sync.reach import reach_of
from mcpctl.sync.reconcile import Reconciler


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
        self.locations: list[Location] = []  # All that were looked at.
        self.foreign: list[tuple[Location, str]] = []  # Entries that nothing here declares.
        self._scopes = [options.scope] if options.scope else [Scope.user, Scope.project]
        self._writers: dict[tuple[Path, KeyPath], str] = {}
        workspace.require_readable(Scope.user)
        if Scope.project in self._scopes:
            try:
                _ = workspace.settings
            except McpctlError as error:  # The user's servers can still be synced.
                self.report.errors.append(error)
                self._scopes.remove(Scope.project)
        self._entries = EntriesToSync(workspace, self._scopes, check_trust=not options.only_looking)

    def run(self) -> Report:
        if not self.options.dry_run:
            self.workspace.paths.hide_local_file()
        self.report.warnings += filter(None, [self.workspace.missing_user_file()])
        for (scope, name), problem in self._entries.invalid.items():
            path = self.workspace.paths.file(scope)
            hint = f"Fix it, or remove it: mcpctl remove {shlex.quote(name)} --scope {scope} --force"
            self.report.changes.append(Change(name, scope, path, "skipped", "invalid", problem, hint))
        if self._entries.invalid:
            self.report.errors.append(Invalid("while an entry is invalid, nothing of its scope is pruned"))
        for client in list(map(client_named, dict.fromkeys(self.options.clients))) or all_clients():
            self._sync_client(client)
        undeclared = sorted({name for location, name in self.foreign if location.scope is Scope.project})
        if undeclared and self.options.only_looking:  # A fresh clone has no ledger to tell a leftover by.
            self.report.warnings.append(
                f"in the project's client files, and not declared: {', '.join(undeclared)}"
            )
        if not self.locations and not self.report.changes and not self.report.errors:
            self.report.warnings.append(
                "no client was found. Name one with --client, or set [mcpctl] clients."
            )
        return self.report

    def _sync_client(self, client: Client) -> None:
        reach = reach_of(self.workspace, client, self._scopes, named=bool(self.options.clients))
        locations = {each.scope: each for each in reach.locations if self._reserve(each)}
        self.locations += locations.values()
        placement = Placement(self._entries, client, locations, personal=reach.takes_personal_entries)
        if reach.reports_skips:
            self.report.changes += placement.skips
        reconcilers = [
            Reconciler(location, placement.states[scope], self.options.claim, self._may_prune(scope))
            for scope, location in locations.items()
        ]
        if client.merging:
            self._write_user_file_first(client, reconcilers)
        else:
            self._write_each_file(reconcilers)

    def _may_prune(self, scope: Scope) -> bool:
        """Not beside an invalid entry. Project and local count as one scope, since they share files."""
        return all((scope is Scope.user) != (invalid is Scope.user) for invalid, _ in self._entries.invalid)

    def _reserve(self, location: Location) -> bool:
        """False for one of our own files, and for a table that another client shares by a link."""
        path = location.target.real_path
        if path in self.workspace.paths.real_files:
            return False
        first = self._writers.setdefault((path, location.table), location.client.id)
        if first != location.client.id:
            self.report.warnings.append(
                f"{location.target.path} is the file of {first} too, and is written for that."
            )
        return first == location.client.id

    def _write_each_file(self, reconcilers: list[Reconciler]) -> None:
        by_file = defaultdict(list)
        for reconciler in reconcilers:
            by_file[reconciler.location.target.real_path].append(reconciler)
        for of_one_file in by_file.values():
            self._write(of_one_file)

    def _write_user_file_first(self, client: Client, reconcilers: list[Reconciler]) -> None:
        """The user file is settled knowing what the projects' files hold or are about to."""
        user = next((each for each in reconcilers if each.location.scope is Scope.user), None)
        in_project = [each for each in reconcilers if each is not user]
        user_data: Table = {}
        with suppress(McpctlError):
            user_data = documents.load(user_file(self.workspace, client), client.syntax).data
        if user:
            above = list(self._tables_above(client, user_data, in_project))
            clashes.give_way(self._entries, client, user.desired, above)
            if plan := self._write([user]):
                user_data = plan.after.data
        for reconciler in in_project:
            self._write([replace(reconciler, below=table_at(user_data, client.table))])

    def _tables_above(
        self, client: Client, user_data: Table, in_project: list[Reconciler]
    ) -> Iterator[Table]:
        paths = self.workspace.paths
        roots = clashes.known_projects(client, paths, user_data)
        yield from clashes.project_tables(client, sorted(roots - {paths.root} if in_project else roots))
        for reconciler in in_project:
            with suppress(McpctlError):
                yield table_at(_plan([reconciler], dry_run=True).after.data, client.table)

    def _write(self, reconcilers: list[Reconciler]) -> Plan[Any] | None:
        target = reconcilers[0].location.target
        has_work = any(
            reconciler.desired.entries or reconciler.desired.switched_off for reconciler in reconcilers
        )
        try:
            plan = _plan(reconcilers, dry_run=self.options.dry_run)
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
        for reconciler in reconcilers:
            names = table_at(plan.before.data, reconciler.location.table_in(plan.before.data))
            self.foreign += [(reconciler.location, name) for name in names if name not in declared]
        return plan


def _plan(reconcilers: list[Reconciler], *, dry_run: bool) -> Plan[list[Change]]:
    def change(draft: Draft) -> list[Change]:
        return [each for reconciler in reconcilers for each in reconciler.reconcile(draft)]

    return change_file(reconcilers[0].location.target, change, dry_run=dry_run)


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
