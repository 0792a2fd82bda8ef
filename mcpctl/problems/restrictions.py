"""Where a server is off or filtered here, and a client starts a lower scope's entry all the same."""

from dataclasses import replace

from mcpctl.clients.registry import client_named
from mcpctl.clients.settings import Settings
from mcpctl.config.scopes import Scope
from mcpctl.formats.values import table_at
from mcpctl.plan.borrowed import with_launcher
from mcpctl.plan.candidates import Candidates, is_in_user_files
from mcpctl.plan.planned import Operation
from mcpctl.policy.restrictions import restricts
from mcpctl.state.state import State


def judged(state: State, candidates: Candidates, settings: Settings, operation: Operation) -> Operation:
    """Marks a personal entry that was skipped, if the client thereby keeps what that withholds."""
    name, problem = operation.name, operation.problem
    mine, teams = candidates.personal.get(name), candidates.shared.get(name)
    if not (mine and problem) or operation.action != "skipped" or problem.code in ("untrusted", "not-set-up"):
        return operation
    client = client_named(str(operation.client))
    if teams and client.project_files:
        lower, known = teams.entry, state.source(Scope.project).settings.get("disabled_tools", [])
    elif is_in_user_files(state, name) and client.environment != "desktop":  # That knows no project.
        lower, known = state.entry(name, Scope.user), state.user_settings.disabled_tools
    else:
        return operation
    patterns = [each for each in state.settings.disabled_tools if each not in known]
    has_it = any(name in table_at(file.data, client.table) for file in settings.files) or (
        teams and (client.borrows or problem.code == "cannot-disable")
    )
    is_started = (
        has_it and client.is_meant_by(lower.config) and not any(client.switches(settings, name, lower.scope))
    )
    is_left_out = lower.enabled and not mine.is_for(client)
    if not (is_started and (is_left_out or restricts(lower, mine.entry, patterns))):
        return operation
    if is_left_out:
        problem = problem._replace(hint="Switch it off in the client itself.", fix=None)
    elif lower.scope.is_shared:
        hint = "Or have the team's entry follow each person's patches:"
        problem = problem._replace(hint=f"Restrict it in the client itself. {hint}", fix=with_launcher(name))
    elif problem.fix is None:
        problem = problem._replace(hint="To restrict it there too, make that change with --scope user.")
    return replace(operation, problem=problem, lifts_restriction=True)
