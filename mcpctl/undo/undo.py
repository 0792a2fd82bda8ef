"""The work of `undo`: all that one command changed, in mcpctl's files and in the clients, is as before."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from mcpctl.config.client_ids import CLIENT_IDS
from mcpctl.edit.changes import Change, Edit, Report
from mcpctl.errors import McpctlError, Refused
from mcpctl.formats.values import MISSING, overlay
from mcpctl.shell import mcpctl
from mcpctl.store import ownership
from mcpctl.store.draft import Draft
from mcpctl.store.history import Command, History, Recorded
from mcpctl.store.ownership import Claim
from mcpctl.store.trace import FileTrace
from mcpctl.undo import choice, guards
from mcpctl.undo.decisions import choices_in, take_choices_back, take_trust_back
from mcpctl.undo.recorded import client_of, opened, sound, target_of
from mcpctl.undo.restore import is_gone, take_back


def undo(edit: Edit, number: int | None) -> Report:
    """A refusal anywhere leaves every file as it is."""
    if (recorded := _chosen(edit, number)) is None:
        return Report(
            notes=[f"Command {number} is undone already." if number else "There is nothing to undo here."]
        )
    command, transaction, is_edit = recorded.command, edit.transaction, _is_edit(edit, recorded.command)
    to_follow = set(_clients_to_follow(edit, recorded)) if is_edit and edit.reaches_clients else set()
    files = [file for file in command.files if client_of(file) not in to_follow]
    report = _plan_files(edit, recorded, files, by_client=is_edit)
    report.changes += [*take_choices_back(edit, command), *guards.left_behind(edit, command)]
    if report.refusals:
        return replace(edit.all_or_nothing(report), notes=[_heading(edit, "Not undone", recorded)])
    transaction.command.undoes, transaction.command.takes_back = recorded.id, not command.takes_back
    left = [change for change in report.changes if recorded.is_finished and change.action == "unchanged"]
    transaction.command.is_partial = bool(left) or any(map(is_gone, command.files))
    take_trust_back(edit, command, {(change.scope, change.name) for change in left if not change.client})
    if left and len(left) == len(report.changes):
        report.warnings.append("its changes were already taken back, so no file changes.")
    report.notes.append(_heading(edit, "Undoing", recorded))
    if is_edit:
        report.in_clients = [change for change in report.changes if change.client]
        report.changes = [change for change in report.changes if not change.client]
    # Only since an earlier command can its servers have gone to further clients.
    report.settled_clients = {
        *(CLIENT_IDS if number is None else filter(None, map(client_of, command.files)))
    } - to_follow
    return report


def _chosen(edit: Edit, number: int | None) -> Recorded | None:
    history = History(edit.state.paths.state_folder)
    found = choice.within_reach(edit.state, history) if number is None else [sound(history, history[number])]
    recorded = next((each for each in found if not each.is_undone or _has_returned(edit, each)), None)
    if recorded and number is None and choice.is_anothers_too(edit.state, recorded.command):
        message = f"{_heading(edit, 'the latest command is', recorded)}, and it changed that project too"
        raise Refused(message, "To take it back from here:", fix=mcpctl("undo", str(recorded.id)))
    return recorded and opened(edit.state, recorded)


def _is_edit(edit: Edit, command: Command) -> bool:
    """Whether what it did in the clients only followed from something else."""
    has_decisions = command.trusted or command.distrusted or choices_in(edit.state, command)
    return bool(has_decisions) or not all(map(client_of, command.files))


def _clients_to_follow(edit: Edit, recorded: Recorded) -> Iterator[str]:
    """Those whose old entries no longer fit, as after a login or with added keys. They are planned anew."""
    files = [file for file in recorded.command.files if client_of(file)]
    # What the command took over would then be pruned, and not given back.
    taken_over = {
        client_of(file)
        for file in files
        for holder in file.holders
        for name, record in holder.records.items()
        if record is None and (name in holder.before or name not in holder.after)
    }
    for file in [file for file in files if client_of(file) not in taken_over]:
        with suppress(McpctlError):
            refusals = _plan_files(edit.trial(), recorded, [file]).refusals
            draft = edit.state.disk.snapshot(target_of(file, edit.state.paths.state_folder)).draft()
            if not (refusals or _has_later_keys(draft, file)) or any(
                _is_hand_edit(draft, each) for each in refusals
            ):
                continue
        yield str(client_of(file))


def _has_later_keys(draft: Draft, file: FileTrace) -> bool:
    """Whether keys wait in the stash that the entries lacked when they went."""
    return any(
        overlay(entry, kept["added"]) != entry
        for holder in file.holders
        for name, entry in holder.before.items()
        if isinstance(entry, dict) and (kept := draft.ledger.stashed.get((*holder.path, name)))
    )


def _is_hand_edit(draft: Draft, refusal: Change) -> bool:
    if refusal.subject is None:
        return False
    path = refusal.subject.path
    return draft.get(path) is not MISSING and (
        not ownership.record_at(draft, path) or ownership.was_edited(draft, path)
    )


def _plan_files(edit: Edit, recorded: Recorded, files: list[FileTrace], *, by_client: bool = False) -> Report:
    """`by_client` lets one client fail alone, which a later sync can then mend."""
    report, transaction = Report(), edit.transaction
    for file in files:
        if is_gone(file):
            report.warnings.append(f"the project {file.root} is gone, so its files are left out.")
            continue
        target = target_of(file, edit.state.paths.state_folder)
        back = partial(take_back, file, recorded.is_finished, edit.claim)
        changes = transaction.change(target, back, client_of(file) if by_client else None)
        report.changes += guards.guarded(edit, file, transaction.plan(target), changes)
        report.warnings += guards.about_git(file, transaction.plan(target))
    return report


def _has_returned(edit: Edit, recorded: Recorded) -> bool:
    """It was undone on another branch, and its entries are there again as it left them."""
    if recorded.may_return:
        with suppress(McpctlError):
            files = opened(edit.state, recorded).command.files
            report = _plan_files(edit.trial()._replace(claim=Claim()), recorded, files)
            return not report.refusals and any(change.is_write for change in report.changes)
    return False


def _heading(edit: Edit, verb: str, recorded: Recorded) -> str:
    folder = recorded.command.folder
    elsewhere = "" if folder == str(edit.state.paths.root) else f", run in {folder}"
    return f"{verb} {recorded.id}: `{recorded.command.line}`{elsewhere}"
