"""`mcpctl doctor`."""

from collections import defaultdict
from dataclasses import asdict

import typer

from mcpctl.cli import options, output
from mcpctl.cli.invocation import FAILED, open_state
from mcpctl.doctor.doctor import examine
from mcpctl.doctor.finding import Finding


def main(
    ctx: typer.Context,
    client: options.Clients = None,
    owner: options.Owner = None,
    as_json: options.Json = False,
) -> None:
    """Say what keeps servers from working here.

    Nothing is started. Each finding comes with the command that mends it. Exits 1 when a server will not
    work, and 0 for advice alone. In a pipe, each row has level, name, client, message and fix.

    \b
    Examples:
      mcpctl doctor
      mcpctl doctor --client cursor --json
    """
    claim = options.claim_of(owner, adopt=False, force=False)
    findings, servers, clients = examine(open_state(ctx), claim, options.comma_separated(client) or [])
    errors = [each for each in findings if each.level == "error"]
    if as_json:
        output.as_json(list(map(asdict, findings)))
    elif not findings:
        output.note(f"All is well: {output.count(servers, 'server')}, {output.count(clients, 'client')}.")
    elif output.on_terminal():
        _print(findings)
    else:
        output.table(
            [],
            ([each.level, each.name or "-", each.client or "-", each.message, each.fix] for each in findings),
        )
    if errors:
        raise typer.Exit(FAILED)


def _print(findings: list[Finding]) -> None:
    """One cause often hits many servers in many clients, and is said once."""
    groups: dict[tuple[str, str, str], list[Finding]] = defaultdict(list)
    for each in findings:
        groups[each.level, each.message, each.fix].append(each)
    for (level, message, fix), group in groups.items():
        names = ", ".join(dict.fromkeys(each.name for each in group if each.name))
        clients = ", ".join(dict.fromkeys(each.client for each in group if each.client))
        subject = " in ".join(filter(None, [names, clients]))
        (output.error if level == "error" else output.warning)(
            f"{subject}: {message}" if subject else message
        )
        output.verbatim(f"  fix: {fix}", "cyan")
