from typing import TYPE_CHECKING

from mcpctl.cli import options, output
from mcpctl.cli.connecting import open_preparer, waiting
from mcpctl.cli.invocation import exit_on
from mcpctl.cli.options import Context
from mcpctl.formats.values import Table
from mcpctl.shell import mcpctl

if TYPE_CHECKING:
    from mcpctl.packages.outdated import Outdated

_SHORT_DIGEST = len("sha256:") + 12


def main(
    ctx: Context,
    servers: options.ServerNames = None,
    scope: options.LockScope = None,
    as_json: options.Json = False,
) -> None:
    """List the servers that have a newer release.

    No server is started. In a pipe, each row has name, current, latest, the version that `mcpctl update`
    would take, and whether a dependency is newer.

    Examples:
      mcpctl outdated
      mcpctl outdated --scope project --json
    """
    from mcpctl.edit.lock_check import entries_to_lock
    from mcpctl.packages.locking import floating
    from mcpctl.packages.outdated import look_up, unlocked, with_a_version

    preparer = open_preparer(ctx, servers)
    entries = entries_to_lock(preparer.state, servers or [], scope)
    held = with_a_version(entries)
    with waiting("Asking the indexes", preparer, [entry for entry, _, _ in held]):
        looked_up, errors = look_up(preparer, held)
    found = [each for each in looked_up if each.has_newer]
    if as_json:
        output.as_json(list(map(_as_json, found)))
    elif found:
        output.table(["NAME", "CURRENT", "LATEST", "WANTED", "DEPENDENCIES"], map(_row, found))
        _advise(found)
    elif not errors:
        output.note("Nothing is newer." if held else "There is no version to compare.")
    for each in [each for each in looked_up if each.withdrawal]:
        output.warning(f"{each.entry.name}: its publisher has {each.withdrawal} {each.current.version}")
    for text in floating(entries):
        output.warning(text)
    if names := ", ".join(unlocked(entries)):
        output.warning(
            f"these have no pin, and may run a new release at each start: {names}. To pin: mcpctl lock"
        )
    exit_on(errors)


def _as_json(each: "Outdated") -> Table:
    return {
        "name": each.entry.name,
        "current": each.current.version,
        "latest": each.latest,
        "wanted": each.wanted.version,
        "newer_dependencies": _only_dependencies(each),
        "package": each.package.label,
        "scope": each.entry.scope,
        "withdrawn": each.withdrawal,
    }


def _only_dependencies(each: "Outdated") -> bool:
    return each.has_newer_dependencies and each.wanted.version == each.current.version


def _row(each: "Outdated") -> list[output.Cell]:
    versions = [each.current.version, each.latest, each.wanted.version]
    if output.on_terminal() and each.package.runner.ecosystem == "oci":
        versions = [version[:_SHORT_DIGEST] for version in versions]
    return [(each.entry.name, "bold"), *versions, "newer" if _only_dependencies(each) else "-"]


def _advise(found: list["Outdated"]) -> None:
    if any(each.entry.pin and each.wanted != each.current for each in found):
        output.note("To take what is wanted: mcpctl update")
    for each in [each for each in found if each.wanted.version != each.latest]:
        name, scope = each.entry.name, each.entry.scope
        output.note(
            f"The {scope} entry of {name} does not allow {each.latest}. "
            f"Install it again, or change it: {mcpctl('edit', name, scope=scope)}"
        )
