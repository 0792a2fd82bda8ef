"""`mcpctl undo`."""

from typing import Annotated

from mcpctl.cli import options
from mcpctl.cli.writing import Writer, writes
from mcpctl.store.ownership import Claim
from mcpctl.undo.undo import undo


@writes("show_secrets")
def main(
    writer: Writer,
    number: options.CommandId = None,
    force: Annotated[
        bool, options.past_a_refusal("--force", help="Overwrite what was changed since.")
    ] = False,
) -> None:
    """Take back a command, in all of its files.

    `mcpctl history` shows the IDs. Without one, it takes back the latest command that is not yet undone, in
    whichever project. Other changes to those files stay. To redo a command, undo its undo by ID.

    \b
    Examples:
      mcpctl undo
      mcpctl undo 12 --dry-run
    """
    writer.claim = Claim(force=force)
    writer.write(lambda edit: undo(edit, number))
