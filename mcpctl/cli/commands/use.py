from mcpctl.cli import output
from mcpctl.cli.options import argument, switch
from mcpctl.cli.writing import Writer, writes
from mcpctl.config.model import NEW_NAME
from mcpctl.errors import BadUsage
from mcpctl.state.profiles import VARIABLE, Profiles, choose_profiles, names_in
from mcpctl.state.state import State


@writes()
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
    changed = is_choosing and writer.update(choose_profiles(writer.state.paths, names))
    state, active = writer.state, Profiles(names, "use") if is_choosing else before
    if writer.as_json:
        declared = state.declared_profiles()
        output.as_json(
            {"profiles": active.names, "source": active.source, "declared": declared, "changed": changed}
        )
    elif output.on_terminal():
        _print(state, active.names)
    else:
        output.table([], zip(active.names))
    for warning in state.unknown_profiles(names):
        output.warning(warning)
    if before.source == "variable":
        (output.warning if is_choosing else output.note)(f"{VARIABLE} overrides this machine's choice.")
    elif active != before and not (writer.dry_run or writer.as_json):
        output.mention_sync()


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
