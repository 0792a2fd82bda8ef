from collections import defaultdict

from mcpctl.cli import options, output
from mcpctl.cli.invocation import FAILED, Exit, open_state
from mcpctl.cli.options import Context
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import Table
from mcpctl.plan.planner import SyncOptions
from mcpctl.problem import Problem
from mcpctl.problems.diagnosis import Diagnosis


def main(
    ctx: Context, client: options.Clients = None, owner: options.Owner = None, as_json: options.Json = False
) -> None:
    """Say what keeps servers from working here.

    Nothing is started. Each finding comes with the command that mends it. Exits 1 when a server will not
    work, and 0 for advice alone. In a pipe, each row has level, name, client, message and fix.

    Examples:
      mcpctl doctor
      mcpctl doctor --client cursor --json
    """
    state, claim = open_state(ctx), options.claim_of(owner)
    diagnosis = Diagnosis(Facts(state), SyncOptions(claim, options.comma_separated(client) or []))
    problems = diagnosis.problems()
    rows = list(map(_row, problems))
    if as_json:
        output.as_json([row | {"code": each.code} for row, each in zip(rows, problems, strict=True)])
    elif not problems:
        servers = sum(state.is_in_use(entry) and not entry.defects for entry in state.entries())
        clients = len(diagnosis.plan.own_clients)
        output.note(f"All is well: {output.count(servers, 'server')}, {output.count(clients, 'client')}.")
    elif output.on_terminal():
        _print(rows)
    else:
        output.table([], ([value or "-" for value in row.values()] for row in rows))
    if problems and problems[0].is_error:
        raise Exit(FAILED, problems[0]._replace(hint="To mend that:"))


def _row(problem: Problem) -> Table:
    message, level = problem.in_full, "error" if problem.is_error else "warning"
    if problem.scope and not (problem.server or problem.client):  # It is of a whole config file.
        message = ":".join(str(each) for each in (problem.file, problem.line) if each) + f": {message}"
    return {
        "level": level,
        "name": problem.server,
        "client": problem.client,
        "message": message,
        "fix": str(problem.fix),
    }


def _print(rows: list[Table]) -> None:
    """One cause often hits many servers in many clients, and is said once."""
    groups: dict[tuple[str, str, str], list[Table]] = defaultdict(list)
    for row in rows:
        groups[row["level"], row["message"], row["fix"]].append(row)
    for (level, message, fix), group in groups.items():
        names = ", ".join(dict.fromkeys(row["name"] for row in group if row["name"]))
        clients = ", ".join(dict.fromkeys(row["client"] for row in group if row["client"]))
        subject = " in ".join(filter(None, [names, clients]))
        say = output.error if level == "error" else output.warning
        say(f"{subject}: {message}" if subject else message)
        output.verbatim(f"  fix: {fix}", "cyan")
