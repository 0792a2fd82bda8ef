"""Finds the projects that an import has not covered."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mcpctl.clients.locations import Location, locations_of
from mcpctl.clients.registry import all_clients, has_address
from mcpctl.config.scopes import Scope
from mcpctl.errors import McpctlError
from mcpctl.formats.values import table_at
from mcpctl.state.state import State


def other_projects(state: State) -> list[Path]:
    """Those that a client knows of, and holds servers for that mcpctl does not manage."""

    def holds_servers(location: Location) -> bool:
        with suppress(McpctlError):
            snapshot = state.disk.snapshot(location.target)
            data, records = snapshot.document.data, snapshot.ledger.records
            table = location.table_in(data)
            return any(
                has_address(entry) and (*table, name) not in records
                for name, entry in table_at(data, table).items()
            )
        return False

    roots: set[Path] = set()
    for client in all_clients():
        if client.lists_projects_at:
            with suppress(McpctlError):
                data = state.disk.snapshot(locations_of(state, client)[Scope.user].target).document.data
                roots.update(
                    Path(root) for root in table_at(data, client.lists_projects_at) if os.path.isdir(root)
                )
    paths = state.paths
    here = set() if paths.root_is_home else {paths.root, paths.main_root}
    return [root for root in sorted(roots - here) if any(map(holds_servers, _in_project(state, root)))]


def _in_project(state: State, root: Path) -> Iterator[Location]:
    there = state.at(root)
    for client in all_clients():
        yield from (each for scope, each in locations_of(there, client).items() if scope is not Scope.user)
