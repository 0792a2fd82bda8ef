from mcpctl.cli import options
from mcpctl.cli.options import option
from mcpctl.cli.writing import Writer, writes
from mcpctl.edit.toggle import set_enabled


@writes("show_secrets", "no_sync")
def main(
    writer: Writer,
    servers: options.SomeServers,
    scope: options.SwitchScope = None,
    client: list[str] | None = option("A,B", "Switch them on in these clients' own settings instead."),
) -> None:
    """Switch servers on.

    Examples:
      mcpctl enable github
      mcpctl enable github time --scope project
      mcpctl enable github --client gemini
    """
    if ids := options.comma_separated(client):
        from mcpctl.sync.unblock import unblock

        writer.may_sync = False
        writer.write(lambda edit: unblock(edit, servers, ids))
    else:
        writer.write(lambda edit: set_enabled(edit, servers, scope, True), named=servers)
