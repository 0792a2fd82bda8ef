"""`mcpctl export`."""

from typing import Annotated

import typer

from mcpctl.cli import options, output
from mcpctl.cli.invocation import exit_on, open_workspace
from mcpctl.clients.registry import client_named
from mcpctl.formats.documents import TOML


def main(
    ctx: typer.Context,
    client: Annotated[str, typer.Option(metavar="ID", help="Whose format to print.")],
    scope: options.ReadScope = None,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """Print the servers as a client's config document.

    A server with a literal secret is given as `mcpctl run NAME`, unless --show-secrets.

    \b
    Examples:
      mcpctl export --client claude-code --scope project > ci-mcp.json
      mcpctl export --client codex
    """
    from mcpctl.formats.toml import edit as toml_edit
    from mcpctl.sync.export import export

    chosen = client_named(client)
    document, report = export(open_workspace(ctx), chosen, scope, show_secrets=show_secrets)
    if chosen.syntax is TOML and not as_json:
        output.data(toml_edit.edit("", {}, document, len(chosen.table) + 1, {}).removesuffix("\n"))
    else:
        output.as_json(document)
    for text in report.warnings:
        output.warning(text)
    exit_on(report.errors)
