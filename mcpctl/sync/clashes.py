"""Some clients merge entries of one name key by key. That can break them, or send a user's headers to a
project's host. A team's file must be the same for everyone, so it is the user's entry that gives way."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mcpctl.clients.adapter import Client
from mcpctl.clients.convert import is_launcher
from mcpctl.clients.locations import GIVEN_WAY
from mcpctl.clients.registry import has_address
from mcpctl.config.paths import Paths
from mcpctl.errors import McpctlError
from mcpctl.formats import documents
from mcpctl.formats.values import Table, overlay, same, table_at
from mcpctl.policy.trust import Trust
from mcpctl.sync.desired import DesiredState
from mcpctl.sync.entries import EntriesToSync


def is_harmful(client: Client, lower: object, upper: object) -> bool:
    if client.merging is None:
        return False
    if not (isinstance(lower, dict) and isinstance(upper, dict) and has_address(upper)):
        return False  # An entry without a command or URL is meant to be merged.
    if is_launcher(client, lower) and is_launcher(client, upper):
        return lower.get("enabled") is False and "enabled" not in upper
    inherited = {key: value for key, value in lower.items() if key not in client.merging.harmless_keys}
    return not same(overlay(inherited, upper), upper)


def known_projects(client: Client, paths: Paths, user_data: Table) -> set[Path]:
    """This one, and those that mcpctl or the client has been told to trust."""
    table = client.merging and client.merging.projects_table
    return {paths.root, *Trust(paths).projects(), *map(Path, table_at(user_data, table) if table else ())}


def project_tables(client: Client, roots: list[Path]) -> Iterator[Table]:
    for root in roots:
        for name in filter(None, (*client.project_files, client.local_file)):
            with suppress(McpctlError):
                if root != Path.home():
                    yield table_at(documents.load(root / name, client.syntax).data, client.table)


def give_way(entries: EntriesToSync, client: Client, user: DesiredState, above: list[Table]) -> None:
    """`above` has the servers of each project file that the client would merge the user's into."""
    for name, desired in list(user.entries.items()):
        uppers = [table[name] for table in above if name in table]
        if not any(is_harmful(client, desired.theirs.table, upper) for upper in uppers):
            continue
        del user.entries[name]
        if not desired.ours.entry.enabled:
            continue
        launcher = entries.desired(client, replace(desired.ours, forced="a name that a project uses too"))
        if not any(is_harmful(client, launcher.theirs.table, upper) for upper in uppers):
            user.entries[name] = launcher
            continue
        other = name + GIVEN_WAY
        while other in user.entries or any(other in table for table in above):
            other += GIVEN_WAY
        user.entries[other] = desired
