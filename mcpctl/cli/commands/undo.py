"""`mcpctl undo`."""

from typing import Annotated

import typer

from mcpctl.cli import options
from mcpctl.cli.report import Reporter
from mcpctl.cli.writing import Writer
from mcpctl.store.ownership import Claim
from mcpctl.undo.undo import undo


def main(
    ctx: typer.Context,
    number: options.CommandId = None,
    dry_run: options.DryRun = False,
    force: Annotated[
        bool, options.past_a_refusal("--force", help="Overwrite what was changed since.")
    ] = False,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """Take back a command, in all of its files.

    `mcpctl history` shows the IDs. Without one, it takes back the latest command that is not yet undone, in
    whichever project. Other changes to those files stay. To redo a command, undo its undo by ID.

    \b
    Examples:
      mcpctl undo
      mcpctl undo 12 --dry-run
    """
    writer = Writer(ctx, Reporter(as_json, dry_run, show_secrets))
    writer.write(
        lambda transaction, claim: undo(transaction, writer.state.paths, number, claim),
        Claim(force=force),
    )
