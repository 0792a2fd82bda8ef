"""`run` and `serve`."""

import typer

from mcpctl.cli import options, output
from mcpctl.cli.connecting import about, enabled_entry, open_launcher
from mcpctl.config.entries import Entry
from mcpctl.config.launching import Launcher, forget_placeholders, refuse_a_loop


def run(ctx: typer.Context, server: options.ServerName, scope: options.ReadScope = None) -> None:
    """Be that server on stdio, for a client to start.

    The client gets the entry's references, login and tool rules, whatever it supports itself.

    \b
    Examples:
      mcpctl run github
      mcpctl run github --scope user
    """
    forget_placeholders()
    launcher = open_launcher(ctx, scope)
    entry = enabled_entry(launcher, server, scope)
    if entry.transport == "stdio" and not launcher.rules(entry).need_a_bridge:
        from mcpctl.live.handover import become

        with about(server):
            become(launcher.prepare(entry))
    _serve(launcher, [entry], merged=False)


def serve(ctx: typer.Context, servers: options.ServerNames = None, scope: options.ReadScope = None) -> None:
    """Be all enabled servers at once, on stdio.

    Tools are named SERVER__TOOL. A server that fails is left out, unless it is required.

    \b
    Examples:
      mcpctl serve
      mcpctl serve github time
    """
    launcher = open_launcher(ctx, scope)
    named = [enabled_entry(launcher, name, scope) for name in sorted(set(servers or []))]
    for entry in named:
        if refusal := launcher.trust.refusal(entry):
            raise refusal.about(entry.name)
    entries = named or [e for e in launcher.workspace.entries(scope) if e.enabled and not e.is_idle_patch]
    for entry in entries:
        with about(entry.name):
            refuse_a_loop(entry)
    _serve(launcher, entries, merged=True)


def _serve(launcher: Launcher, entries: list[Entry], *, merged: bool) -> None:
    from mcpctl.live import gateway
    from mcpctl.live.runtime import run_async

    run_async(
        lambda: gateway.serve(
            launcher,
            entries,
            merged=merged,
            on_error=lambda name, error: output.failure(error.about(name)),
            warn=output.warning,
        )
    )
