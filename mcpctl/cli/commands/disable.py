from mcpctl.cli import options
from mcpctl.cli.writing import Writer, writes
from mcpctl.config.scopes import Scope
from mcpctl.edit.toggle import set_enabled


@writes("show_secrets")
def main(writer: Writer, servers: options.SomeServers, scope: options.WriteScope = Scope.local) -> None:
    """Switch servers off, and keep their entries.

    By default this is for you alone, in this project: the local file gets `enabled = false` for them.

    Examples:
      mcpctl disable github
      mcpctl disable github time --scope project
    """
    writer.write(lambda edit: set_enabled(edit, servers, scope, False))
