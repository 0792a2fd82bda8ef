"""Where the clients' files are not as they are declared: a plan's operations, told as problems."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from mcpctl import shell
from mcpctl.clients import convert
from mcpctl.clients.registry import client_named
from mcpctl.config.scopes import Scope
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import lookup
from mcpctl.plan.planned import Operation, PlannedLocation, SyncPlan
from mcpctl.plan.planner import SyncOptions
from mcpctl.problem import Problem
from mcpctl.shell import SYNC, Fix, mcpctl
from mcpctl.state.state import State

_NO_PERSONAL_PLACE = ("tracked", "hand-written", "other-file")


def mending(operation: Operation, options: SyncOptions) -> Fix | None:
    """What makes the client get what is declared. A sync refuses what is not trusted, so that comes first."""
    if operation.is_write:
        sync = options.command(operation.client)
    elif operation.block or not operation.subject:
        return operation.block.fix if operation.block else None
    else:
        sync = options.command(
            operation.client, **{"adopt" if operation.reason == "not-owned" else "force": True}
        )
    trusting = next((each.fix for each in operation.hindrances if each.code == "untrusted"), None)
    return trusting + sync if trusting else sync


def out_of_sync(facts: Facts, plan: SyncPlan, options: SyncOptions, operation: Operation) -> Problem | None:
    problem, fix = operation.problem, mending(operation, options)
    if operation.action == "removed" or operation.reason == "source-missing":
        return Problem(
            "left-over",
            "it is left over in the client's file",
            None,
            problem.fix if problem else fix,
            "warning",
        )
    if operation.action == "added":
        return Problem(
            "missing",
            "it is not in the client's file yet",
            None,
            fix,
            "warning" if operation.is_off else "broken",
        )
    if operation.action == "updated":
        gone = _missing_program(facts, plan.place_of(operation), operation.key)
        message = (
            f"its entry starts {gone}, which is gone"
            if gone
            else "the client's entry differs from the declared one"
        )
        return Problem("stale", message, fix=fix)
    if problem is None or (operation.block and fix) or problem.code == "no-project-file":  # That is no fault.
        return None
    if operation.action == "refused":
        return Problem(problem.code, f"its entry in {operation.path} {problem.message}", fix=fix)
    return _of_skip(facts.state, operation, problem)


def _of_skip(state: State, operation: Operation, problem: Problem) -> Problem:
    client, entry = client_named(str(operation.client)), state.find(operation.name)
    if problem.code == "not-set-up":
        fix = shell.command(client.programs[0], "onboard")
        return Problem(problem.code, f"{client.title} is not set up: {problem.message}", fix=fix)
    if problem.code in _NO_PERSONAL_PLACE and entry and entry.base.scope is Scope.local:
        message = f"the client does not get it, since {problem.message}. A user's server would reach it"
        return Problem(problem.code, message, None, mcpctl("move", entry.name, "user") + SYNC, "warning")
    return problem._replace(hint=None, severity="broken" if problem.code == "unusable" else "warning")


def _missing_program(facts: Facts, place: PlannedLocation | None, key: str) -> Path | None:
    """The full path that a sync wrote, of mcpctl or of a program of a version manager."""
    command = Path(
        str(place and convert.started_by(place.location.client, place.before.get(key)).get("command"))
    )
    return command if command.is_absolute() and not facts.exists(command) else None


def undeclared(plan: SyncPlan) -> Iterator[Problem]:
    message = "it is in the project's client files, and not declared. Use sync --prune, or declare it"
    for place in [each for each in plan.planned if each.location.scope.is_shared]:
        for name in place.undeclared:
            fix = mcpctl("import", client=place.location.client.id, only=convert.usable_name(name))
            yield Problem(
                "not-declared", message, None, fix, "warning", server=name, client=place.location.client.id
            )


def header_commands_to_import(plan: SyncPlan) -> dict[tuple[Scope, str], list[str]]:
    """The clients in which a server has a header command that is not declared."""
    having = defaultdict(list)
    for place in plan.planned:
        for each in place.operations:
            ours, current = each.placement and each.placement.ours.config, place.after.get(each.key)
            if not (each.placement and ours and "url" in ours) or "http_headers_helper" in ours:
                continue
            if current != each.placement.theirs.table and "http_headers_helper" in convert.config_or_nothing(
                place.location.client, current
            ):
                having[each.scope, each.name].append(place.location.client.id)
    return having


def lacking_a_header_command(name: str, client: str) -> Problem:
    lack, fix = f"the header command that it has in {client}", mcpctl("import", client=client, only=name)
    return Problem("unusable", f"it lacks {lack}", "To declare that:", fix, detail=lack)


def stopping_a_session(plan: SyncPlan, operation: Operation) -> Iterator[Problem]:
    """A client that has `required` in an entry does not start at all while that server cannot."""
    place, placement = plan.place_of(operation), operation.placement
    if (
        place
        and placement
        and "required" in placement.theirs.table
        and lookup(place.before, (operation.key, "required")) is True
    ):
        for fault in [each for each in operation.hindrances if each.is_error and not each.client][-1:]:
            yield Problem("required", "it is required, so no session starts without it", fix=fault.fix)
