from mcpctl.cli import options, output, status_view
from mcpctl.cli.invocation import exit_on, open_state
from mcpctl.cli.options import Context
from mcpctl.cli.output import problem_as_json
from mcpctl.config.scopes import Scope
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import Table
from mcpctl.plan.planner import SyncOptions
from mcpctl.problems.diagnosis import Diagnosis
from mcpctl.sync.status import Presence, status_of


def main(
    ctx: Context,
    client: options.Clients = None,
    scope: options.SyncScope = None,
    owner: options.Owner = None,
    as_json: options.Json = False,
) -> None:
    """Show which servers are in which clients.

    The states are in-sync, launcher (in sync, through `mcpctl run`), off (disabled), blocked (by the client's
    own settings), waiting (for your yes in the client), untrusted, broken, missing, stale, edited (by hand),
    not-ours, skipped and clash. In a pipe, each row has name, scope, client, state and file.

    Examples:
      mcpctl status
      mcpctl status --json | jq '.servers[] | select(.fix)'
    """
    clients, only = options.comma_separated(client) or [], Scope(scope) if scope else None
    diagnosis = Diagnosis(Facts(open_state(ctx)), SyncOptions(options.claim_of(owner), clients, only))
    presences, files = status_of(diagnosis)
    if as_json:
        output.as_json(
            {"servers": list(map(_as_json, presences)), "files": [each._asdict() for each in files]}
        )
    elif output.on_terminal():
        status_view.print_states(presences, files)
        status_view.print_files(files)
    else:
        output.table([], ([one.name, one.scope, one.client, one.word, str(one.path)] for one in presences))
    if not as_json:
        status_view.explain(presences)
    if not files:
        output.note("No client was found.")
    for entry in diagnosis.candidates.invalid:
        output.warning(f"{entry.name}: {entry.defects[0]}")
    for problem in diagnosis.unreadable:
        output.warning(problem.message)
    exit_on(diagnosis.errors)


def _as_json(presence: Presence) -> Table:
    differences = [
        {"key": key, "declared": ours, "found": theirs} for key, ours, theirs in presence.differences
    ]
    return presence._asdict() | {
        "differences": differences,
        "problems": list(map(problem_as_json, presence.problems)),
    }
