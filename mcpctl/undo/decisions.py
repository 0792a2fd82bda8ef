"""Takes back what a command stored: trust, profiles, secrets, and the consent of a first sync."""

from collections.abc import Container, Iterator
from pathlib import Path

from mcpctl.clients.consent import consent_file, setting_consent
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Change, Edit
from mcpctl.edit.trust import TrustedVersion, change_trust
from mcpctl.problem import Problem
from mcpctl.secrets.vault import Vault
from mcpctl.shell import mcpctl
from mcpctl.state.credentials import FORMER, credentials_file
from mcpctl.state.profiles import choose_profiles, profiles_file
from mcpctl.state.state import State
from mcpctl.store.history import Command
from mcpctl.store.state_file import StateFile
from mcpctl.store.trace import StoredTrace
from mcpctl.undo.restore import CHANGED_SINCE


def take_trust_back(edit: Edit, command: Command, staying: Container[tuple[str, str]] = ()) -> None:
    """`staying` has the scope and the name of each entry that keeps what it was given."""
    granted = [
        TrustedVersion(**each) for each in command.trusted if (each["scope"], each["name"]) not in staying
    ]
    change_trust(
        edit.transaction, edit.state.trust, [TrustedVersion(**each) for each in command.distrusted], granted
    )


def choices_in(state: State, command: Command) -> list[tuple[StateFile, StoredTrace]]:
    """Those of secrets and profiles."""
    files = (credentials_file(state.paths), profiles_file(state.paths))
    return [(file, trace) for trace in command.stored for file in files if trace.file == file.path.name]


def take_choices_back(edit: Edit, command: Command) -> Iterator[Change]:
    """Yields the refusals."""
    state = edit.state
    if consent := {
        each.key: each.before for each in command.stored if each.file == consent_file(state.paths).path.name
    }:
        edit.update(setting_consent(state, consent))
    for file, trace in choices_in(state, command):
        stored = state.disk.stored(file)
        if (current := file.recorded(stored).get(trace.key)) == trace.before:
            continue
        if current != trace.after and not edit.claim.force:
            yield _refusal(trace, file.path, CHANGED_SINCE)
        elif file == profiles_file(state.paths):
            edit.update(choose_profiles(state.paths, list(trace.before or ())))
        elif trace.before is None:
            edit.update(Vault(state).remove_secret(trace.key))
        elif str(trace.before) in stored.get(FORMER, {}):
            edit.update(Vault(state).restore_secret(trace.key, str(trace.before)))
        else:
            fix = mcpctl("secret set", trace.key)
            yield _refusal(
                trace, file.path, Problem("not-found", "has lost its former value", "Store it anew:", fix)
            )


def _refusal(trace: StoredTrace, path: Path, problem: Problem) -> Change:
    return Change(trace.key, Scope.user, path, "refused", problem)
