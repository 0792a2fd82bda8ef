"""Commits a planned command, with the care for its secrets and locks that goes with that."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from mcpctl.cli.invocation import roll_back
from mcpctl.config.paths import LOCK
from mcpctl.edit import secret_copies
from mcpctl.edit.changes import Edit, Report
from mcpctl.errors import McpctlError
from mcpctl.secrets.history_seal import HistorySeal
from mcpctl.state.credentials import credentials_file
from mcpctl.state.state import State
from mcpctl.store.commit import Committed, commit
from mcpctl.store.disk import Disk
from mcpctl.store.history import History
from mcpctl.store.target import Target
from mcpctl.store.transaction import Transaction


def commit_edit(edit: Edit, report: Report, plan_again: Callable[[], Transaction]) -> Committed:
    state, transaction = edit.state, edit.transaction
    stored = secret_copies.stored_values(state, partial(secret_copies.touches_a_secret, edit, report))
    history = History(state.paths.state_folder, HistorySeal(state, {*stored, *transaction.secrets}).sealed)
    is_thorough = _bears_on_earlier_copies(edit)
    outcome = commit(transaction, plan_again, history, partial(roll_back, state.paths))
    if not (transaction.steps or transaction.updates):
        return outcome

    _remember_locks(edit)
    targets = [plan.target for plan in transaction.plans]
    if is_thorough and (stored := secret_copies.stored_values(replace(state, disk=Disk()), lambda: True)):
        with suppress(McpctlError):
            targets += _known_files(state)
    secret_copies.clean_records(state, stored if is_thorough else ())
    secret_copies.clean_backups(dict.fromkeys(targets), stored)
    for plan in transaction.plans if transaction.can_be_undone else ():  # The history then has them.
        if plan.changes_file and any(holder.client for holder in plan.draft.holders.values()):
            secret_copies.clean_backups([plan.target], secret_copies.leaving_values(plan))
    return outcome


def _bears_on_earlier_copies(edit: Edit) -> bool:
    """A new secret does, and so does the first write to the clients by this version."""
    files = {each.file: each.is_incidental for each in edit.transaction.updates}
    is_first = any(is_incidental and not file.path.exists() for file, is_incidental in files.items())
    return is_first or credentials_file(edit.state.paths) in files


def _remember_locks(edit: Edit) -> None:
    after = edit.state_after
    locks = [plan.target for plan in edit.transaction.plans if plan.target.syntax is LOCK]
    others = {each.root for each in locks if each.root} - {after.paths.root}
    for state in [after, *map(after.at, others)]:
        state.remember_locks([each.path for each in locks])


def _known_files(state: State) -> Iterator[Target]:
    """The config files and the clients', of this project and of each in which something is trusted."""
    from mcpctl.clients.locations import locations_of
    from mcpctl.clients.registry import all_clients

    for each in [state, *map(state.at, state.trust.projects())]:
        yield from (each.paths.target(*layer) for layer in each.paths.config_files)
        yield from (at.target for client in all_clients() for at in locations_of(each, client).values())
