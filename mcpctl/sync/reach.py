"""Which of a client's locations a sync reaches."""

import os
from dataclasses import dataclass

from mcpctl.clients.adapter import Client
from mcpctl.clients.locations import Location, is_installed, locations_of
from mcpctl.config.scopes import Scope
from mcpctl.state.state import State
from mcpctl.state.trust import Trust


@dataclass(frozen=True)
class Reach:
    locations: list[Location]
    takes_personal_entries: bool
    reports_skips: bool  # Only one who uses the client cares what it does not get.
    is_mine: bool  # The user has this client, or has named it.


def reach_of(state: State, trust: Trust, client: Client, scopes: list[Scope], *, named: bool) -> Reach:
    """`named` is for a client on the command line, which counts whatever the settings say."""
    locations = locations_of(state, client)
    project, local = locations.get(Scope.project), locations.get(Scope.local)
    is_mine = named or is_own(state, client)
    in_project = Scope.project in scopes and (named or _is_the_projects(state, client, project, is_mine))
    is_reached = {
        Scope.user: is_mine and Scope.user in scopes,
        Scope.project: in_project,
        Scope.local: in_project and local is not None and (is_mine or local.target.path.exists()),
    }
    takes_personal = is_reached[Scope.local if local else Scope.project]
    if takes_personal and project and not (local or is_mine or os.path.lexists(project.target.path)):
        # Only a setting names this client. An untrusted one must not carry the user's servers there.
        takes_personal = "clients" in state.source(Scope.local).settings or trust.covers_project
    return Reach(
        [location for scope, location in locations.items() if is_reached[scope]],
        takes_personal_entries=takes_personal,
        reports_skips=in_project and is_mine,
        is_mine=is_mine,
    )


def is_own(state: State, client: Client) -> bool:
    chosen = state.user_settings.clients
    return is_installed(state, client) if chosen is None else client.id in chosen


def _is_the_projects(state: State, client: Client, project: Location | None, is_mine: bool) -> bool:
    if (chosen := state.settings.clients) is not None:
        return client.id in chosen
    return is_mine or bool(client.keeps_found_file and project and os.path.lexists(project.target.path))
