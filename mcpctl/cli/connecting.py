"""What the commands that reach a server have in common."""

import os
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import typer

from mcpctl.cli import output
from mcpctl.cli.invocation import Exit, exit_code, open_state
from mcpctl.config.entries import Entry
from mcpctl.config.scopes import Scope
from mcpctl.connect.prepare import CHAIN_VARIABLE, Preparer
from mcpctl.errors import McpctlError
from mcpctl.gateway.live_config import Chosen, LiveConfig, SwitchedOff
from mcpctl.gateway.role import Role
from mcpctl.shell import mcpctl
from mcpctl.state.state import State
from mcpctl.system.terminal import is_terminal

T = TypeVar("T")


def open_preparer(
    ctx: typer.Context, names: list[str] | None, scope: Scope | None = None, *, show_secrets: bool = False
) -> Preparer:
    state = open_state(ctx, names, scope)
    state.require_readable(scope or Scope.local)
    return Preparer(state, output.warning, scope or Scope.local, show_secrets=show_secrets)


def enabled_entry(preparer: Preparer, name: str, scope: Scope | None = None) -> Entry:
    require_enabled(entry := preparer.state.entry(name, scope), scope)
    return entry


def require_enabled(entry: Entry, scope: Scope | None) -> None:
    if not entry.enabled:
        fix = mcpctl("enable", entry.name, scope=scope)
        raise SwitchedOff(f"'{entry.name}' is disabled", "To switch it on:", fix=fix)


def cost_of(tools: int, tokens: int) -> str:
    return f"In all: {output.count(tools, 'tool')}, about {tokens:,} tokens of context."


@contextmanager
def about(name: str) -> Iterator[None]:
    try:
        yield
    except McpctlError as error:
        raise error.about(name) from None


@contextmanager
def waiting(text: str, preparer: Preparer, entries: list[Entry]) -> Iterator[Callable[[str], None]]:
    """A spinner, with a function that changes its text. It would draw over a password manager's prompt."""
    may_prompt = any(preparer.runs_a_command_for(e) or "http_headers_helper" in e.config for e in entries)
    if may_prompt or not is_terminal(sys.stderr):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.text import Text

    def line(text: str) -> Text:
        return Text(output.safe(text), no_wrap=True, overflow="ellipsis")

    with Console(stderr=True).status(line(text)) as status:
        yield lambda text: status.update(line(text))


def run_async(work: Callable[[], Awaitable[T]]) -> T:
    from mcpctl.connect import runtime  # asyncio is slow to import, and `--help` loads every command.

    return runtime.run_async(work)


def preparer_in_a_client(state: State, scope: Scope | None) -> Preparer:
    state.settings_up_to(scope or Scope.local)  # It raises for a file or a setting that is invalid.
    return Preparer(state, output.warning, scope or Scope.local, is_in_a_client=True)


def chosen_entry(preparer: Preparer, name: str, scope: Scope | None) -> Chosen:
    try:
        return enabled_entry(preparer, name, scope), preparer
    except McpctlError as error:
        return error


def is_watched() -> bool:
    """Whether a person or another mcpctl gets our error. A client shows none."""
    return is_terminal(sys.stdin) or CHAIN_VARIABLE in os.environ


def serve_on_stdio(config: LiveConfig, role: Role) -> None:
    from mcpctl.gateway.log import Voice
    from mcpctl.gateway.relay import serve

    if failure := run_async(lambda: serve(config, role, Voice(output.failure, output.warning))):
        raise Exit(exit_code(failure), failure.problem)
