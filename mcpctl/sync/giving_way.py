"""A team's file must be the same for everyone, so a clash is settled by changing the user's entry.

That entry *gives way*: it becomes a launcher, which merges harmlessly, or else it gets another name.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from mcpctl.clients.adapter import Client
from mcpctl.clients.locations import GIVEN_WAY
from mcpctl.clients.registry import connection_keys, has_address
from mcpctl.errors import McpctlError
from mcpctl.formats.values import Table, overlay, table_at, without
from mcpctl.state.trust import Trust
from mcpctl.store.draft import Draft
from mcpctl.store.transaction import Transaction
from mcpctl.sync.clashes import Projects, is_harmful
from mcpctl.sync.desired import DesiredState
from mcpctl.sync.entries import DesiredEntry, EntriesToSync
from mcpctl.sync.reconcile import Reconciler
from mcpctl.sync.reform import added_to


def give_way(
    transaction: Transaction, entries: EntriesToSync, user: Reconciler, in_project: list[Reconciler]
) -> list[str]:
    """Fits the user's desired state to what the projects' files hold or are about to. Returns warnings."""
    client, paths = user.location.client, entries.state.paths
    user_file = transaction.snapshot(user.location.target).draft()
    projects = Projects(client, paths, entries.trust, user_file.data)
    above = list(projects.tables(but=[each.location.target.path for each in in_project]))
    here = []
    for reconciler in in_project:
        with suppress(McpctlError):
            planned = _trusted_part(reconciler, entries.trust).trial(transaction)
            above.append(projects.table_of(paths.root, planned))
            here.append(table_at(planned.data, client.table))
    _move_aside(entries, client, user.desired, above, user_file)
    return list(_unguarded(client, user.desired, here))


def _trusted_part(reconciler: Reconciler, trust: Trust) -> Reconciler:
    """Even where trust is not checked, an entry that lacks it must not move the user's."""
    desired = reconciler.desired
    lacking = {name for name, each in desired.entries.items() if trust.pending(each.ours.entry)}
    trusted = without(desired.entries, *lacking)
    return replace(
        reconciler, desired=replace(desired, entries=trusted, untouched=desired.untouched | lacking)
    )


def _move_aside(
    entries: EntriesToSync, client: Client, user: DesiredState, above: list[Table], user_file: Draft
) -> None:
    """`above` has the servers of each project file that the client would merge the user's into."""
    for name, desired in list(user.entries.items()):
        uppers = [table[name] for table in above if name in table]
        if not uppers:
            continue
        added = added_to(user_file, (*client.table, name)) or added_to(
            user_file, (*client.table, name + GIVEN_WAY)
        )
        if not _harms(client, desired, added, uppers):
            continue
        del user.entries[name]
        if not desired.ours.entry.enabled and not added:
            continue
        launcher = entries.desired(client, replace(desired.ours, forced="a name that a project uses too"))
        if not _harms(client, launcher, added, uppers):
            user.entries[name] = launcher
            continue
        other = name + GIVEN_WAY
        while other in user.entries or any(other in table for table in above):
            other += GIVEN_WAY
        user.entries[other] = desired


def _unguarded(client: Client, user: DesiredState, here: list[Table]) -> Iterator[str]:
    """A warning for the user's entries that did not give way, since this project is not trusted."""
    names = [
        f"'{name}'"
        for name, desired in user.entries.items()
        if any(is_harmful(client, desired.theirs.table, table.get(name)) for table in here)
    ]
    if names:
        yield (
            f"{client.id} would merge your {', '.join(names)} with this project's own, which is not trusted. "
            "Before you start it here, run `mcpctl trust` and sync again."
        )


def _harms(client: Client, desired: DesiredEntry, added: Table, uppers: list[Any]) -> bool:
    lower = overlay(added, desired.theirs.table)
    # Two launchers merge well, but for variables that were added for the user's server.
    has_own_variables = desired.theirs.launcher_reason and not connection_keys().isdisjoint(added)
    return any(
        is_harmful(client, lower, upper) or (has_own_variables and has_address(upper)) for upper in uppers
    )
