from mcpctl.cli import options, output
from mcpctl.cli.invocation import INVALID, Exit, open_state
from mcpctl.cli.options import Context, switch
from mcpctl.cli.report import problem_as_json
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import Table
from mcpctl.problem import Problem
from mcpctl.problems.config import in_config_files

# `unset` is what this machine lacks, and another may have.
_KINDS = {
    "unset-variable": "unset",
    "env-file": "unset",
    "placeholder": "placeholder",
    "command-line": "command-line",
}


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
    found = [
        each
        for each in in_config_files(Facts(state))
        if each.severity != "advice" and not (ignore_unset and _KINDS.get(each.code) == "unset")
    ]
    errors = [each for each in found if each.severity == "invalid"]
    failing = errors or (found if strict else [])
    if as_json:
        output.as_json({"valid": not failing, "findings": list(map(_as_json, found))})
    else:
        for each in found:
            place = ":".join(
                str(p) for p in (output.short_path(each.file or ""), each.line, each.column) if p
            )
            text = ": ".join(filter(None, [place, each.server, each.in_full]))
            (output.error if each.severity == "invalid" else output.warning)(text)
        counts = [
            (len(state.names()), "server"),
            (len(errors), "error"),
            (len(found) - len(errors), "warning"),
        ]
        output.note(", ".join(output.count(*each) for each in counts) + ".")
    if failing:
        raise Exit(INVALID, failing[0])


def _as_json(problem: Problem) -> Table:
    place = {"scope": problem.scope, "path": problem.file, "line": problem.line, "column": problem.column}
    level = "error" if problem.severity == "invalid" else "warning"
    return {
        "level": level,
        **place,
        "name": problem.server,
        "kind": _KINDS.get(problem.code),
        **problem_as_json(problem),
    }
