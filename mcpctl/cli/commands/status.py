"""`mcpctl status`."""

import shutil
from collections.abc import Iterator
from dataclasses import asdict

import typer

from mcpctl.cli import options, output
from mcpctl.cli.invocation import exit_on, open_workspace
from mcpctl.config.paths import Scope
from mcpctl.store.transaction import Transaction
from mcpctl.sync.status import FileFound, Presence, status_of
from mcpctl.sync.sync import Sync, SyncOptions

_STYLES = {
    "in-sync": "green",
    "launcher": "green",
    "edited": "red",
    "clash": "red",
    "not-ours": "dim",
    "skipped": "dim",
}


def main(
    ctx: typer.Context,
    client: options.Clients = None,
    scope: options.SyncScope = None,
    owner: options.Owner = None,
    as_json: options.Json = False,
) -> None:
    """Show which servers are in which clients.

    The states are in-sync, launcher (in sync, through `mcpctl run`), missing, stale, edited (by hand),
    not-ours, skipped and clash. In a pipe, each row has name, scope, client, state and file.

    \b
    Examples:
      mcpctl status
      mcpctl status --json | jq '.servers[] | select(.state != "in-sync")'
    """
    clients, only = options.comma_separated(client) or [], Scope(scope) if scope else None
    claim = options.claim_of(owner, adopt=False, force=False)
    sync = Sync(Transaction(), open_workspace(ctx), SyncOptions(claim, clients, only, only_looking=True))
    presences, files = status_of(sync)
    if as_json:
        output.as_json({"servers": list(map(asdict, presences)), "files": list(map(asdict, files))})
    elif output.on_terminal():
        _print_grid(presences)
        _print_files(files)
    else:
        output.table(
            [], ([each.name, each.scope, each.client, _word(each), str(each.path)] for each in presences)
        )
    if not files:
        output.note("No client was found.")
    for change in sync.report.changes:
        if change.reason == "invalid":
            output.warning(f"{change.name}: {change.detail}")
    exit_on(sync.report.errors)


def _word(presence: Presence) -> str:
    return "launcher" if presence.launcher and presence.state == "in-sync" else presence.state


def _print_grid(presences: list[Presence]) -> None:
    """A project's and a local entry of one name share a row, where what needs attention shows first."""
    local = {each.name for each in presences if each.scope is Scope.local}
    cells: dict[tuple[str, Scope, str], str] = {}
    for each in sorted(presences, key=lambda each: (each.state != "in-sync", each.scope is Scope.local)):
        scope = Scope.local if each.scope is Scope.project and each.name in local else each.scope
        cells[each.name, scope, each.client] = _word(each)
    rows = sorted({(name, scope) for name, scope, _ in cells})
    room = shutil.get_terminal_size().columns - min(26, max((len(name) for name, _ in rows), default=0)) - 12
    for clients in _fitting(sorted({each.client for each in presences}), room):
        grid: list[list[output.Cell]] = []
        for name, scope in rows:
            words = [cells.get((name, scope, client), "-") for client in clients]
            grid.append([(name, "bold"), scope, *((word, _STYLES.get(word, "yellow")) for word in words)])
        output.table(["NAME", "SCOPE", *clients], grid)
        output.data("")


def _fitting(clients: list[str], room: int) -> Iterator[list[str]]:
    """Twelve columns are wider than a terminal, so they come as several tables."""
    group: list[str] = []
    for client in clients:
        if group and sum(max(len(each), len("launcher")) + 2 for each in [*group, client]) > room:
            yield group
            group = []
        group.append(client)
    if group:
        yield group


def _print_files(files: list[FileFound]) -> None:
    found = dict.fromkeys((each.client, output.short_path(each.path)) for each in files if each.exists)
    if found:
        output.table(["CLIENT", "FILE FOUND"], found)
