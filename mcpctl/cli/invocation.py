"""What every command is given, and the exit codes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import typer

from mcpctl.cli import output
from mcpctl.errors import BadUsage, Invalid, LoginNeeded, McpctlError, NotFound, Refused
from mcpctl.problem import Problem
from mcpctl.shell import mcpctl

if TYPE_CHECKING:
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


@dataclass
class Invocation:
    argv: list[str]
    directory: str | None = None
    config: str | None = None
    profile: list[str] | None = None

    def state(self) -> "State":
        from mcpctl.config.paths import find_paths
        from mcpctl.state.state import State

        return State(find_paths(self.directory, self.config), profile_flags=self.profile)


def open_state(ctx: typer.Context, names: list[str] | None = None, scope: str | None = None) -> "State":
    """With `names`, that of the project which declares them. A client may be started in a subfolder."""
    invocation: Invocation = ctx.obj
    state = invocation.state()
    if (unread := state.paths.former_user_file) and unread.exists():
        output.warning(
            f"{unread} is not read, since {state.paths.user_file} exists. "
            f"Copy its servers over, then delete it: {mcpctl('add-toml', unread, scope='user')}"
        )
    for warning in state.unknown_profiles(state.profiles.names if invocation.profile else ()):
        output.warning(warning)
    return state.declaring(names) if names and scope != "user" else state
