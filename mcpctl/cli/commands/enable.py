"""`mcpctl enable`."""

import typer

from mcpctl.cli import options
from mcpctl.cli.invocation import open_workspace
from mcpctl.cli.report import Reporter
from mcpctl.config.paths import Scope
from mcpctl.edit.toggle import set_enabled


def main(
    ctx: typer.Context,
    server: options.ServerName,
    scope: options.WriteScope = Scope.local,
    dry_run: options.DryRun = False,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """Switch a server on.

    \b
    Examples:
      mcpctl enable github
      mcpctl enable github --scope user
    """
    report = set_enabled(open_workspace(ctx), server, scope, True, dry_run=dry_run)
    Reporter(as_json, dry_run, show_secrets).finish(report)
