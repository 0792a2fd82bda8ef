"""`mcpctl sync`."""

from typing import Annotated

import typer

from mcpctl.cli import options, output
from mcpctl.cli.report import Reporter
from mcpctl.cli.writing import Writer
from mcpctl.config.paths import Scope
from mcpctl.errors import BadUsage
from mcpctl.sync.sync import Sync, SyncOptions


def main(
    ctx: typer.Context,
    client: options.Clients = None,
    scope: options.SyncScope = None,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing, and exit 1 if a sync is needed.")
    ] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="With --check, fail on what --prune would remove.")
    ] = False,
    prune: Annotated[
        bool,
        typer.Option(
            "--prune",
            help="Also remove entries whose config file is gone, and a project's undeclared ones.",
        ),
    ] = False,
    dry_run: options.DryRun = False,
    owner: options.Owner = None,
    adopt: options.Adopt = False,
    force: options.Force = False,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """Put the servers into the clients' own files.

    It adds, updates and removes only the entries that mcpctl wrote. It never changes your config: to take
    over what a client has, use `mcpctl import`.

    \b
    Examples:
      mcpctl sync
      mcpctl sync --client codex --client cursor --dry-run
      mcpctl sync --scope project --check --strict
    """
    if strict and not check:
        raise BadUsage("--strict goes with --check", "To remove what it would fail on, use --prune.")
    clients, only = options.comma_separated(client) or [], Scope(scope) if scope else None
    writer = Writer(ctx, Reporter(as_json, dry_run or check, show_secrets, show_diff=dry_run))
    report = writer.write(
        lambda transaction, claim: Sync(
            transaction, writer.state, SyncOptions(claim, clients, only, check, prune or strict)
        ).plan(),
        options.claim_of(owner, adopt, force),
        drift_fails=check,
    )
    if output.on_terminal() and not (as_json or report.changes or writer.state.entries()):
        output.mention_no_servers()
