"""What is one person's in one project, and cannot go into that project's file, goes through the user file.

Local servers get there by one entry that serves them all. A patch gets there by the launcher of its server.
Both look at the project in which the client starts them, so they do nothing in any other.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import filterfalse

from mcpctl.clients.adapter import Client
from mcpctl.clients.locations import GATEWAY_ENTRY, LOCAL_ENTRY, SERVING_ENTRIES, Location
from mcpctl.clients.registry import lender_of
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.entries import Entry, Layer
from mcpctl.config.scopes import Scope
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import Table
from mcpctl.plan.candidates import Candidate, is_in_user_files
from mcpctl.plan.forms import Form, Placement
from mcpctl.plan.launcher import PATCHED_FLAG, launcher_entry, local_servers_entry
from mcpctl.plan.planned import Operation, SyncPlan, operation_at
from mcpctl.policy.restrictions import is_shaped_here
from mcpctl.problem import Problem
from mcpctl.shell import SYNC, mcpctl

REASON = "a project file that cannot take what is personal"
GATEWAY_REASON = "the gateway setting"


@dataclass(frozen=True, eq=False, repr=False)
class UserFile:
    facts: Facts
    client: Client
    location: Location | None  # None unless it is being written. What an earlier sync put there must then do.

    @cached_property
    def present(self) -> Table:
        return self.facts.servers_at(self.facts.locations_of(self.client)[Scope.user])

    def serving(self, missed: Placement) -> Placement:
        """For a personal entry that has found no place in the project. It may stay as it is."""
        ours = missed.ours
        if not ours.is_for(self.client) or ours.is_decoy:  # A launcher does not know its client.
            return missed
        if is_local_server(self.facts, ours.entry):
            return self._local_server(missed)
        return (
            Placement(ours, self.client, Form.SERVED) if self._applies_patch_of(ours.entry.name) else missed
        )

    def _local_server(self, missed: Placement) -> Placement:
        ours, client = missed.ours, self.client
        is_there = missed.form is not Form.ABSENT and ours.entry.name not in self._lacking
        if is_there or not self._can_find_the_project(by_asking=True):
            return missed
        if not ours.entry.enabled:
            return Placement(ours, client)
        if self.location is None and LOCAL_ENTRY not in self.present:
            hint = "To serve it through the client's user file:"
            return missed._replace(problem=missed.problem and missed.problem._replace(hint=hint, fix=SYNC))
        with suppress(Inexpressible):
            alone = launcher_entry(self.facts, client, ours, REASON, [])
            return Placement(ours, client, Form.SERVED, theirs=alone, renamed_to=LOCAL_ENTRY)
        return missed

    @cached_property
    def _lacking(self) -> list[str]:
        return [each.name for each in lacking_local_servers(self.facts, self.client)]

    def entry_for(self, personal: list[Placement]) -> Iterator[Placement]:
        """The one for the local servers. Once it is there, it stays while any project needs it."""
        facts, client = self.facts, self.client
        if self.location is None:
            return
        served = [each for each in personal if each.key == LOCAL_ENTRY]
        is_needed = any(each.ours.is_trusted for each in served)
        if not is_needed and LOCAL_ENTRY in self.present:
            here, *others = facts.known_projects
            # This project's files are about to change, so its placements count where it has any.
            projects = others if personal and not served else [here, *others]
            is_needed = any(lacking_local_servers(each, client) for each in projects)
        if is_needed:
            ours = serving_candidate(facts, LOCAL_ENTRY)
            with suppress(Inexpressible):
                yield Placement(
                    ours, client, Form.LAUNCHER, self.location, local_servers_entry(facts, client, REASON)
                )

    def _applies_patch_of(self, name: str) -> bool:
        state = self.facts.state
        users = state.find(name, Scope.user)
        return (
            users is not None
            and state.is_in_use(users)
            and self.client.is_meant_by(users.config)
            and is_shaped_here(state, name)
            and self.must_follow_patches(name)
            and (self.location is not None or PATCHED_FLAG in str(self.present.get(name)))
        )

    def must_follow_patches(self, name: str) -> bool:
        """Whether any project changes this user's server in a way that the client's project file cannot."""
        client, projects = self.client, self.facts.shaping_projects.get(name)
        for project in projects if projects and self._can_find_the_project() else ():
            files = [each.target for each in read_in_project(project, client) if each.client is client]
            can_say_it = project.state.is_in_use(project.state.entry(name)) or client.can_disable
            if not (can_say_it and any(map(project.can_hide, files))):
                return True
        return False

    def _can_find_the_project(self, *, by_asking: bool = False) -> bool:
        """Only the entry for the local servers asks for the client's roots."""
        client = self.client
        if not client.project_files or client.local_section or self.facts.is_across_wsl(client):
            return False
        if client.user_servers_start_at_home:
            return by_asking
        return knows_the_project(client)


def knows_the_project(client: Client) -> bool:
    """Whether an entry of its user file can tell in which project the client is."""
    if client.user_servers_start_at_home:
        return bool(client.project_files)  # It is asked for its roots.
    return client.environment == "terminal" or client.starts_in_root or client.dialect.has_workspace


def serving_candidate(facts: Facts, name: str) -> Candidate:
    layer = Layer(Scope.user, facts.state.paths.user_file, {"command": "mcpctl"})
    return Candidate(Entry(name, (layer,), ()), "user", REASON, None)


def is_local_server(facts: Facts, entry: Entry) -> bool:
    """The team's client files lack one that has a profile too."""
    is_personal = entry.base.scope is Scope.local or (entry.base.scope.is_shared and entry.profiles)
    return bool(is_personal) and not is_in_user_files(facts.state, entry.name)


def lacking_local_servers(facts: Facts, client: Client) -> list[Entry]:
    state = facts.state
    entries = [
        entry
        for entry in ([] if state.errors() else state.entries())
        if is_local_server(facts, entry) and state.is_in_use(entry) and not entry.defects
        if client.is_meant_by(entry.config) and state.is_allowed(entry)
    ]
    locations = read_in_project(facts, client) if entries else []
    present = {name for location in locations for name in facts.servers_at(location)}
    return [entry for entry in entries if entry.name not in present]


def read_in_project(facts: Facts, client: Client) -> list[Location]:
    own = [each for each in facts.locations_of(client).values() if each.target.root]
    lender = lender_of(client)
    lent = facts.locations_of(lender).get(Scope.project) if lender else None
    if not (lent and client.borrows and facts.exists(lent.target.path)):
        return own
    return [lent] if client.borrows.instead else [*own, lent]


def with_rows_for_the_served(plan: SyncPlan, location: Location) -> SyncPlan:
    """An entry that serves others is told of by their names, and so is each single one that it replaces."""
    served = [each for each in plan.placements if each.form is Form.SERVED]
    names = {each.ours.entry.name for each in served if each.key == GATEWAY_ENTRY}
    serving = {each.name: each for each in plan.operations if each.name in SERVING_ENTRIES}
    replaced = {each.name for each in plan.operations if each.action == "removed" and each.name in names}

    def is_told(each: Operation) -> bool:
        if each.action == "removed":
            return each.name in replaced and each.path == location.target.path
        is_quiet = each.name == LOCAL_ENTRY or each.action == "unchanged"
        return each.name in serving and is_quiet and not each.problem

    rows = [
        _row(each, location, serving.get(each.key), is_replacing=each.ours.entry.name in replaced)
        for each in served
    ]
    return replace(plan, operations=[*filterfalse(is_told, plan.operations), *rows])


def _row(
    served: Placement, location: Location, of_entry: Operation | None, *, is_replacing: bool
) -> Operation:
    entry = served.ours.entry
    row = operation_at(location, entry.name, "unchanged", scope=entry.scope, key=served.key, placement=served)
    row = replace(row, launcher=served.theirs.launcher_reason or REASON, is_off=not entry.enabled)
    if not served.ours.is_trusted:
        problem = Problem("untrusted", "is not trusted", "Review it with:", mcpctl("trust", entry.name))
        return replace(row, action="refused", problem=problem)
    if of_entry and of_entry.problem:
        return replace(row, action="skipped", problem=Problem("held-back", f"{served.key} is not written"))
    return replace(row, action="updated" if is_replacing else of_entry.action if of_entry else row.action)
