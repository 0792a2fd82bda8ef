"""`mcpctl move`."""

from typing import Annotated

import typer

from mcpctl.cli import options
from mcpctl.cli.report import Reporter
from mcpctl.cli.writing import Writer
from mcpctl.config.paths import Scope
from mcpctl.edit.amend import Amender
from mcpctl.edit.relocate import move


def main(
    ctx: typer.Context,
    server: options.ServerName,
    to: Annotated[Scope, typer.Argument(metavar="user|project|local")],
    scope: options.DeclaringScope = None,
    dry_run: options.DryRun = False,
    owner: options.Owner = None,
    force: options.Force = False,
    allow_inline_secrets: options.AllowInlineSecrets = False,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """Move a server into another scope's file.

    Its comments, its patches and its login follow. So do the keys that clients added, at the next sync.

    \b
    Examples:
      mcpctl move time user
      mcpctl move db project --dry-run
    """
    writer = Writer(ctx, Reporter(as_json, dry_run, show_secrets), [server])
    writer.write(
        lambda transaction, claim: move(
            Amender(transaction, writer.state, claim, allow_inline_secrets), server, to, scope
        ),
        options.claim_of(owner, adopt=False, force=force),
    )
