"""`mcpctl sync`."""

from typing import Annotated

import typer

from mcpctl.cli import options
from mcpctl.cli.invocation import open_workspace
from mcpctl.cli.report import Reporter
from mcpctl.config.paths import Scope
from mcpctl.sync.sync import Sync, SyncOptions


def main(
    ctx: typer.Context,
    client: options.Clients = None,
    scope: options.SyncScope = None,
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
