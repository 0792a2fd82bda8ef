"""Which command a plain `undo` takes back: the latest for this project or for the user."""

from collections.abc import Iterator
from pathlib import Path

from mcpctl.config.scopes import Scope
from mcpctl.state.state import State
from mcpctl.store.history import Command, History, Recorded
from mcpctl.undo.decisions import choices_in
from mcpctl.undo.recorded import sound


def within_reach(state: State, history: History) -> Iterator[Recorded]:
    """Newest first."""
    for recorded in history:
        command = sound(history, recorded).command
        is_users = _changed_users_files(command) or (choices_in(state, command) and not _projects_of(command))
        if not command.takes_back and (is_users or _is_here(state, command)):
            yield recorded


def is_anothers_too(state: State, command: Command) -> bool:
    """It changed the user's files, and also the other project in which it ran."""
    return Path(command.folder) in _projects_of(command) and not _is_here(state, command)


def _projects_of(command: Command) -> set[Path]:
    """A client may keep a project's servers in its user file."""
    roots = {Path(file.root) for file in command.files if file.root}
    has_section = any(each.scope == Scope.local for file in command.files for each in file.holders)
    return roots or (
        {Path(command.folder)} if has_section or command.trusted or command.distrusted else set()
    )


def _changed_users_files(command: Command) -> bool:
    outside = [file for file in command.files if file.root is None]
    return any(not file.holders or any(each.scope == Scope.user for each in file.holders) for file in outside)


def _is_here(state: State, command: Command) -> bool:
    """A command that is run here may write to a project above, or to the main checkout."""
    roots, projects = (
        {each.root for each in (state.paths, *state.paths.projects_above())},
        _projects_of(command),
    )
    return bool(projects) and not roots.isdisjoint({*projects, Path(command.folder)})
