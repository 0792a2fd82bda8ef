from collections import defaultdict
from dataclasses import replace

from mcpctl.cli import options, output, prompts
from mcpctl.cli.options import option, switch
from mcpctl.cli.report import json_rows
from mcpctl.cli.writing import Writer, writes
from mcpctl.clients.consent import ejected_clients, synced_clients
from mcpctl.clients.registry import client_named
from mcpctl.edit.changes import Edit, Report
from mcpctl.errors import Refused, listed
from mcpctl.formats.values import Table
from mcpctl.plan.forms import Form, Placement
from mcpctl.sync.eject import eject, values_to_write


@writes("force")
def main(
    writer: Writer,
    client: list[str] | None = option("A,B", "Only these clients. Default: all that you have synced."),
    accept: list[str] | None = option("A,B", "Keep these servers, though they lose a restriction."),
    yes: bool = switch("--yes -y", "Do it without asking."),
) -> None:
    """Make the clients work without mcpctl.

    Each launcher is rewritten in its client's own form. You first see what is lost, and which secrets are
    written out. Edits then leave those clients alone until their next sync, and `mcpctl undo` takes it back.

    Examples:
      mcpctl eject --dry-run
      mcpctl eject --client codex
      mcpctl eject --accept github --yes
    """
    state = writer.state
    state.require_readable()
    named = [client_named(each).id for each in options.comma_separated(client) or []]
    clients = named or sorted({*synced_clients(state), *ejected_clients(state)})
    accepted = frozenset(options.comma_separated(accept) or [])
    ejection = values_to_write(state, accepted, runs_commands=not writer.dry_run)
    report, placements = eject(writer.new_edit(), clients, ejection)
    for name in _left_out_for_a_restriction(placements) if writer.may_ask and not yes else ():
        _show([each for each in placements if each.ours.entry.name == name and each.problem])
        if prompts.confirm(f"Keep '{name}' there all the same?"):
            ejection = replace(ejection, accepted=ejection.accepted | {name})
    if ejection.accepted != accepted:
        report, placements = eject(writer.new_edit(), clients, ejection)
    _show(placements)
    if names := ",".join(_left_out_for_a_restriction(placements)):
        output.note(f"To keep what would lose a restriction, add: --accept {names}")
    writes_files = any(each.is_write for each in report.changes)
    question = f"Rewrite {output.count(len({each.path for each in report.changes}), 'file')}?"
    if writes_files and not (yes or writer.dry_run or (writer.may_ask and prompts.confirm(question))):
        raise Refused("nothing was written", None if writer.may_ask else "To eject, add --yes.")

    def work(edit: Edit) -> Report:
        return eject(edit, clients, ejection).report

    def as_json(done: Report) -> None:
        document = {"dry_run": writer.dry_run, "changed": done.changed, "changes": json_rows(done.changes)}
        output.as_json(document | {"servers": list(map(_as_json, placements))})

    # A diff would show a secret whose shape does not give it away.
    writer.reporter = writer.reporter._replace(show_diff=False)
    writer.write(work, tell=as_json if writer.as_json else None)
    if not writer.as_json:
        output.note("Dry run: nothing written." if writer.dry_run else _closing(clients))


def _left_out_for_a_restriction(placements: list[Placement]) -> list[str]:
    restricted = [each for each in placements if each.problem and each.problem.code == "not-restricted"]
    return list(dict.fromkeys(each.ours.entry.name for each in restricted))


def _show(placements: list[Placement]) -> None:
    """What is true in many clients is said once."""
    clients_by_line: dict[str, dict[str, None]] = defaultdict(dict)
    for each in placements:
        name = each.ours.entry.name
        lines = [f"In {{}}, '{name}' loses {lost}." for lost in each.theirs.lost]
        if each.problem:
            lines = [f"In {{}}, '{name}' {_outcome(each)}: {each.problem.message}."]
        if each.written_out:
            lines.append(f"In {{}}, '{name}' gets secrets as plain text: {', '.join(each.written_out)}.")
        for line in lines:
            place = "the team's file of {}" if each.ours.audience == "shared" else "{}"
            clients_by_line[line.replace("{}", place, 1)][each.client.id] = None
    for line, clients in clients_by_line.items():
        output.note(line.replace("{}", listed(clients, 6), 1))


def _outcome(withheld: Placement) -> str:
    if withheld.form is Form.UNTOUCHED:
        return "still needs mcpctl"
    return "is switched off" if withheld.is_written or withheld.form is Form.LISTED_OFF else "is left out"


def _as_json(placement: Placement) -> Table:
    return {
        "name": placement.ours.entry.name,
        "client": placement.client.id,
        "path": placement.location and placement.location.target.path,
        "left_out": placement.problem and placement.problem.message,
        "lost": placement.theirs.lost,
        "secrets": placement.written_out,
    }


def _closing(clients: list[str]) -> str:
    if not clients:
        return "No client has been synced, so there is nothing to eject."
    return f"Edits leave {listed(clients, 6)} alone from now on, until the next sync."
