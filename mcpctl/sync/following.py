"""After a `move`, the keys that a client added to an entry follow it to the client's other place."""

from contextlib import suppress
from itertools import permutations

from mcpctl.clients import convert
from mcpctl.clients.adapter import Client
from mcpctl.clients.registry import address_keys
from mcpctl.errors import McpctlError
from mcpctl.formats.values import MISSING, Table, same
from mcpctl.secrets.detect import literal_secrets
from mcpctl.store import git
from mcpctl.store.transaction import Transaction
from mcpctl.sync import reform
from mcpctl.sync.entries import DesiredEntry
from mcpctl.sync.reconcile import Reconciler


def hand_on_added_keys(transaction: Transaction, reconcilers: list[Reconciler]) -> None:
    """Notes it in the desired states of one client."""
    for old, new in permutations(reconcilers, 2):
        for name, desired in new.desired.entries.items():
            if former := new.sources.former_names(desired.ours.entry):
                with suppress(McpctlError):  # Planning that file reports it.
                    _hand_on(transaction, old, new, name, former)


def _hand_on(
    transaction: Transaction, old: Reconciler, new: Reconciler, name: str, former: list[str]
) -> None:
    desired, targets = new.desired.entries[name], (old.location.target, new.location.target)
    here, there = (transaction.snapshot(target).draft() for target in targets)
    leaving = old.leaving(here)
    key = next((leaving[each] for each in former if each in leaving), None)
    if key is None or there.get((*new.location.table_in(there.data), name)) is not MISSING:
        return
    path = (*old.location.table_in(here.data), key)
    earlier, added = here.get(path), reform.added_to(here, path)
    if not (added and desired.ours.is_trusted and _is_same_server(new.location.client, desired, earlier)):
        return
    # One person's keys must not reach the team, and a repository's were never reviewed.
    is_shared = any(target.root and git.is_tracked(target.real_path) for target in targets)
    if not (is_shared or (new.location.target.root and literal_secrets(added))):
        new.desired.inherited[name] = earlier, added
        old.desired.handed_on.add(key)


def _is_same_server(client: Client, desired: DesiredEntry, earlier: Table) -> bool:
    """Added variables and headers must not serve another program or host."""
    if desired.theirs.launcher_reason and convert.is_launcher(client, earlier):
        return True
    has_its_address = all(same(earlier.get(key), desired.theirs.table.get(key)) for key in address_keys())
    return has_its_address or reform.only_changes_form(client, desired, earlier)
