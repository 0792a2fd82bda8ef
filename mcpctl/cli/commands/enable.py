"""`mcpctl enable`."""

from typing import Annotated

import typer

from mcpctl.cli import options
from mcpctl.cli.report import Reporter
from mcpctl.cli.writing import Writer
from mcpctl.config.paths import Scope
from mcpctl.edit.toggle import set_enabled
from mcpctl.store.ownership import Claim


def main(
    ctx: typer.Context,
    servers: options.SomeServers,
    scope: options.WriteScope = Scope.local,
    client: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Switch them on in these clients' own settings instead."),
    ] = None,
    dry_run: options.DryRun = False,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """Switch servers on.

    \b
    Examples:
      mcpctl enable github
      mcpctl enable github time --scope user
      mcpctl enable github --client gemini
    """
    writer = Writer(ctx, Reporter(as_json, dry_run, show_secrets))
    if ids := options.comma_separated(client):
        from mcpctl.sync.unblock import unblock

        writer.write(lambda transaction, _: unblock(transaction, writer.state, servers, ids), Claim())
        return
    writer.write(lambda transaction, _: set_enabled(transaction, writer.state, servers, scope, True), Claim())
