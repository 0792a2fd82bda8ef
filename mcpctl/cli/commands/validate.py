from pathlib import Path

from mcpctl.cli import options, output
from mcpctl.cli.invocation import INVALID, Exit, open_scope
from mcpctl.cli.options import Context, switch
from mcpctl.cli.output import problem_as_json
from mcpctl.config.scopes import Scope
from mcpctl.facts.config_facts import ConfigFacts
from mcpctl.formats.values import Table
from mcpctl.problem import Problem
from mcpctl.problems.config import UNSET, in_config_files


def main(
    ctx: Context,
    scope: options.ShownScope = None,
    strict: bool = switch("--strict", "Fail on warnings too."),
    ignore_unset: bool = switch("--ignore-unset", "Ignore variables and env files that this machine lacks."),
    as_json: options.Json = False,
) -> None:
    """Look for mistakes in the config files.

    Nothing is started. Exits 5 if there is an error. With --scope project, no file of yours is read.

    Examples:
      mcpctl validate
      mcpctl validate --scope project --strict --ignore-unset --json
    """
    only: Scope | None
    if scope == Scope.project and not ctx.obj.config:
        state, only = ctx.obj.state(shared_part=True), Scope.project
    else:
        state, only = open_scope(ctx, scope)
    if only:
        state.require_something_to_check(only)
    found = [
        each._replace(scope=state.paths.scope_name(Scope(each.scope), Path(each.file or "")))
        for each in in_config_files(ConfigFacts(state), with_advice=False)
        if each.scope
    ]
    found = [each for each in found if scope in (None, each.scope)]
    found = [each for each in found if not (ignore_unset and each.code in UNSET)]
    found = [each._replace(severity="invalid") if each.code == "not-found" else each for each in found]
    errors = [each for each in found if each.severity == "invalid"]
    failing = errors or (found if strict else [])
    if as_json:
        output.as_json({"valid": not failing, "findings": list(map(_as_json, found))})
    else:
        for each in found:
            place = filter(None, [output.short_path(each.file or ""), each.line, each.column])
            text = ": ".join(filter(None, [":".join(map(str, place)), each.server, each.in_full]))
            (output.error if each.severity == "invalid" else output.warning)(text)
        counts = len(state.names(only)), len(errors), len(found) - len(errors)
        output.note(", ".join(map(output.count, counts, ("server", "error", "warning"))) + ".")
    if failing:
        raise Exit(INVALID, failing[0])


def _as_json(problem: Problem) -> Table:
    place = {"scope": problem.scope, "path": problem.file, "line": problem.line, "column": problem.column}
    level = "error" if problem.severity == "invalid" else "warning"
    is_kind = problem.code in ("placeholder", "command-line")
    kind = "unset" if problem.code in UNSET else problem.code if is_kind else None
    return {"level": level, **place, "name": problem.server, "kind": kind, **problem_as_json(problem)}
