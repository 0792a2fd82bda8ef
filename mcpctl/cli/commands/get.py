"""`mcpctl get`."""

import typer

from mcpctl.cli import options, output
from mcpctl.cli.invocation import exit_on, open_workspace
from mcpctl.cli.views import config_rows, state_of, views_of
from mcpctl.config.paths import Scope
from mcpctl.formats.values import Table


def main(
    ctx: typer.Context,
    server: options.ServerName,
    scope: options.ReadScope = None,
    raw: options.Raw = False,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """Show one server. Starts nothing.

    \b
    Examples:
      mcpctl get github
      mcpctl get github --json | jq .config
    """
    workspace = open_workspace(ctx, [server], scope)
    [view] = views_of(workspace, [workspace.entry(server, scope)], raw, show_secrets)
    if as_json:
        output.as_json(view)
    else:
        output.facts(_details(view))
    exit_on(workspace.errors(scope or Scope.local))


def _details(view: Table) -> list[tuple[str, output.Cell]]:
    return [
        ("name", (view["name"], "bold")),
        ("state", state_of(view)),
        ("scope", view["scope"]),
        ("file", output.short_path(view["path"])),
        ("also in", ", ".join(view["shadowed_by"])),
        ("owner", view["owner"] or "none (written by hand)"),
        ("transport", view["transport"] or ""),
        *config_rows(view["config"]),
        *(("problem", (problem, "red")) for problem in view["problems"]),
    ]
