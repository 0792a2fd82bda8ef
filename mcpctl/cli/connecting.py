"""What the commands that reach a server have in common."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from mcpctl.cli import output
from mcpctl.cli.invocation import open_workspace
from mcpctl.config.entries import Entry
from mcpctl.config.launching import Launcher
from mcpctl.config.places import Scope
from mcpctl.errors import Failed, McpctlError


def open_launcher(ctx: typer.Context, scope: Scope | None = None, *, show_secrets: bool = False) -> Launcher:
    workspace = open_workspace(ctx)
    workspace.require_readable(scope or Scope.local)
    return Launcher(workspace, output.warning, scope or Scope.local, show_secrets=show_secrets)


def enabled_entry(launcher: Launcher, name: str, scope: Scope | None = None) -> Entry:
    entry = launcher.workspace.entry(name, scope)
    if not entry.enabled:
        command = f"mcpctl enable {shlex.quote(name)}" + (f" --scope {scope}" if scope else "")
        raise Failed(f"'{name}' is disabled", f"To switch it on: {command}")
    return entry


@contextmanager
def about(name: str) -> Iterator[None]:
    try:
        yield
    except McpctlError as error:
        raise error.about(name) from None
