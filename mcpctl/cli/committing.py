"""Commits a planned command, with the care for its secrets and locks that goes with that."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from mcpctl.cli.invocation import roll_back
from mcpctl.config.paths import LOCK
from mcpctl.edit import secret_copies
from mcpctl.edit.changes import Edit, Report
from mcpctl.errors import McpctlError
from mcpctl.secrets.history_seal import HistorySeal
from mcpctl.state.state import State
from mcpctl.store.commit import Committed, commit
from mcpctl.store.disk import Disk
from mcpctl.store.history import History
from mcpctl.store.target import Target
from mcpctl.store.transaction import Transaction


class Committing:
    def __init__(self, edit: Edit, report: Report) -> None:
        self._edit, self._report, self._state = edit, report, edit.state

    def run(self, plan_again: Callable[[], Transaction]) -> Committed:
        state, transaction = self._state, self._edit.transaction
        stored = secret_copies.stored_values(state, asks_keyring=self._asks_keyring)
        seal = HistorySeal(state, {*stored, *transaction.secrets})
        files = [each.file.path for each in transaction.updates]
        # The first sync of this version, or a new secret, bears on backups that this command does not make.
        is_thorough = any(
            each.stem == "credentials" or (each.stem == "synced" and not each.exists()) for each in files
        )
        history = History(state.paths.state_folder, seal.sealed)
        outcome = commit(transaction, plan_again, history, partial(roll_back, state.paths))
        if transaction.steps or transaction.updates:
            self._remember_locks()
        if is_thorough:
            stored = secret_copies.stored_values(replace(state, disk=Disk()), asks_keyring=True)
        self._clean_backups(stored, is_thorough=is_thorough)
        return outcome

    def _remember_locks(self) -> None:
        after = self._edit.state_after
        locks = [plan.target for plan in self._edit.transaction.plans if plan.target.syntax is LOCK]
        for root in {after.paths.root, *(each.root for each in locks if each.root)}:
            (after if root == after.paths.root else after.at(root)).remember_locks(
                [each.path for each in locks]
            )

    @cached_property
    def _asks_keyring(self) -> bool:
        with suppress(McpctlError):
            return self._state.credentials.needs_keyring and secret_copies.touches_a_secret(
                self._edit, self._report
            )
        return False

    def _clean_backups(self, stored: dict[str, str], *, is_thorough: bool) -> None:
        edit, own_files = self._edit, self._state.paths.real_files
        targets = [plan.target for plan in edit.transaction.plans]
        if is_thorough and stored:
            with suppress(McpctlError):
                targets += _known_files(self._state)
        secret_copies.clean_backups(dict.fromkeys(targets), stored)
        # One that is written out in a config file has its home there.
        if of_clients := [
            plan.target
            for plan in edit.transaction.plans
            if plan.changes_file and plan.before.content and plan.target.real_path not in own_files
            if any(holder.client for holder in plan.draft.holders.values())
        ]:
            secret_copies.clean_backups(of_clients, secret_copies.declared_values(edit, self._report))


def _known_files(state: State) -> Iterator[Target]:
    """The config files and the clients', of this project and of each in which something is trusted."""
    from mcpctl.clients.locations import locations_of
    from mcpctl.clients.registry import all_clients

    for each in [state, *map(state.at, state.trust.projects())]:
        yield from (each.paths.target(*layer) for layer in each.paths.config_files)
        yield from (at.target for client in all_clients() for at in locations_of(each, client).values())
