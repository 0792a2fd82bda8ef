from typing import TYPE_CHECKING

from mcpctl.cli import options, output, prompts, tool_diff
from mcpctl.cli.connecting import waiting
from mcpctl.cli.options import switch
from mcpctl.cli.writing import Writer, writes
from mcpctl.config.lock import pin_in
from mcpctl.config.scopes import Scope
from mcpctl.connect.prepare import Preparer
from mcpctl.edit.changes import Edit, Report
from mcpctl.edit.lock_check import entries_to_lock
from mcpctl.errors import Refused
from mcpctl.policy.tool_lock import WithheldToolLog
from mcpctl.shell import mcpctl

if TYPE_CHECKING:
    from mcpctl.packages.proposal import Proposal


@writes("no_sync")
def main(
    writer: Writer,
    servers: options.ServerNames = None,
    yes: bool = switch("--yes -y", "Accept without asking."),
    scope: options.LockScope = None,
) -> None:
    """Move the lock to newer versions, and accept changed tools.

    Each locked server is started in the newest version that its entry allows. You see what has changed in
    its tools, and are asked. A version that does not start leaves the old pin.

    Examples:
      mcpctl update
      mcpctl update github --yes
    """
    from mcpctl.packages import locking

    state = writer.open(servers)
    preparer = Preparer(state, output.warning)
    entries = entries_to_lock(state, servers or [], scope)
    entries = [entry for entry in entries if servers or any(layer.record for layer in entry.layers)]
    entries, shipped = locking.without_shipped(state, entries, is_named=bool(servers))
    with waiting("Asking the indexes, and starting the servers", preparer, entries):
        proposals = locking.propose_all(preparer, entries, scope, moves=True, is_dry_run=writer.dry_run)
    for proposal in [each for each in proposals if each.changes_anything]:
        _show(proposal)
        if yes or writer.dry_run or (writer.may_ask and prompts.confirm("Accept that?")):
            continue
        if writer.may_ask:  # A no is an answer too, and `check` need not ask again.
            WithheldToolLog(state.paths.state_folder).note(proposal.entry, {})
        hint = None if writer.may_ask else "To accept it, add --yes."
        proposal.error = Refused("the update was not accepted, so its lock stays as it is", hint)

    def work(edit: Edit) -> Report:
        report = locking.plan_proposals(edit, proposals)
        report.extend(shipped)
        report.notes += (
            []
            if entries or shipped.notes or shipped.errors
            else ["No server is locked. To begin: mcpctl lock"]
        )
        return report

    writer.write(work)


def _show(proposal: "Proposal") -> None:
    name = proposal.entry.name
    moves = [
        f"from {pin_in(old.record) or 'no pin'}\n  to {pin_in(new.record) or 'no pin'}"
        for old, new in zip(proposal.entry.layers, proposal.proposed.layers, strict=True)
        if pin_in(old.record) != pin_in(new.record)
    ]
    has_differences = bool(proposal.differences or proposal.own_differences)
    if not (moves or has_differences):
        output.note(f"{name} is locked as it is declared now.")
        return
    output.note(f"{name} moves" if moves else f"{name} has other tools:")
    for move in moves:
        output.indented(move, 2)
    tool_diff.show_proposed(proposal)
    is_teams = proposal.entry.base.scope is Scope.project and proposal.entry.base != proposal.proposed.base
    if is_teams and not moves:
        output.note(f"If they differ on your machine alone: {mcpctl('update', name, scope='local')}")
    if proposal.entry.is_guarded and not has_differences:
        output.indented("Its tools are the same.", 2)
