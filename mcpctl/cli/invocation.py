"""What every command is given, and the exit codes."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING

import typer

from mcpctl.cli import output
from mcpctl.errors import BadUsage, Invalid, LoginNeeded, McpctlError, NotFound, Refused
from mcpctl.problem import Problem
from mcpctl.shell import mcpctl

if TYPE_CHECKING:
    from mcpctl.config.paths import Paths
    from mcpctl.config.scopes import Scope
    from mcpctl.state.state import State

FAILED, BAD_USAGE, NOT_FOUND, REFUSED, INVALID, LOGIN_NEEDED = range(1, 7)

_CODES = {
    BadUsage: BAD_USAGE,
    NotFound: NOT_FOUND,
    Refused: REFUSED,
    Invalid: INVALID,
    LoginNeeded: LOGIN_NEEDED,
}


def exit_code(error: McpctlError) -> int:
    return next((code for kind, code in _CODES.items() if isinstance(error, kind)), FAILED)


class Exit(Exception):
    """Ends a command that has said what is wrong. A script that asked for JSON still gets the problem."""

    def __init__(self, code: int, problem: Problem) -> None:
        self.code, self.problem = code, problem


def exit_on(errors: Sequence[McpctlError]) -> None:
    """If there are any, prints them all and exits with the highest of their codes."""
    for error in errors:
        output.failure(error)
    if worst := max(errors, key=exit_code, default=None):
        raise Exit(exit_code(worst), worst.problem)


@dataclass(eq=False, repr=False)
class Invocation:
    argv: list[str]
    directory: str | None = None
    config: str | None = None
    profile: list[str] | None = None

    def state(self, names: list[str] | None = None, *, shared_part: bool = False) -> "State":
        return self.reader(names, shared_part=shared_part)()

    def reader(self, names: list[str] | None = None, *, shared_part: bool = False) -> Callable[[], "State"]:
        """It gives all config files as they were at one moment, and never in the middle of a command.

        The project stays the one that it has found first, even if its folder is deleted.
        """
        from mcpctl.config.paths import find_paths
        from mcpctl.state.state import State

        found_paths = cache(lambda: find_paths(self.directory, self.config))

        def read() -> State:
            state = State(replace(found_paths()), profile_flags=self.profile)
            state = state.shared_part() if shared_part else state
            state = state.declaring(names) if names else state
            state.sources()
            return state

        def read_between_commands() -> State:
            state = read()
            if not _has_pending(found_paths()) and state.disk.is_current():
                return state
            from mcpctl.store.history import History

            # It waits for a command that is still writing.
            with History(found_paths().state_folder).locked_if_writable():
                roll_back(found_paths())
                return read()

        return read_between_commands


def _has_pending(paths: "Paths") -> bool:
    from mcpctl.store.state_folder import pending_command_file

    return os.path.exists(pending_command_file(paths.state_folder))


def roll_back(paths: "Paths") -> None:
    """A command that failed or was killed while it wrote. Hold the history's lock."""
    if _has_pending(paths):
        from mcpctl.undo.recovery import roll_back_pending

        output.note(f"`{roll_back_pending(paths).line}` was not finished, and has been taken back.")


def open_scope(
    ctx: typer.Context, name: str | None, names: list[str] | None = None
) -> tuple["State", "Scope | None"]:
    """The system's files are the lowest of the user's layers, so its scope is a state with those alone."""
    from mcpctl.config.scopes import Scope

    if name == "system":
        return open_state(ctx, None, "user").system_part(), Scope.user
    return open_state(ctx, names, name), Scope(name) if name else None


def open_state(ctx: typer.Context, names: list[str] | None = None, scope: str | None = None) -> "State":
    """With `names`, that of the project which declares them. A client may be started in a subfolder."""
    invocation: Invocation = ctx.obj
    state = invocation.state(names if scope != "user" else None)
    warn_of_what_is_unused(invocation, state)
    return state


def warn_of_what_is_unused(invocation: Invocation, state: "State") -> None:
    if (unread := state.paths.former_user_file) and unread.exists():
        output.warning(
            f"{unread} is not read, since {state.paths.user_file} exists. "
            f"Copy its servers over, then delete it: {mcpctl('add-toml', unread, scope='user')}"
        )
    for warning in state.unknown_profiles(state.profiles.names if invocation.profile else ()):
        output.warning(warning)
