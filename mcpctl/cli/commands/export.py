from mcpctl.cli import options, output
from mcpctl.cli.invocation import exit_on, open_state
from mcpctl.cli.options import Context, option
from mcpctl.clients.registry import client_named
from mcpctl.formats.jsonc import JSON
from mcpctl.formats.syntax import Layout


def main(
    ctx: Context,
    client: str = option("ID", "Use this client's format. Required.", ...),
    scope: options.ReadScope = None,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """Print the servers in a client's own format.

    A server with a literal secret is given as `mcpctl run NAME`, unless you allow the secret to be shown.

    Examples:
      mcpctl export --client claude-code --scope project > ci-mcp.json
      mcpctl export --client codex
    """
    from mcpctl.sync.export import export

    chosen = client_named(client)
    document, report = export(open_state(ctx), chosen, scope, show_secrets=show_secrets)
    if as_json or chosen.syntax is JSON:
        output.as_json(document)
    else:
        output.data(chosen.syntax.edit("", {}, document, Layout(chosen.entry_depth)).removesuffix("\n"))
    for text in report.warnings:
        output.warning(text)
    exit_on(report.errors)
