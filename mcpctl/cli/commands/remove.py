"""`mcpctl remove`."""

from functools import partial
from typing import Annotated

import typer

from mcpctl.cli import options
from mcpctl.cli.invocation import open_workspace
from mcpctl.cli.report import Reporter
from mcpctl.config.paths import Scope
from mcpctl.edit.remove import remove_everywhere, remove_server
from mcpctl.errors import BadUsage


def main(
    ctx: typer.Context,
    server: options.ServerName,
    scope: Annotated[
        Scope | None, typer.Option("--scope", "-s", help="The file to change. Else local.")
    ] = None,
    everywhere: Annotated[bool, typer.Option("--all", help="Remove it from every scope.")] = False,
    dry_run: options.DryRun = False,
    owner: options.Owner = None,
    adopt: options.Adopt = False,
    force: options.Force = False,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """Remove a server. One that is absent is no error.

    \b
    Examples:
      mcpctl remove time
      mcpctl remove time --all --dry-run
    """
    if everywhere and scope:
        raise BadUsage("give --all or --scope, not both")
    workspace = open_workspace(ctx)
    write = (
        partial(remove_everywhere, workspace, server, dry_run=dry_run)
        if everywhere
        else partial(remove_server, workspace, server, scope, dry_run=dry_run)
    )
    reporter = Reporter(as_json, dry_run, show_secrets)
    reporter.finish(reporter.asking(write, options.claim_of(owner, adopt, force)))
