"""Which of a client's locations a sync or an edit reaches."""

from collections.abc import Collection, Container, Mapping
from contextlib import suppress
from typing import NamedTuple

from mcpctl.clients.adapter import Client
from mcpctl.clients.consent import served_projects
from mcpctl.clients.locations import Location
from mcpctl.clients.registry import has_address
from mcpctl.config.scopes import Scope
from mcpctl.errors import McpctlError
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import table_at
from mcpctl.plan import sources
from mcpctl.plan.committed import CommittedEntries


class TargetLocations(NamedTuple):
    locations: list[Location]
    takes_personal_entries: bool = False
    reports_skips: bool = False  # Only one who uses the client cares what it does not get.
    is_mine: bool = False  # The user has this client, or has named it.


class Following(NamedTuple):
    """How far an edit reaches."""

    names: frozenset[str]  # Of the servers that it changed.
    synced: Mapping[str, Collection[str]]  # By client, the scopes that the user has synced.
    is_of_team: bool = False  # It changed the project's own file, which the tracked ones always follow.
    is_elsewhere: bool = False  # In another project, which must have been synced itself.
    left_alone: Container[str] = ()  # Clients.


def target_locations(
    facts: Facts, client: Client, scopes: list[Scope], *, named: bool, is_known: bool = False
) -> TargetLocations:
    """`named` counts whatever the settings say, and `is_known` as much as being installed."""
    state, locations = facts.state, facts.locations_of(client)
    project, local = locations.get(Scope.project), locations.get(Scope.local)
    is_mine = named or is_own(facts, client, is_known=is_known)
    has_file = bool(project and facts.exists(project.target.path))
    chosen = state.settings.clients if Scope.project in scopes else ()
    is_found = is_mine or (client.keeps_found_file and has_file)
    in_project = Scope.project in scopes and (named or (is_found if chosen is None else client.id in chosen))
    is_reached = {
        Scope.user: is_mine and Scope.user in scopes,
        Scope.project: in_project,
        Scope.local: in_project and local is not None and (is_mine or facts.exists(local.target.path)),
    }
    takes_personal = is_reached[Scope.local if local else Scope.project]
    if takes_personal and project and not (local or is_mine or has_file):
        # Only a setting names this client. An untrusted one must not carry the user's servers there.
        takes_personal = "clients" in state.source(Scope.local).settings or state.trust.covers_project
    reached = [location for scope, location in locations.items() if is_reached[scope]]
    return TargetLocations(reached, takes_personal, in_project and is_mine, is_mine)


def is_own(facts: Facts, client: Client, *, is_known: bool = False) -> bool:
    chosen = facts.state.user_settings.clients
    return (is_known or facts.is_installed(client)) if chosen is None else client.id in chosen


def followed_locations(
    facts: Facts, client: Client, scopes: list[Scope], following: Following
) -> TargetLocations:
    """Of those that a sync would reach, the ones that the user has agreed to by an earlier sync."""
    targets = TargetLocations([])
    if client.id in following.left_alone:
        return targets
    if synced := following.synced.get(client.id):
        # One whose user file we wrote must still be there, or an edit would bring back what was uninstalled.
        is_known = not facts.has_ledger(facts.locations_of(client)[Scope.user].target)
        targets = target_locations(facts, client, scopes, named=False, is_known=is_known)
        users = [each for each in targets.locations if each.scope is Scope.user and Scope.user in synced]
        projects = [each for each in targets.locations if each.scope.in_project]
        is_unsynced = following.is_elsewhere and not (
            facts.state.paths.root in served_projects(facts.state)
            or any(_has_ours(facts, each) for each in projects)
        )
        targets = TargetLocations([]) if is_unsynced else targets._replace(locations=users + projects)
    return with_the_teams_file(facts, client, scopes, targets) if following.is_of_team else targets


def with_the_teams_file(
    facts: Facts, client: Client, scopes: list[Scope], targets: TargetLocations
) -> TargetLocations:
    """It is kept up by everyone, whichever clients they use."""
    project = facts.locations_of(client).get(Scope.project) if Scope.project in scopes else None
    if project is None or project in targets.locations:
        return targets
    has_a_team = not sources.went_missing(facts, facts.state.paths.file(Scope.project))
    if has_a_team and _is_the_teams(facts, project):
        return targets._replace(locations=[*targets.locations, project])
    return targets


def _has_ours(facts: Facts, location: Location) -> bool:
    with suppress(McpctlError):
        target = location.target
        return facts.has_ledger(target) and facts.snapshot(target).ledger.has_records_in(location.table)
    return False


def _is_the_teams(facts: Facts, location: Location, *, by_any_server: bool = False) -> bool:
    """By tracked files alone, so that it is the same for everyone."""
    client, path, source = location.client, location.target.path, facts.state.source(Scope.project)
    if not (facts.exists(path) and facts.is_tracked(location.target.real_path, if_unknown=by_any_server)):
        return False
    listed = source.settings.get("clients")
    if client.keeps_found_file if listed is None else client.id in listed:
        return True
    try:
        data = facts.snapshot(location.target).document.data
    except McpctlError:
        return by_any_server
    names = [name for name, entry in table_at(data, location.table_in(data)).items() if has_address(entry)]
    return bool(names) if by_any_server else any(map(CommittedEntries(facts, location).is_declared, names))


def is_listed_by_the_team(facts: Facts, client: Client, named: Collection[str]) -> bool:
    """Then its file must be committed, unless the team's .gitignore says otherwise."""
    listed = named or facts.state.source(Scope.project).settings.get("clients")
    project = facts.locations_of(client).get(Scope.project)
    is_listed = isinstance(listed, Collection) and client.id in listed
    return bool(is_listed and project and not facts.is_ignored_by_the_team(project.target.path))


def gate_locations(facts: Facts, client: Client, named: Collection[str], *, writes: bool) -> TargetLocations:
    project = facts.locations_of(client).get(Scope.project)
    if project is None or facts.state.source(Scope.project).is_absent:
        return TargetLocations([])
    is_one_persons = facts.is_file(project.target.path) and not facts.exists(project.target.path)
    is_due = is_listed_by_the_team(facts, client, named) or _is_the_teams(facts, project, by_any_server=True)
    return TargetLocations([project] if is_due and not (writes and is_one_persons) else [])
