"""Which of a client's locations a sync reaches."""

from typing import NamedTuple

from mcpctl.clients.adapter import Client
from mcpctl.clients.locations import Location
from mcpctl.config.scopes import Scope
from mcpctl.facts.facts import Facts


class TargetLocations(NamedTuple):
    locations: list[Location]
    takes_personal_entries: bool = False
    reports_skips: bool = False  # Only one who uses the client cares what it does not get.
    is_mine: bool = False  # The user has this client, or has named it.


def target_locations(facts: Facts, client: Client, scopes: list[Scope], *, named: bool) -> TargetLocations:
    """`named` is for a client on the command line, which counts whatever the settings say."""
    state, locations = facts.state, facts.locations_of(client)
    project, local = locations.get(Scope.project), locations.get(Scope.local)
    is_mine, has_file = named or is_own(facts, client), bool(project and facts.exists(project.target.path))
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


def is_own(facts: Facts, client: Client) -> bool:
    chosen = facts.state.user_settings.clients
    return facts.is_installed(client) if chosen is None else client.id in chosen
