"""What the commands that reach a server have in common."""

import os
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn, TypeVar

import typer

from mcpctl.cli import output
from mcpctl.cli.invocation import Exit, exit_code, open_state
from mcpctl.config.entries import Entry
from mcpctl.config.scopes import Scope
from mcpctl.connect.prepare import CHAIN_VARIABLE, Preparer
from mcpctl.errors import Failed, McpctlError
from mcpctl.shell import mcpctl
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
        raise Failed(f"'{entry.name}' is disabled", "To switch it on:", fix=fix)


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


def serve_on_stdio(preparer: Preparer, entries: list[Entry], *, merged: bool) -> None:
    from mcpctl.gateway.relay import serve

    run_async(lambda: serve(preparer, entries, merged=merged, on_error=output.failure, warn=output.warning))


def serve_nothing(notice: str | None = None) -> None:
    from mcpctl.gateway.stand_in import stand_in

    run_async(lambda: stand_in(notice))


def fail_in_the_client(error: McpctlError, folder: Path | str, *, is_news: bool = True) -> NoReturn:
    """Unless it `is_news`, as for a server that the user has switched off, the client just gets no tools."""
    if is_terminal(sys.stdin) or CHAIN_VARIABLE in os.environ:  # A person reads it, or another mcpctl.
        raise error
    output.failure(error)
    serve_nothing(notice_of(error, folder) if is_news else None)
    raise Exit(exit_code(error), error.problem)


def notice_of(error: McpctlError, folder: Path | str) -> str:
    said = f"mcpctl could not start this server. {error.problem.in_full}"
    if not os.path.isdir(folder):
        said = f"This server's project is no longer in {folder}. In its new folder, run: {mcpctl('trust')}"
    elif error.hint:
        said += f"\nThat is for a terminal in {os.path.abspath(folder)}."
    return f"{said}\nTell the user this, and to restart the server afterwards."
