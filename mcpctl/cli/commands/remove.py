"""`mcpctl remove`."""

from typing import Annotated

import typer

from mcpctl.cli import options
from mcpctl.cli.writing import Writer, writes
from mcpctl.config.scopes import Scope
from mcpctl.edit.remove import remove_servers
from mcpctl.errors import BadUsage


@writes("owner", "adopt", "force", "show_secrets")
def main(
    writer: Writer,
    servers: options.SomeServers,
    scope: Annotated[
        Scope | None, typer.Option("--scope", "-s", help="Write to this scope's file. Default: local.")
    ] = None,
    everywhere: Annotated[bool, typer.Option("--all", help="Remove them from every scope.")] = False,
) -> None:
    """Remove servers.

    One that is absent is no error. The next `mcpctl sync` takes them out of the clients.

    \b
    Examples:
      mcpctl remove time
      mcpctl remove time fetch --all --dry-run
    """
    if everywhere and scope:
        raise BadUsage("give --all or --scope, not both")
    writer.write(lambda edit: remove_servers(edit, servers, scope, everywhere=everywhere))
