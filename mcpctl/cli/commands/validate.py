"""`mcpctl validate`."""

from dataclasses import asdict
from typing import Annotated

import typer

from mcpctl.cli import options, output
from mcpctl.cli.invocation import INVALID, open_state
from mcpctl.policy.validate import findings


def main(
    ctx: typer.Context,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    ignore_unset: Annotated[
        bool,
        typer.Option("--ignore-unset", help="Ignore variables and env files that this machine lacks."),
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Look for mistakes in the config files.

    Nothing is started. Exits 5 if there is an error.

    \b
    Examples:
      mcpctl validate
      mcpctl validate --strict --ignore-unset --json
    """
    state = open_state(ctx)
    found = [each for each in findings(state) if not (ignore_unset and each.kind == "unset")]
    errors = sum(finding.level == "error" for finding in found)
    is_valid = not (found if strict else errors)
    if as_json:
        output.as_json({"valid": is_valid, "findings": list(map(asdict, found))})
    else:
        for finding in found:
            place = ":".join(
                str(p) for p in (output.short_path(finding.path), finding.line, finding.column) if p
            )
            text = ": ".join(filter(None, [place, finding.name, finding.message]))
            (output.error if finding.level == "error" else output.warning)(text)
        counts = [(len(state.names()), "server"), (errors, "error"), (len(found) - errors, "warning")]
        output.note(", ".join(output.count(*each) for each in counts) + ".")
    if not is_valid:
        raise typer.Exit(INVALID)
