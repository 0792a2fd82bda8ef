"""`mcpctl disable`."""

import typer

from mcpctl.cli import options
from mcpctl.cli.report import Reporter
from mcpctl.cli.writing import Writer
from mcpctl.config.paths import Scope
from mcpctl.edit.toggle import set_enabled
from mcpctl.store.ownership import Claim


def main(
    ctx: typer.Context,
    servers: options.SomeServers,
    scope: options.WriteScope = Scope.local,
    dry_run: options.DryRun = False,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """Switch servers off, and keep their entries.

    By default this is for you alone, in this project: the local file gets `enabled = false` for them.

    \b
    Examples:
      mcpctl disable github
      mcpctl disable github time --scope project
    """
    writer = Writer(ctx, Reporter(as_json, dry_run, show_secrets))
    writer.write(
        lambda transaction, _: set_enabled(transaction, writer.state, servers, scope, False), Claim()
    )
