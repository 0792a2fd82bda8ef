"""Rolls back a command that failed or was killed between its first write and its last."""

from contextlib import suppress
from functools import partial

from mcpctl.config.paths import Paths
from mcpctl.edit.changes import Edit
from mcpctl.errors import Invalid, McpctlError, cannot_write
from mcpctl.secrets.history_seal import HistorySeal
from mcpctl.state.state import State
from mcpctl.store.apply import remove_staged
from mcpctl.store.commit import commit_unrecorded
from mcpctl.store.history import Command, History
from mcpctl.store.ownership import Claim
from mcpctl.store.transaction import Transaction
from mcpctl.undo.decisions import take_choices_back, take_trust_back
from mcpctl.undo.recorded import client_of, is_sound, target_of
from mcpctl.undo.restore import is_gone, take_back


def roll_back_pending(paths: Paths) -> Command:
    """It may itself be killed, and then runs again. An entry that somebody has changed since stays."""
    history = History(paths.state_folder)
    if not is_sound(command := history.pending()):
        raise history.damaged()
    try:
        command = HistorySeal(State(paths)).opened(command)
        commit_unrecorded(_planned(paths, command), partial(_planned, paths, command))
        for file in command.files:
            remove_staged(target_of(file, paths.state_folder), file.first_new_folder)
        history.drop_pending()
    except (McpctlError, OSError) as cause:
        error = cannot_write(history.folder, cause) if isinstance(cause, OSError) else cause
        raise error.but(
            message=f"`{command.line}` was not finished, and cannot be taken back: {error}"
        ) from None
    return command


def _planned(paths: Paths, command: Command) -> Transaction:
    state = State(paths)
    edit = Edit(state, Transaction(state.disk), Claim())
    for file in [file for file in command.files if not is_gone(file)]:
        # A client must not hold up every later command. Nothing starts from a config that does not parse.
        with suppress(McpctlError if (client := client_of(file)) else Invalid):
            target = target_of(file, paths.state_folder)
            edit.transaction.change(target, partial(take_back, file, False, edit.claim), client)
    take_trust_back(edit, command)
    list(take_choices_back(edit, command))
    return edit.transaction
