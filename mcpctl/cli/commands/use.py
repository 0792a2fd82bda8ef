from mcpctl.cli import output
from mcpctl.cli.options import argument, switch
from mcpctl.cli.report import outcome_as_json
from mcpctl.cli.writing import Writer, writes
from mcpctl.config.model import NEW_NAME
from mcpctl.edit.changes import Edit, Report
from mcpctl.errors import BadUsage
from mcpctl.state.profiles import VARIABLE, Profiles, choose_profiles, names_in
from mcpctl.state.state import State


@writes("no_sync")
def main(
    writer: Writer,
    profile: list[str] | None = argument("[A,B]", None),
    none: bool = switch("--none", "Make no profile active."),
) -> None:
    """Choose this machine's profiles, or show them.

    A server with `profiles` is active only while one of them is. MCPCTL_PROFILE and --profile override the
    choice. A pipe gets the active ones, one on each line.

    Examples:
      mcpctl set tracker profiles=work
      mcpctl use work,data
      mcpctl use --none
    """
    names, is_choosing = names_in(profile or []), none or bool(profile)
    if names and none:
        raise BadUsage("give profiles or --none, not both")
    if not all(map(NEW_NAME.fullmatch, names)):
        raise BadUsage("a profile's name may have only letters, digits, - and _")
    before = writer.state.profiles

    def work(edit: Edit) -> Report:
        if is_choosing:
            edit.update(choose_profiles(edit.state.paths, names))
        return Report()

    def tell(report: Report) -> None:
        state, active = writer.state, Profiles(names, "use") if is_choosing else before
        if writer.as_json:
            choice = {
                "profiles": active.names,
                "source": active.source,
                "declared": state.declared_profiles(),
            }
            output.as_json(choice | outcome_as_json(report))
        elif output.on_terminal():
            _print(state, active.names)
        else:
            output.table([], zip(active.names))
        for warning in state.unknown_profiles(names):
            output.warning(warning)
        if before.source == "variable":
            (output.warning if is_choosing else output.note)(f"{VARIABLE} overrides this machine's choice.")
        elif active != before and report.needs_sync and not (writer.dry_run or writer.as_json):
            output.mention_sync()

    writer.write(work, tell=tell)


def _print(state: State, active: list[str]) -> None:
    rows: list[list[output.Cell]] = [
        [
            (name, "bold"),
            ("active", "green") if name in active else ("inactive", "dim"),
            ", ".join(entry.name for entry in state.entries() if name in entry.profiles),
        ]
        for name in sorted({*active, *state.declared_profiles()})
    ]
    if rows:
        output.table(["PROFILE", "STATE", "SERVERS"], rows)
    else:
        output.note("No server has a profile. To give it one: mcpctl set NAME profiles=work")
