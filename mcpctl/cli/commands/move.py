from mcpctl.cli import options
from mcpctl.cli.options import argument
from mcpctl.cli.writing import Writer, changes_servers
from mcpctl.config.scopes import Scope
from mcpctl.edit.relocate import move


@changes_servers
def main(
    writer: Writer,
    server: options.ServerName,
    to: Scope = argument("user|project|local"),
    scope: options.DeclaringScope = None,
) -> None:
    """Move a server into another scope's file.

    Its comments, its patches, its lock and its login follow, and so do the keys that clients added.

    Examples:
      mcpctl move time user
      mcpctl move db project --dry-run
    """
    writer.open([server])
    writer.write(lambda edit: move(edit, server, to, scope), named=[server])
