from mcpctl.cli import options
from mcpctl.cli.writing import Writer, writes
from mcpctl.edit.toggle import set_enabled


@writes("show_secrets", "no_sync")
def main(writer: Writer, servers: options.SomeServers, scope: options.SwitchScope = None) -> None:
    """Switch servers off, and keep their entries.

    Your own server is switched off where it is declared. A team's is off for you alone, by a local patch.

    Examples:
      mcpctl disable github
      mcpctl disable github --scope local
      mcpctl disable github time --scope project
    """
    writer.write(lambda edit: set_enabled(edit, servers, scope, False), named=servers)
