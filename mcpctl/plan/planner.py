"""Plans a sync: for each client its locations, then its placements, then the operations on each file."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

from mcpctl.clients.adapter import Client
from mcpctl.clients.locations import GATEWAY_ENTRY, LOCAL_ENTRY, SERVING_ENTRIES, Location
from mcpctl.clients.registry import all_clients, client_named
from mcpctl.config.entries import Entry
from mcpctl.config.scopes import Scope
from mcpctl.errors import McpctlError
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import Table, table_at
from mcpctl.plan import borrowed, git_visibility, name_clashes, sources, user_file
from mcpctl.plan.candidates import Candidates, candidates_in
from mcpctl.plan.desired import Desired, desired_at, is_among
from mcpctl.plan.diff import Diff
from mcpctl.plan.ejection import Ejection
from mcpctl.plan.ejection_rules import EjectionRules
from mcpctl.plan.forms import Form, Placement
from mcpctl.plan.gateway_entry import Gateway
from mcpctl.plan.handovers import with_handovers
from mcpctl.plan.placement import PlacementRules
from mcpctl.plan.planned import PlannedLocation, SyncPlan, skip
from mcpctl.plan.targets import (
    Following,
    TargetLocations,
    followed_locations,
    gate_locations,
    target_locations,
    with_the_teams_file,
)
from mcpctl.problem import Problem
from mcpctl.shell import Fix, mcpctl
from mcpctl.store.ownership import Claim
from mcpctl.store.transaction import plan_step


class SyncOptions(NamedTuple):
    claim: Claim
    clients: Sequence[str] = ()
    scope: Scope | None = None
    only_looking: bool = True  # Such a plan shows what a sync would do once everything is trusted.
    prune: bool = False
    following: Following | None = None  # For the sync that is part of an edit.
    ejection: Ejection | None = None
    is_gate: bool = False  # The state is a clone's, and every tracked file counts.
    held_back: Sequence[Entry] = ()  # They stay in the clients as they are, like the invalid ones.

    def command(self, client: str | None = None, **flags: str | bool | None) -> Fix:
        """The sync that mends what was seen with these options. A plain one may miss a named client."""
        return mcpctl("sync", client=client if flags or self.clients else None, **flags)


@dataclass(frozen=True, eq=False, repr=False)
class Planner:
    facts: Facts
    options: SyncOptions

    @cached_property
    def plan(self) -> SyncPlan:
        plan = SyncPlan(errors=self._project_errors)
        named = list(map(client_named, dict.fromkeys(self.options.clients)))
        for client in borrowed.lenders_first(named or all_clients()):
            plan += self._for_client(client, plan)
        for client in plan.own_clients:
            plan += SyncPlan(
                operations=list(borrowed.found_elsewhere(self.facts, client, plan, self.candidates))
            )
        if self.only is not None:
            return replace(plan, operations=[op for op in plan.operations if is_among(op.name, self.only)])
        return plan + SyncPlan(steps=list(sources.clear_missing_marks(self.facts)))

    @cached_property
    def candidates(self) -> Candidates:
        # A repository could ship a tracked file as it likes, so trust would protect nobody there.
        check_trust = not (self.options.only_looking or self.options.is_gate)
        found = candidates_in(self.facts.state, self.scopes, check_trust=check_trust)
        found = found.without(self.options.held_back) if self.options.held_back else found
        if ejection := self.options.ejection:  # The team's secrets can be written out for one person only.
            wanting = {name: each for name, each in found.shared.items() if ejection.wanting_secrets(each)}
            own = {name: replace(each, audience="personal") for name, each in wanting.items()}
            found = found._replace(personal=own | found.personal)
        return found if self.only is None else found.bearing_on(self.only)

    @property
    def only(self) -> frozenset[str] | None:
        return self.options.following.names | {*SERVING_ENTRIES} if self.options.following else None

    @cached_property
    def scopes(self) -> list[Scope]:
        """Project and local count as one, since they share the clients' files."""
        wanted = [self.options.scope] if self.options.scope else [Scope.user, Scope.project]
        return [scope for scope in wanted if not (scope.in_project and self._project_errors)]

    @cached_property
    def _project_errors(self) -> list[McpctlError]:
        """The user's servers can still be synced beside a project that cannot be read."""
        self.facts.state.require_readable(Scope.user)
        try:
            self.facts.state.settings_up_to(Scope.user if self.options.scope is Scope.user else Scope.local)
        except McpctlError as error:
            return [error]
        return []

    def _for_client(self, client: Client, earlier: SyncPlan) -> SyncPlan:
        targets = self._targets(client)
        if not targets.locations and (self.options.following or self.options.is_gate):
            return SyncPlan()
        lent = borrowed.borrowed_location(self.facts, client) if Scope.project in self.scopes else None
        own = next((each for each in targets.locations if each.scope is Scope.project), None)
        if lent and own and client.borrows and client.borrows.instead and self._will_exist(lent, earlier):
            return self._through(lent, own, targets, earlier)
        plan = self._at(client, targets, earlier)
        if lent and targets.is_mine and (lenders := earlier.at(lent)):
            hiding_them = own and plan.at(own)
            own_names = {*hiding_them.after, *hiding_them.desired.switched_off} if hiding_them else ()
            return plan + SyncPlan(operations=list(borrowed.unhidden(client, lenders, own_names)))
        return plan

    def _targets(self, client: Client) -> TargetLocations:
        facts, options, scopes = self.facts, self.options, self.scopes
        if options.following:
            return followed_locations(facts, client, scopes, options.following)
        if options.is_gate and scopes:
            return gate_locations(facts, client, options.clients, writes=not options.only_looking)
        targets = target_locations(facts, client, scopes, named=bool(options.clients))
        return with_the_teams_file(facts, client, scopes, targets)

    def _will_exist(self, location: Location, earlier: SyncPlan) -> bool:
        planned = earlier.at(location)
        return planned.plan.after.content is not None if planned else self.facts.exists(location.target.path)

    def _through(
        self, lent: Location, own: Location, targets: TargetLocations, earlier: SyncPlan
    ) -> SyncPlan:
        """The client's own project file is unread for now. One that exists is kept up, and none is made."""
        client, file = own.client, own.target.path
        kept = [each for each in targets.locations if each is not own or self.facts.exists(file)]
        plan = self._at(client, TargetLocations(kept, is_mine=targets.is_mine), earlier, reads_anothers=True)
        served = [each.ours.entry.name for each in plan.placements if each.form is Form.SERVED]
        operations = [each for each in plan.operations if each.path != file or each.action != "unchanged"]
        if lent not in earlier.locations:
            plan += self._at(lent.client, TargetLocations([lent]), earlier + plan)
        if lenders := earlier.at(lent) or plan.at(lent):
            through = borrowed.as_its_own(self.facts.state, client, lenders, self.candidates, served)
            operations += [each for each in through if targets.is_mine or each.action != "skipped"]
        return replace(plan, locations=[*plan.locations, replace(lent, client=client)], operations=operations)

    def _at(
        self, client: Client, targets: TargetLocations, earlier: SyncPlan, *, reads_anothers: bool = False
    ) -> SyncPlan:
        """It leaves out our own files, and a table that another client shares by a link."""
        taken = {(each.target.real_path, each.table): each.client.id for each in reversed(earlier.locations)}
        locations, warnings, gateways = {}, [], []
        for each in targets.locations:
            if (first := taken.get((each.target.real_path, each.table), client.id)) != client.id:
                message = f"{each.target.path} is the file of {first} too, so it keeps that client's form."
                warnings.append(Problem("other-file", message, severity="advice"))
            elif each.target.real_path not in self.facts.state.paths.real_files:
                locations[each.scope] = each
        ejection = self.options.ejection
        kind = partial(EjectionRules, ejection=ejection) if ejection else PlacementRules
        rules = kind(self.facts, client, locations, reads_anothers_file=reads_anothers)
        placements = rules.placements(self.candidates, with_personal=targets.takes_personal_entries)
        diffs = self._diffs(locations, placements)
        if scope := next((each.location.scope for each in diffs if self._cannot_be_hidden(each)), None):
            placements = replace(rules, hand_written=scope).placements(self.candidates, with_personal=True)
            diffs = self._diffs(locations, placements)
        if client.id in self.facts.state.user_settings.gateway and not (ejection or self.options.is_gate):
            gateway = self._gateway(client, locations, earlier)
            gateways = [client] * gateway.depends_on_the_project(placements)
            placements, unserved = gateway.in_place_of(placements)
            diffs, warnings = self._diffs(locations, placements), warnings + unserved
        if client.merging and Scope.user in locations:
            with suppress(McpctlError):  # Planning that file reports it.
                placements, unsettled = name_clashes.settled(placements, diffs, is_ejecting=bool(ejection))
                diffs, warnings = self._diffs(locations, placements), warnings + unsettled
        skips = [
            skip(each.ours.entry, client, each.problem, *_as_a_block(each.problem))
            for each in placements
            if each.problem
            and (targets.reports_skips or scope or each.problem.code in ("not-set-up", "blocked"))
        ]
        own_clients = [client] if targets.is_mine else []
        plan = SyncPlan(
            own_clients, list(locations.values()), placements, skips, warnings=warnings, gateways=gateways
        )
        plan += self._files(client, [*with_handovers(diffs), *self._left_by_a_move(locations)])
        return user_file.with_rows_for_the_served(plan, self.facts.locations_of(client)[Scope.user])

    def _gateway(self, client: Client, locations: dict[Scope, Location], earlier: SyncPlan) -> Gateway:
        lent = borrowed.borrowed_location(self.facts, client)
        borrows = bool(lent and self._will_exist(lent, earlier))
        return Gateway(
            self.facts, client, locations.get(Scope.user), partial(self._diffs, locations), borrows
        )

    def _left_by_a_move(self, locations: dict[Scope, Location]) -> Iterator[Diff]:
        """A client that keeps a project's servers in its user file still has them under the former folder."""
        local, state = locations.get(Scope.local), self.facts.state
        for root in self.facts.former_roots if local and local.client.local_section else ():
            assert local
            former = Facts(state.at(root)).locations_of(local.client)[Scope.local]
            if former.table != local.table:
                nothing = Desired(
                    former, {}, {}, {}, set(), set(), False, self.only or frozenset(state.names())
                )
                yield Diff(self.facts, nothing, replace(self.options.claim, owner=None), True)

    def _diffs(self, locations: dict[Scope, Location], placements: list[Placement]) -> list[Diff]:
        facts, claim = self.facts, replace(self.options.claim, owner=None)
        held_back = [*self.candidates.invalid, *self.options.held_back]
        is_strict = self.options.is_gate and (self.options.only_looking or claim.force)
        only = self._entries_to_change(placements)
        return [
            Diff(
                facts,
                desired_at(facts, at, placements, self.candidates, only, held_back),
                claim,
                self.options.prune,
                is_strict,
            )
            for at in locations.values()
        ]

    def _entries_to_change(self, placements: list[Placement]) -> frozenset[str] | None:
        """Of the edits, only one of that setting takes a gateway out, and gives back all that it serves."""
        following = self.options.following
        if not following or self.options.ejection or any(each.key == GATEWAY_ENTRY for each in placements):
            return self.only
        return following.names | {LOCAL_ENTRY}

    def _cannot_be_hidden(self, diff: Diff) -> bool:
        with suppress(McpctlError):
            if diff.desired.is_personal and diff.location.target.root:
                return not git_visibility.can_hold_personal_entries(self.facts, diff.location, diff.trial())
        return False

    def _files(self, client: Client, diffs: list[Diff]) -> SyncPlan:
        """The user file comes first, so a client that merges knows what lies below a project's entries."""
        by_file, plan = defaultdict(list), SyncPlan()
        for diff in diffs:
            by_file[diff.location.target.real_path].append(diff)
        for of_file in by_file.values():
            if client.merging and of_file[0].location.scope.in_project:
                of_file = [replace(each, below=self._user_servers(client, plan)) for each in of_file]
            plan += self._file(of_file)
        return plan

    def _user_servers(self, client: Client, plan: SyncPlan) -> Table:
        if users := plan.at(self.facts.locations_of(client)[Scope.user]):
            return users.after
        with suppress(McpctlError):
            return table_at(self.facts.data_in(self.facts.user_file(client), client.syntax), client.table)
        return {}

    def _file(self, diffs: list[Diff]) -> SyncPlan:
        location = diffs[0].location
        try:
            snapshot = self.facts.snapshot(location.target)
            step = plan_step(snapshot, [each.apply for each in diffs], location.client.id)
        except McpctlError as cause:
            file = cause.problem.file or location.target.path
            error = cause.but(client=location.client.id, scope=location.scope, file=file)
            has_work = any(each.desired.entries or each.desired.switched_off for each in diffs)
            if has_work or self.options.is_gate or self.facts.has_ledger(location.target):
                return SyncPlan(errors=[error])
            return SyncPlan(warnings=[error.problem._replace(severity="warning")])
        results = zip(diffs, step.results, strict=True)
        planned = [PlannedLocation(each.desired, step.plan, done) for each, done in results]
        operations = [each for place in planned for each in place.operations]
        return SyncPlan(operations=operations, planned=planned, steps=[step])


def _as_a_block(problem: Problem) -> list[Problem]:
    return [borrowed.blocked(problem.message, problem.fix)] if problem.code == "blocked" else []
