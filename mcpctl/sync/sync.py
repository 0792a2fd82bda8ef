"""The work of `sync`, which `sync --check` and `status` plan without applying."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from mcpctl import shell
from mcpctl.clients.adapter import Client
from mcpctl.clients.locations import Location, user_file
from mcpctl.clients.registry import all_clients, client_named
from mcpctl.config.client_ids import unknown_clients
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Change, Remark, Report
from mcpctl.edit.lock_records import NOT_LOCKED
from mcpctl.errors import Invalid, McpctlError
from mcpctl.formats import documents
from mcpctl.formats.values import KeyPath, Table, table_at
from mcpctl.state.state import State
from mcpctl.store.draft import Draft
from mcpctl.store.ownership import DEFAULT_OWNER, Claim
from mcpctl.store.plan import Plan
from mcpctl.store.transaction import Transaction, plan_step
from mcpctl.sync import borrowed, header_commands, hiding, remarks
from mcpctl.sync.desired import Placement
from mcpctl.sync.entries import EntriesToSync
from mcpctl.sync.following import hand_on_added_keys
from mcpctl.sync.giving_way import give_way
from mcpctl.sync.obstacles import mark_blocked
from mcpctl.sync.planned import PlannedLocation, PlannedLocations
from mcpctl.sync.reach import Reach, reach_of
from mcpctl.sync.reconcile import Pruning, Reconciler
from mcpctl.sync.sources import Sources


@dataclass(frozen=True)
class SyncOptions:
    claim: Claim
    clients: list[str] = field(default_factory=list)
    scope: Scope | None = None
    only_looking: bool = False  # `--check` and `status`, which need no trust.
    prune: bool = False

    def command(self, client: str | None = None, *flags: str) -> str:
        """The sync that mends what was seen with these options. A plain one may miss a named client."""
        named = ["--client", client] if client and (flags or self.clients) else []
        owner = ["--owner", self.claim.owner] * (self.claim.owner != DEFAULT_OWNER)
        return shell.join(["mcpctl", "sync", *named, *owner, *flags])


class Sync:
    def __init__(self, transaction: Transaction, state: State, options: SyncOptions) -> None:
        self._transaction = transaction
        self.state, self.options, self.report = state, options, Report()
        self.locations: list[Location] = []  # All that were looked at.
        self.planned = PlannedLocations()
        self.own_clients: list[Client] = []  # Those that the user has or has named.
        self.unusable: dict[McpctlError, Location] = {}  # Those of the errors that are of a client's file.
        self._scopes = [options.scope] if options.scope else [Scope.user, Scope.project]
        self._sources = Sources(state)
        self._writers: dict[tuple[Path, KeyPath], str] = {}
        state.require_readable(Scope.user)
        if Scope.project in self._scopes:
            try:
                _ = state.settings
            except McpctlError as error:  # The user's servers can still be synced.
                self.report.errors.append(error)
                self._scopes.remove(Scope.project)
        self.entries = EntriesToSync(state, self._scopes, check_trust=not options.only_looking)

    def plan(self) -> Report:
        self._transaction.preparations.append(self.state.paths.hide_local_file)
        self.report.warnings += filter(None, [self.state.missing_user_file()])
        self.report.warnings += self._unknown_clients()
        self._report_invalid_entries()
        named = list(map(client_named, dict.fromkeys(self.options.clients)))
        for client in borrowed.lenders_first(named or all_clients()):
            self._sync_client(client)
        self._sources.note_returns(self._transaction)
        header_commands.mark_copies_without(self.report)
        self.report.changes = mark_blocked(self.state, self.planned, self.report.changes)
        self.report.warnings += remarks.on_all_files(self.report.changes)
        updated = {change.name for change in self.report.changes if change.action == "updated"}
        self.report.remarks += [
            Remark(NOT_LOCKED, name) for name in self.entries.having_lost_their_pin(updated)
        ]
        self.report.warnings += self._closing_warnings()
        return self.report

    @property
    def foreign(self) -> list[tuple[Location, str]]:
        """Entries that nothing here declares."""
        return [(each.location, name) for each in self.planned.all() for name in each.undeclared()]

    def _report_invalid_entries(self) -> None:
        for (scope, name), problem in self.entries.invalid.items():
            path = self.state.paths.file(scope)
            hint = f"Fix it, or remove it: mcpctl remove {shell.quote(name)} --scope {scope} --force"
            self.report.changes.append(Change(name, scope, path, "skipped", "invalid", problem, hint))
        if self.entries.invalid:
            self.report.errors.append(Invalid("while an entry is invalid, nothing of its scope is pruned"))

    def _closing_warnings(self) -> Iterator[str]:
        if withheld := ", ".join(sorted(self.entries.withheld)):
            yield (
                f"this project restricts your own servers ({withheld}), and is not trusted. "
                "To pass that on to the clients: mcpctl trust"
            )
        undeclared = sorted({name for location, name in self.foreign if location.scope is Scope.project})
        if undeclared and self.options.only_looking:  # A fresh clone has no ledger to tell a leftover by.
            yield (
                f"in the project's client files, and not declared: {', '.join(undeclared)}. "
                "To remove them: mcpctl sync --prune"
            )
        if not self.locations and not self.report.changes and not self.report.errors:
            yield "no client was found. Name one with --client, or set [mcpctl] clients."

    def _unknown_clients(self) -> Iterator[str]:
        tables = [source.settings for source in self.state.sources()]
        tables += [entry.config for entry in self.state.entries()]
        return (warning for table in tables for warning in unknown_clients(table.get("clients")))

    def _sync_client(self, client: Client) -> None:
        named = bool(self.options.clients)
        reach = reach_of(self.state, self.entries.trust, client, self._scopes, named=named)
        self.own_clients += [client] * reach.is_mine
        lent = borrowed.borrowed_location(self.state, client) if Scope.project in self._scopes else None
        own = next((each for each in reach.locations if each.scope is Scope.project), None)
        if lent and own and client.borrows and client.borrows.instead and self._will_exist(lent):
            self._sync_through(lent, client, own, reach)
            return
        self._sync_locations(client, reach)
        if lent and reach.is_mine and (planned := self.planned.at(lent)):
            hiding_them = own and self.planned.at(own)
            own_names = {*hiding_them.after, *hiding_them.desired.switched_off} if hiding_them else ()
            self.report.changes += borrowed.unhidden(client, planned, own_names)

    def _will_exist(self, location: Location) -> bool:
        planned = self.planned.at(location)
        return planned.plan.after.content is not None if planned else location.target.path.exists()

    def _sync_through(self, lent: Location, client: Client, own: Location, reach: Reach) -> None:
        """The client's own project file is unread for now. One that exists is kept up, and none is made."""
        kept = [each for each in reach.locations if each is not own or own.target.path.exists()]
        self._sync_locations(
            client, replace(reach, locations=kept, takes_personal_entries=False, reports_skips=False)
        )
        self._unlist(lambda change: change.path == own.target.path and change.action == "unchanged")
        if lent not in self.locations:
            only_that = Reach([lent], takes_personal_entries=False, reports_skips=False, is_mine=False)
            self._sync_locations(lent.client, only_that)
            self._unlist(lambda change: change.path == lent.target.path)
        self.locations.append(replace(lent, client=client))
        if planned := self.planned.at(lent):
            wrong = list(borrowed.unhidden(client, planned, ()))
            rows = [*borrowed.as_its_own(client, planned, self.entries), *wrong]
            self.report.changes += [
                row
                for row in rows
                if (reach.is_mine or row.action != "skipped")
                and not (row.action == "unchanged" and row.name in {each.name for each in wrong})
            ]

    def _unlist(self, is_meant: Callable[[Change], bool]) -> None:
        self.report.changes = [change for change in self.report.changes if not is_meant(change)]

    def _sync_locations(self, client: Client, reach: Reach) -> None:
        locations = {each.scope: each for each in reach.locations if self._reserve(each)}
        self.locations += locations.values()
        present = self._servers_in(locations.get(Scope.user))
        place = partial(
            Placement,
            self.entries,
            self._sources,
            client,
            locations,
            present,
            personal=reach.takes_personal_entries,
        )
        placement = place()
        if scope := self._cannot_be_hidden(self._reconcilers(placement, locations)):
            placement = place(hand_written=scope)
        self.report.changes += [
            skip for skip in placement.skips if reach.reports_skips or scope or skip.reason == "not-set-up"
        ]
        reconcilers = self._reconcilers(placement, locations)
        hand_on_added_keys(self._transaction, reconcilers)
        if client.merging:
            self._plan_user_file_first(client, reconcilers)
        else:
            self._plan_each_file(reconcilers)

    def _servers_in(self, location: Location | None) -> Table:
        if location:
            with suppress(McpctlError):  # Planning that file reports it.
                return table_at(self._transaction.snapshot(location.target).document.data, location.table)
        return {}

    def _reconcilers(self, placement: Placement, locations: dict[Scope, Location]) -> list[Reconciler]:
        return [
            Reconciler(
                location, placement.states[scope], self.options.claim, self._sources, self._pruning(scope)
            )
            for scope, location in locations.items()
        ]

    def _pruning(self, scope: Scope) -> Pruning:
        """None beside an invalid entry. Project and local count as one scope, since they share files."""
        if any((scope is Scope.user) == (invalid is Scope.user) for invalid, _ in self.entries.invalid):
            return "none"
        return "thorough" if self.options.prune else "ours"

    def _cannot_be_hidden(self, reconcilers: list[Reconciler]) -> Scope | None:
        for reconciler in reconcilers:
            if reconciler.desired.is_personal and reconciler.location.target.root:
                with suppress(McpctlError):
                    if not hiding.can_hold_personal_entries(
                        reconciler.location, reconciler.trial(self._transaction)
                    ):
                        return reconciler.location.scope
        return None

    def _reserve(self, location: Location) -> bool:
        """False for one of our own files, and for a table that another client shares by a link."""
        path = location.target.real_path
        if path in self.state.paths.real_files:
            return False
        first = self._writers.setdefault((path, location.table), location.client.id)
        if first != location.client.id:
            self.report.warnings.append(
                f"{location.target.path} is the file of {first} too, so it keeps that client's form."
            )
        return first == location.client.id

    def _plan_each_file(self, reconcilers: list[Reconciler]) -> None:
        by_file = defaultdict(list)
        for reconciler in reconcilers:
            by_file[reconciler.location.target.real_path].append(reconciler)
        for of_one_file in by_file.values():
            self._plan_file(of_one_file)

    def _plan_user_file_first(self, client: Client, reconcilers: list[Reconciler]) -> None:
        """The user file is settled knowing what the projects' files hold or are about to."""
        user = next((each for each in reconcilers if each.location.scope is Scope.user), None)
        in_project = [each for each in reconcilers if each is not user]
        user_data: Table = {}
        if user:
            with suppress(McpctlError):
                self.report.warnings += give_way(self._transaction, self.entries, user, in_project)
        if user and (plan := self._plan_file([user])):
            user_data = plan.after.data
        else:
            with suppress(McpctlError):
                user_data = documents.load(user_file(self.state, client), client.syntax).data
        for reconciler in in_project:
            self._plan_file([replace(reconciler, below=table_at(user_data, client.table))])

    def _plan_file(self, reconcilers: list[Reconciler]) -> Plan | None:
        target, client = reconcilers[0].location.target, reconcilers[0].location.client
        has_work = any(
            reconciler.desired.entries or reconciler.desired.switched_off for reconciler in reconcilers
        )
        try:
            self._transaction.include(
                plan_step(
                    self._transaction.snapshot(target), [partial(_reconcile_all, reconcilers)], client.id
                )
            )
            changes = self._transaction.steps[target.real_path].results[-1]
        except McpctlError as error:
            if has_work or target.ledger.path.exists():
                self.unusable[error] = reconcilers[0].location
                self.report.errors.append(error)
            else:
                self.report.warnings.append(error.message)
            return None
        plan = self._transaction.plan(target)
        self.report.changes += changes
        self.report.remarks += remarks.on_one_file(client, plan, changes)
        if target.root and (warning := hiding.why_still_hidden(reconcilers[0].location, plan.draft)):
            self.report.warnings.append(warning)
        for reconciler in reconcilers:
            own = [change for change in changes if change.table == reconciler.location.table]
            self.planned.add(PlannedLocation(reconciler.location, reconciler.desired, plan, own))
        return plan


def _reconcile_all(reconcilers: list[Reconciler], draft: Draft) -> list[Change]:
    return [change for reconciler in reconcilers for change in reconciler.reconcile(draft)]
