"""Records in the user file which command prints a secret, or takes that out."""

from mcpctl.config.paths import SETTINGS, Paths, Scope
from mcpctl.edit.changes import Change
from mcpctl.formats.values import MISSING
from mcpctl.store.draft import Draft, Holder
from mcpctl.store.ownership import Action
from mcpctl.store.transaction import Transaction

_COMMANDS = (SETTINGS, "secrets")


def set_command(transaction: Transaction, paths: Paths, name: str, command: list[str] | None) -> Change:
    def change(draft: Draft) -> Action:
        draft.holders[_COMMANDS] = Holder(Scope.user)
        earlier = draft.table(_COMMANDS).get(name, MISSING)
        if earlier == (command or MISSING):
            return "unchanged"
        if not command:
            draft.delete((*_COMMANDS, name))
            return "removed"
        draft.set((*_COMMANDS, name), command)
        return "added" if earlier is MISSING else "updated"

    return Change(name, Scope.user, paths.user_file, transaction.change(paths.target(Scope.user), change))
