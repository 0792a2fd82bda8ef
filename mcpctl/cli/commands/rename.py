"""`mcpctl rename`."""

from typing import Annotated

import typer

from mcpctl.cli import options
from mcpctl.cli.report import Reporter
from mcpctl.cli.writing import Writer
from mcpctl.edit.amend import Amender
from mcpctl.edit.relocate import rename


def main(
    ctx: typer.Context,
    server: Annotated[str, typer.Argument(metavar="OLD")],
    new: Annotated[str, typer.Argument(metavar="NEW")],
    scope: options.DeclaringScope = None,
    dry_run: options.DryRun = False,
    owner: options.Owner = None,
    force: options.Force = False,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """Give a server another name.

    Its patches and its login follow. So do the keys that clients added, at the next sync.

    \b
    Examples:
      mcpctl rename github-gemini github-remote
    """
    writer = Writer(ctx, Reporter(as_json, dry_run, show_secrets), [server])
    writer.write(
        lambda transaction, claim: rename(Amender(transaction, writer.state, claim), server, new, scope),
        options.claim_of(owner, adopt=False, force=force),
    )
