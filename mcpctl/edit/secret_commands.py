"""Records in the user file which command prints a secret, or takes that out."""

from mcpctl.config.paths import SETTINGS
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Change, Edit
from mcpctl.errors import Refused
from mcpctl.formats.values import MISSING, table_at
from mcpctl.shell import command as command_line
from mcpctl.state.state import State
from mcpctl.store.draft import Draft, Holder
from mcpctl.store.ownership import Action

_COMMANDS = (SETTINGS, "secrets")


def refuse_a_provided_command(state: State, name: str) -> None:
    """It would win over a stored value, and cannot be taken out."""
    for source in reversed(state.sources(Scope.user)):
        if source.is_provided and name in table_at(source.settings, ("secrets",)):
            message = f"the command of '{name}' is in {source.path}, which mcpctl never writes"
            fix = command_line("mcpctl", "secret", "set", name, "--", "COMMAND")
            raise Refused(message, "To give it a command of your own:", fix=fix, code="provided")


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
