"""`sync` and `export`."""

from typing import Annotated, Literal

import typer

from mcpctl.cli import options, output
from mcpctl.cli.invocation import exit_on, open_workspace
from mcpctl.cli.reporting import Reporter
from mcpctl.clients.adapters import client_named
from mcpctl.clients.sync import Sync, SyncOptions
from mcpctl.config.places import Scope
from mcpctl.files.documents import TOML

Clients = Annotated[
    list[str] | None,
    typer.Option(metavar="ID", help="Only this client. Else [mcpctl] clients, else those found."),
]
SyncScope = Annotated[
    Literal["user", "project"] | None,
    typer.Option("--scope", "-s", help="Only the user's or this project's files."),
]


def sync(
    ctx: typer.Context,
    client: Clients = None,
    scope: SyncScope = None,
    check: Annotated[bool, typer.Option("--check", help="Write nothing, and exit 1 on drift.")] = False,
    dry_run: options.DryRun = False,
    owner: options.Owner = None,
    adopt: options.Adopt = False,
    force: options.Force = False,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """Put the servers into the clients' own files.

    It adds, updates and prunes only what it owns, and goes one way.

    \b
    Examples:
      mcpctl sync
      mcpctl sync --client codex --client cursor --dry-run
      mcpctl sync --scope project --check
    """
    workspace, clients = open_workspace(ctx), options.comma_separated(client) or []
    only = Scope(scope) if scope else None
    reporter = Reporter(as_json, dry_run or check, show_secrets, show_diff=dry_run, mention_sync=False)
    report = reporter.asking(
        lambda claim: Sync(workspace, SyncOptions(claim, clients, only, dry_run or check, check)).run(),
        options.claim_of(owner, adopt, force),
    )
    reporter.finish(report, drift_fails=check)


def export(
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
    from mcpctl.clients.export import export
    from mcpctl.files import toml_edit

    chosen = client_named(client)
    document, report = export(open_workspace(ctx), chosen, scope, show_secrets=show_secrets)
    if chosen.syntax is TOML and not as_json:
        output.data(toml_edit.edit("", {}, document, len(chosen.table) + 1, {}).removesuffix("\n"))
    else:
        output.as_json(document)
    for text in report.warnings:
        output.warning(text)
    exit_on(report.errors)
