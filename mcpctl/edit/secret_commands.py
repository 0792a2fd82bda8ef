"""Records in the user file which command prints a secret, or takes that out."""

from mcpctl.config.paths import SETTINGS
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Change, Edit
from mcpctl.formats.values import MISSING
from mcpctl.store.draft import Draft, Holder
from mcpctl.store.ownership import Action

_COMMANDS = (SETTINGS, "secrets")


def set_command(edit: Edit, name: str, command: list[str] | None) -> Change:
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

    target = edit.target(edit.state.source(Scope.user))
    return Change(name, Scope.user, target.path, edit.transaction.change(target, change))
