"""`mcpctl remove`."""

from typing import Annotated

import typer

from mcpctl.cli import options
from mcpctl.cli.report import Reporter
from mcpctl.cli.writing import Writer
from mcpctl.config.paths import Scope
from mcpctl.edit.changes import Report
from mcpctl.edit.remove import remove_everywhere, remove_server
from mcpctl.errors import BadUsage
from mcpctl.store.ownership import Claim
from mcpctl.store.transaction import Transaction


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
    writer = Writer(ctx, Reporter(as_json, dry_run, show_secrets))
    workspace = writer.workspace

    def work(transaction: Transaction, claim: Claim) -> Report:
        if everywhere:
            return remove_everywhere(transaction, workspace, server, claim)
        return remove_server(transaction, workspace, server, scope, claim)

    writer.write(work, options.claim_of(owner, adopt, force))
