"""`mcpctl run`."""

import typer

from mcpctl.cli import options
from mcpctl.cli.connecting import about, enabled_entry, open_preparer, serve_on_stdio
from mcpctl.connect.environment import take_variables_from_client


def main(ctx: typer.Context, server: options.ServerName, scope: options.ReadScope = None) -> None:
    """Be that server on stdio, for a client to start.

    The client gets the entry's references, login and tool rules, whatever it supports itself.

    \b
    Examples:
      mcpctl run github
      mcpctl run github --scope user
    """
    take_variables_from_client()
    preparer = open_preparer(ctx, [server], scope)
    entry = enabled_entry(preparer, server, scope)
    if entry.transport == "stdio" and not preparer.rules(entry).need_a_bridge:
        from mcpctl.gateway.handover import become

        with about(server):
            become(preparer.prepare(entry))
    serve_on_stdio(preparer, [entry], merged=False)
