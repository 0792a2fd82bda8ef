"""The files that a writable grant leaves read-only, since something outside the sandbox obeys them."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import mcpctl
from mcpctl.clients.locations import user_file
from mcpctl.clients.registry import all_clients
from mcpctl.config.paths import lock_file
from mcpctl.config.scopes import OVERLAY_NAMES, Scope
from mcpctl.state.state import State
from mcpctl.system.own_command import own_command

_OF_GIT = ("config", "config.worktree", "commondir", "hooks")
_SEARCH_DEPTH = 2  # As far as ~/code/team/project.


def protected_paths(state: State, writable: list[Path]) -> Iterator[Path]:
    """The nearest ones are named even if they do not exist, so that their coming is noticed."""
    paths = state.paths
    yield from (Path(sys.prefix), Path(mcpctl.__file__).parent, Path(own_command()[0]))
    yield from (paths.usual_user_file.parent, *paths.places_of_provided_files)
    for scope, file in paths.config_files:
        yield from (file, lock_file(scope, file))
    for client in all_clients():
        yield user_file(state, client)
        for file in client.user_files():
            yield from (file, *[file.parent] * (file.parent != Path.home()))
        yield from [client.home_folder()] if client.home_folder else []
    names = _names_in_a_project()
    found = {project for folder in writable for project in _projects_in(folder, _SEARCH_DEPTH)}
    for project in sorted({paths.root, *writable, *state.trust.projects(), *found}):
        if any(project.is_relative_to(each) or each.is_relative_to(project) for each in writable):
            inside = [*(project / name for name in names), *_of_git(project / ".git")]
            yield from inside if project in (paths.root, *writable) else filter(os.path.lexists, inside)


def _names_in_a_project() -> set[str]:
    """A client's folder has its other settings too, such as hooks."""
    files = [name for each in all_clients() for name in (*each.project_files, each.local_file) if name]
    ours = [Path(OVERLAY_NAMES[scope]) for scope in Scope if scope.in_project]
    locks = [lock_file(Scope.project, each) for each in ours]
    return {".claude", ".mcpctl", ".npmrc", *(Path(each).parts[0] for each in files), *map(str, ours + locks)}


def _of_git(folder: Path) -> Iterator[Path]:
    if not os.path.isdir(folder):
        yield from [folder] * os.path.exists(folder)  # A worktree's, which names the real one.
        return
    with suppress(OSError):  # Or the server could make it.
        (folder / "hooks").mkdir(exist_ok=True)
    yield from (folder / name for name in _OF_GIT)
    for inner in [*folder.glob("modules/*"), *folder.glob("worktrees/*")]:
        yield from (inner / name for name in _OF_GIT)


def _projects_in(folder: Path, depth: int) -> Iterator[Path]:
    if any(os.path.lexists(folder / mark) for mark in (".git", *OVERLAY_NAMES.values())):
        yield folder
    if depth:
        with suppress(OSError), os.scandir(folder) as found:
            for each in found:
                is_plain = not each.name.startswith(".") and each.name != "node_modules"
                if is_plain and each.is_dir(follow_symlinks=False):
                    yield from _projects_in(Path(each), depth - 1)
