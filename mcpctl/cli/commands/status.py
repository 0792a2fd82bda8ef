from mcpctl.cli import options, output, status_view
from mcpctl.cli.invocation import exit_on, open_state
from mcpctl.cli.options import Context, switch
from mcpctl.cli.output import problem_as_json
from mcpctl.config.scopes import Scope
from mcpctl.errors import Failed, listed
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import Table, without
from mcpctl.plan.planner import SyncOptions
from mcpctl.problems.config import forbidden
from mcpctl.problems.diagnosis import Diagnosis
from mcpctl.sync.status import Presence, beyond_the_plan, status_of


def main(
    ctx: Context,
    client: options.Clients = None,
    scope: options.SyncScope = None,
    everything: bool = switch("--all", "Also show every other client, and Claude Code's other projects."),
    check: bool = switch("--check", "Exit 1 if a server breaks the `allow` or `deny` setting."),
    owner: options.Owner = None,
    as_json: options.Json = False,
) -> None:
    """Show which servers are in which clients.

    The states are in-sync, launcher (in sync, through `mcpctl run`), off (disabled), blocked (by the client's
    own settings), waiting (for your yes in the client), untrusted, broken, missing, stale, edited (by hand),
    not-ours, skipped, clash, forbidden and unchecked. In a pipe, each row has name, scope, client, state and
    file.

    Examples:
      mcpctl status
      mcpctl status --all --check
      mcpctl status --json | jq '.servers[] | select(.fix)'
    """
    clients, only = options.comma_separated(client) or [], Scope(scope) if scope else None
    state = open_state(ctx)
    if check and (missing := state.missing_user_file()):
        raise Failed(missing, code="not-found")
    diagnosis = Diagnosis(Facts(state), SyncOptions(options.claim_of(owner), clients, only))
    presences, files = status_of(diagnosis)
    errors = list(diagnosis.errors)
    if everything:
        more, more_files, unreadable = beyond_the_plan(diagnosis)
        presences, files, errors = [*presences, *more], [*files, *more_files], [*errors, *unreadable]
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
    for entry in diagnosis.candidates.forbidden:
        is_told = any(each.name == entry.name and each.server.forbidden for each in presences)
        if not is_told and (refusal := forbidden(state, entry)):
            output.warning(f"'{entry.name}' {refusal.detail}.")
    breaking = {each.name for each in presences if each.server.forbidden}
    breaking.update(each.name for each in diagnosis.candidates.forbidden)
    if check and breaking:
        errors.append(Failed(f"these break the policy: {listed(sorted(breaking), 8)}", code="forbidden"))
    elif check and not state.sources_with_rules:
        output.note("No config file has `allow` or `deny`, so no server breaks them.")
    exit_on(errors)


def _as_json(presence: Presence) -> Table:
    differences = [
        {"key": key, "declared": ours, "found": theirs} for key, ours, theirs in presence.differences
    ]
    return (
        without(presence._asdict(), "server")
        | presence.server._asdict()
        | {
            "differences": differences,
            "problems": list(map(problem_as_json, presence.problems)),
        }
    )
