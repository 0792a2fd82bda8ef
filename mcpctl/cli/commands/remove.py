from mcpctl.cli import options
from mcpctl.cli.options import option, switch
from mcpctl.cli.writing import Writer, writes
from mcpctl.config.scopes import Scope
from mcpctl.edit.remove import remove_servers
from mcpctl.errors import BadUsage


@writes("owner", "adopt", "force", "show_secrets")
def main(
    writer: Writer,
    servers: options.SomeServers,
    scope: Scope | None = option("--scope -s", "Write to this scope's file. Default: local."),
    everywhere: bool = switch("--all", "Remove them from every scope."),
) -> None:
    """Remove servers.

    One that is absent is no error. The next `mcpctl sync` takes them out of the clients.

    Examples:
      mcpctl remove time
      mcpctl remove time fetch --all --dry-run
    """
    if everywhere and scope:
        raise BadUsage("give --all or --scope, not both")
    writer.write(lambda edit: remove_servers(edit, servers, scope, everywhere=everywhere))
