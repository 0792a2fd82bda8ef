"""`sync --scope project --strict` sees only what git tracks, and so judges a commit alike everywhere."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mcpctl import shell
from mcpctl.clients.registry import all_clients
from mcpctl.config.paths import lock_file
from mcpctl.config.scopes import Scope
from mcpctl.facts.facts import Facts
from mcpctl.plan.planner import SyncOptions
from mcpctl.plan.targets import is_listed_by_the_team
from mcpctl.state.state import State
from mcpctl.store.clone_disk import CloneDisk


def has_tracked_files(state: State) -> bool:
    """Without any, git has no say, and the ledgers decide."""
    names = [name for client in all_clients() for name in client.project_files]
    files = [state.paths.file(Scope.project), *(state.paths.root / name for name in names)]
    return any(map(as_a_clone(state).disk.exists, files))


def as_a_clone(state: State, *, has_ledgers: bool = False) -> State:
    disk = CloneDisk(state.disk, state.paths.root, has_ledgers=has_ledgers)
    return replace(state.shared_part(), disk=disk)


def untracked_files(state: State, options: SyncOptions) -> Iterator[str]:
    """Warnings for what this person has, and a clone lacks."""
    facts, config = Facts(state.shared_part()), state.paths.file(Scope.project)
    clients = [each for each in all_clients() if is_listed_by_the_team(facts, each, options.clients)]
    places = filter(None, (facts.locations_of(each).get(Scope.project) for each in clients))
    files = [config, lock_file(Scope.project, config), *(each.target.path for each in places)]
    clone = as_a_clone(state).disk
    for file in [each for each in files if facts.exists(each) and not clone.exists(each)]:
        yield f"git does not track {file}, so it does not count. To change that: {_tracking(facts, file)}"


def _tracking(facts: Facts, file: Path) -> shell.Fix:
    """A hidden file has personal entries, which a sync must take out before git gets its content."""
    if facts.is_hidden_by_us(file):
        return shell.command("git", "add", "-f", "-N", file) + shell.SYNC
    return shell.command("git", "add", file)
