from mcpctl.cli import options, output
from mcpctl.cli.invocation import INVALID, Exit, open_state
from mcpctl.cli.options import Context, switch
from mcpctl.cli.output import problem_as_json
from mcpctl.facts.config_facts import ConfigFacts
from mcpctl.formats.values import Table
from mcpctl.problem import Problem
from mcpctl.problems.config import in_config_files

_UNSET = ("unset-variable", "env-file")  # This machine lacks them, and another may have them.


def main(
    ctx: Context,
    strict: bool = switch("--strict", "Fail on warnings too."),
    ignore_unset: bool = switch("--ignore-unset", "Ignore variables and env files that this machine lacks."),
    as_json: options.Json = False,
) -> None:
    """Look for mistakes in the config files.

    Nothing is started. Exits 5 if there is an error.

    Examples:
      mcpctl validate
      mcpctl validate --strict --ignore-unset --json
    """
    state = open_state(ctx)
    found = list(in_config_files(ConfigFacts(state), with_advice=False))
    found = [each for each in found if not (ignore_unset and each.code in _UNSET)]
    errors = [each for each in found if each.severity == "invalid"]
    failing = errors or (found if strict else [])
    if as_json:
        output.as_json({"valid": not failing, "findings": list(map(_as_json, found))})
    else:
        for each in found:
            place = filter(None, [output.short_path(each.file or ""), each.line, each.column])
            text = ": ".join(filter(None, [":".join(map(str, place)), each.server, each.in_full]))
            (output.error if each.severity == "invalid" else output.warning)(text)
        counts = len(state.names()), len(errors), len(found) - len(errors)
        output.note(", ".join(map(output.count, counts, ("server", "error", "warning"))) + ".")
    if failing:
        raise Exit(INVALID, failing[0])


def _as_json(problem: Problem) -> Table:
    place = {"scope": problem.scope, "path": problem.file, "line": problem.line, "column": problem.column}
    level = "error" if problem.severity == "invalid" else "warning"
    is_kind = problem.code in ("placeholder", "command-line")
    kind = "unset" if problem.code in _UNSET else problem.code if is_kind else None
    return {"level": level, **place, "name": problem.server, "kind": kind, **problem_as_json(problem)}
