from mcpctl.cli import options
from mcpctl.cli.help import REFUSALS
from mcpctl.cli.options import switch
from mcpctl.cli.writing import Writer, writes
from mcpctl.store.ownership import Claim
from mcpctl.undo.undo import undo


@writes("allow_inline_secrets", "show_secrets", "no_sync")
def main(
    writer: Writer,
    number: options.CommandId = None,
    force: bool = switch("--force", "Overwrite what was changed since.", rich_help_panel=REFUSALS),
) -> None:
    """Take back a command, in your files and in the clients.

    `mcpctl history` shows the IDs. Without one, it takes back the latest command that changed this project
    or your user files. Other changes to those files stay. To redo a command, undo its undo by ID.

    Examples:
      mcpctl undo
      mcpctl undo 12 --dry-run
    """
    writer.claim, writer.stores_exposed_secrets = Claim(force=force), False
    writer.write(lambda edit: undo(edit, number))
