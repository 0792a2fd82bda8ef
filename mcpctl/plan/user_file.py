"""What is one person's in one project, and cannot go into that project's file, goes through the user file.

Local servers get there by one entry that serves them all. A patch gets there by the launcher of its server.
Both look at the project in which the client starts them, so they do nothing in any other.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from mcpctl.clients.adapter import Client
from mcpctl.clients.locations import LOCAL_ENTRY, Location
from mcpctl.clients.registry import lender_of
from mcpctl.config.entries import Entry, Layer
from mcpctl.config.scopes import Scope
from mcpctl.errors import McpctlError
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import table_at
from mcpctl.plan.candidates import Candidate, is_in_user_files
from mcpctl.plan.forms import Form, Placement
from mcpctl.plan.launcher import local_servers_entry
from mcpctl.plan.planned import Operation, SyncPlan, operation_at
from mcpctl.problem import Problem
from mcpctl.shell import mcpctl

REASON = "a project file that cannot take what is personal"


def can_find_the_project(facts: Facts, client: Client, *, by_asking: bool = False) -> bool:
    """From an entry of its user file. Only the entry for the local servers asks for the client's roots."""
    if not client.project_files or client.local_section or facts.is_across_wsl(client):
        return False
    if client.user_servers_start_at_home:
        return by_asking
    return client.environment == "terminal" or client.starts_in_root or client.dialect.has_workspace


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
        if client.is_meant_by(entry.config)
    ]
    present: set[str] = set()
    for location in _read_in_project(facts, client) if entries else ():
        with suppress(McpctlError):
            data = facts.data_in(location.target.path, location.target.syntax)
            present.update(table_at(data, location.table_in(data)))
    return [entry for entry in entries if entry.name not in present]


def _read_in_project(facts: Facts, client: Client) -> list[Location]:
    own = [each for each in facts.locations_of(client).values() if each.target.root]
    lender = lender_of(client)
    lent = facts.locations_of(lender).get(Scope.project) if lender else None
    if not (lent and client.borrows and facts.exists(lent.target.path)):
        return own
    return [lent] if client.borrows.instead else [*own, lent]


def must_follow_patches(facts: Facts, client: Client, name: str) -> bool:
    """Whether any project changes this user's server in a way that the client's project file cannot."""
    for project in facts.shaping_projects.get(name, ()) if can_find_the_project(facts, client) else ():
        files = [each.target for each in _read_in_project(project, client) if each.client is client]
        can_say_it = project.state.is_in_use(project.state.entry(name)) or client.can_disable
        if not (can_say_it and any(map(project.can_hide, files))):
            return True
    return False


def local_entry(facts: Facts, client: Client, location: Location) -> Placement:
    layer = Layer(Scope.user, facts.state.paths.user_file, {"command": "mcpctl"})
    ours = Candidate(Entry(LOCAL_ENTRY, (layer,), ()), "user", REASON, None)
    return Placement(ours, client, Form.LAUNCHER, location, local_servers_entry(facts, client, REASON))


def with_rows_for_the_served(plan: SyncPlan, location: Location) -> SyncPlan:
    """The entry for the local servers is told of by their names."""
    served = [each for each in plan.placements if each.form is Form.SERVED]
    of_entry = next((each for each in plan.operations if each.name == LOCAL_ENTRY), None)
    rows = [
        each for each in plan.operations if each is not of_entry or each.problem or each.action == "removed"
    ]
    return replace(plan, operations=[*rows, *_rows(served, location, of_entry)])


def _rows(served: list[Placement], location: Location, of_entry: Operation | None) -> Iterator[Operation]:
    for each in served:
        entry = each.ours.entry
        row = operation_at(location, entry.name, "unchanged", scope=entry.scope, key=each.key, placement=each)
        row = replace(row, launcher=REASON, is_off=not entry.enabled)
        if not each.ours.is_trusted:
            problem = Problem("untrusted", "is not trusted", "Review it with:", mcpctl("trust", entry.name))
            yield replace(row, action="refused", problem=problem)
        elif each.key == LOCAL_ENTRY and of_entry and of_entry.problem:
            yield replace(
                row, action="skipped", problem=Problem("held-back", f"{LOCAL_ENTRY} is not written")
            )
        else:
            yield replace(row, action=of_entry.action) if each.key == LOCAL_ENTRY and of_entry else row
