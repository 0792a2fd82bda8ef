"""What an import makes of the entries that mcpctl manages already, and of the projects that it does not."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mcpctl.clients import convert
from mcpctl.clients.adapter import Client
from mcpctl.clients.locations import GIVEN_WAY, Location, locations_of, our_name
from mcpctl.clients.registry import all_clients, has_address
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.entries import Entry, check_config
from mcpctl.config.model import keys_where
from mcpctl.config.paths import PASS_VARIABLE, Scope
from mcpctl.config.workspace import Workspace
from mcpctl.edit.lineage import Lineage
from mcpctl.errors import McpctlError
from mcpctl.formats.values import Table, flattened, overlay, table_at, with_value
from mcpctl.store.ledger import Record, fingerprint
from mcpctl.store.snapshot import Snapshot, take_snapshot


def declared_as(workspace: Workspace, their_name: str, scope: Scope) -> Entry | None:
    """Our entry for one that sync wrote. It may have been renamed or moved since."""
    name = convert.usable_name(their_name)
    later = Lineage(workspace.paths).other_names(workspace.paths.file(scope), name)
    names = [their_name, name, name.removesuffix(GIVEN_WAY), our_name(name), *(other.name for other in later)]
    return next(filter(None, (workspace.find(each, scope) or workspace.find(each) for each in names)), None)


def added_since(client: Client, ours: Entry, theirs: Table, record: Record) -> tuple[Table, Table]:
    """In our words, what was added to their entry and ours lacks. Then the record's keys with that."""
    written: Table = {}
    for path in flattened(record.keys).keys() & (now := flattened(theirs)).keys():
        written = with_value(written, path, now[path])
    is_for_client = ours.server and client.id in ours.config.get("clients", [client.id])
    if written == theirs or not is_for_client:
        return {}, record.keys
    try:
        before, after = convert.read_all(client, written), convert.read_all(client, theirs)
    except Inexpressible:
        return {}, record.keys
    known = flattened(before.config) | flattened(ours.config) | {("env", PASS_VARIABLE): ""}
    idle = keys_where(only_for="remote" if ours.transport == "stdio" else "stdio")
    added: Table = {}
    for path, value in flattened(after.config).items():
        if path not in known and path[0] not in idle:
            added = with_value(added, path, value)
    is_valid = check_config(overlay(ours.config, added))[0]
    return (added, overlay(record.keys, fingerprint(after.carried))) if is_valid else ({}, record.keys)


def other_projects(workspace: Workspace) -> list[Path]:
    """Those that a client knows of, and holds servers for that mcpctl does not manage."""
    snapshots: dict[Path, Snapshot] = {}

    def snapshot(location: Location) -> Snapshot:
        if location.target.path not in snapshots:
            snapshots[location.target.path] = take_snapshot(location.target)
        return snapshots[location.target.path]

    def holds_servers(location: Location) -> bool:
        with suppress(McpctlError):
            data, records = snapshot(location).document.data, snapshot(location).ledger.records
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
                data = snapshot(locations_of(workspace, client)[Scope.user]).document.data
                roots.update(
                    Path(root) for root in table_at(data, client.lists_projects_at) if os.path.isdir(root)
                )
    paths = workspace.paths
    here = set() if paths.root_is_home else {paths.root, paths.main_root}
    return [root for root in sorted(roots - here) if any(map(holds_servers, _in_project(workspace, root)))]


def _in_project(workspace: Workspace, root: Path) -> Iterator[Location]:
    there = Workspace(workspace.paths.at(root))
    for client in all_clients():
        yield from (each for scope, each in locations_of(there, client).items() if scope is not Scope.user)
