"""`mcpctl status`."""

from dataclasses import asdict

import typer

from mcpctl.cli import options, output, status_view
from mcpctl.cli.invocation import exit_on, open_state
from mcpctl.config.scopes import Scope
from mcpctl.store.transaction import Transaction
from mcpctl.sync.status import status_of
from mcpctl.sync.sync import Sync, SyncOptions


def main(
    ctx: typer.Context,
    client: options.Clients = None,
    scope: options.SyncScope = None,
    owner: options.Owner = None,
    as_json: options.Json = False,
) -> None:
    """Show which servers are in which clients.

    The states are in-sync, launcher (in sync, through `mcpctl run`), off (disabled), blocked (by the client's
    own settings), missing, stale, edited (by hand), not-ours, skipped and clash. In a pipe, each row has
    name, scope, client, state and file.

    \b
    Examples:
      mcpctl status
      mcpctl status --json | jq '.servers[] | select(.fix)'
    """
    clients, only = options.comma_separated(client) or [], Scope(scope) if scope else None
    claim = options.claim_of(owner, adopt=False, force=False)
    sync = Sync(
        Transaction((state := open_state(ctx)).disk),
        state,
        SyncOptions(claim, clients, only, only_looking=True),
    )
    presences, files = status_of(sync)
    if as_json:
        output.as_json({"servers": list(map(asdict, presences)), "files": list(map(asdict, files))})
    elif output.on_terminal():
        status_view.print_states(presences, files)
        status_view.print_files(files)
    else:
        output.table(
            [], ([each.name, each.scope, each.client, each.word, str(each.path)] for each in presences)
        )
    if not as_json:
        status_view.explain(presences)
    if not files:
        output.note("No client was found.")
    for change in sync.report.changes:
        if change.reason == "invalid":
            output.warning(f"{change.name}: {change.detail}")
    exit_on(sync.report.errors)
