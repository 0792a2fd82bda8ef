from mcpctl.cli import options, output, prompts, tool_diff
from mcpctl.cli.connecting import waiting
from mcpctl.cli.options import option, switch
from mcpctl.cli.report import out_of_date, print_json
from mcpctl.cli.writing import Writer, writes
from mcpctl.connect.prepare import Preparer
from mcpctl.edit.changes import Change, Edit, Report
from mcpctl.edit.lock_check import disagreements, entries_to_lock
from mcpctl.edit.lock_merge import Choice, Side, open_choices, unite_locks
from mcpctl.errors import BadUsage, Refused
from mcpctl.shell import Fix, mcpctl


@writes("no_sync")
def main(
    writer: Writer,
    servers: options.ServerNames = None,
    scope: options.LockScope = None,
    check: bool = switch(
        "--check", "Start and write nothing, and exit 1 if the lock does not match the config."
    ),
    remove: bool = switch("--remove", "Take them out of the lock, so that neither pin nor guard holds."),
    on_conflict: Side | None = option(
        "", "After a merge, the side to keep of a server that both have locked."
    ),
) -> None:
    """Pin each server's package, and record its tools.

    Each server that is not locked yet is started once. Pins that are there stay, and `mcpctl update` moves
    them. Commit .mcp.lock, so that the team runs the same code. After a merge, it unites the two sides of a
    lock that is in conflict.

    Examples:
      mcpctl lock
      mcpctl lock github --scope project
      mcpctl lock --check --scope project
    """
    from mcpctl.packages import locking

    state, names = writer.open(servers), servers or []
    if check and remove:
        raise BadUsage("give --check or --remove, and not both")
    if remove:
        writer.write(lambda edit: locking.plan_removal(edit, names, scope))
        return
    if check:
        fix = mcpctl("lock", *names, scope=scope)
        state.require_something_to_check(scope)
        for text in locking.floating(entries_to_lock(state, names, scope)):
            output.warning(text)
        _report(disagreements(state, names, scope), fix, writer.as_json)
        return
    answers = {(each.file, each.name): on_conflict or _ask(writer, each) for each in open_choices(state)}
    unite_locks(trial := writer.new_edit(), answers)
    state = trial.continued().state
    entries, preparer = entries_to_lock(state, names, scope), Preparer(state, output.warning)
    with waiting("Asking the indexes, and starting the servers", preparer, entries):
        proposals = locking.propose_all(preparer, entries, scope, moves=False, is_dry_run=writer.dry_run)
    for proposal in [each for each in proposals if each.has_other_tools]:
        output.note(f"{proposal.entry.name} has other tools now:")
        tool_diff.show_proposed(proposal)
        if not (writer.may_ask and prompts.confirm("Accept them?")):
            proposal.keep_the_tools()

    def work(edit: Edit) -> Report:
        report = unite_locks(edit, answers)
        edit = edit.continued()
        merged = {(each.path, each.name) for each in report.changes}
        locked = locking.plan_proposals(edit, proposals)
        locked.changes = [
            each for each in locked.changes if each.is_write or (each.path, each.name) not in merged
        ]
        report.extend(locked)
        report.extend(Report() if names else locking.plan_pruning(edit, scope))
        report.notes += [] if report.changes or report.errors else ["No servers to lock."]
        return report

    writer.write(work)


def _ask(writer: Writer, choice: Choice) -> Side:
    what = f"both sides of the merge have locked '{choice.name}' anew"
    output.note(f"Both sides of the merge have locked {choice.name} anew:")
    tool_diff.show_sides(choice.ours, choice.theirs)
    answer = prompts.ask("Keep which? [ours/theirs]") if writer.may_ask else None
    if (letter := (answer or "")[:1].lower()) in ("o", "t"):
        return "ours" if letter == "o" else "theirs"
    hint = "To choose, add --on-conflict ours or --on-conflict theirs."
    raise Refused(what, hint, code="conflict", server=choice.name, file=choice.file)


def _report(changes: list[Change], fix: Fix, as_json: bool) -> None:
    if as_json:
        print_json(Report(changes, changed=bool(changes)), dry_run=True)
    elif not changes:
        output.note("The lock agrees with the declarations.")
    for change in changes:
        output.error(f"{output.short_path(change.path)}: '{change.name}' {change.detail}")
    if changes:
        raise out_of_date(len(changes), fix)
