"""The work of `undo`: each entry that a command changed gets back its content, its owner and its trust."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from mcpctl.edit.changes import Change, Edit, Report
from mcpctl.edit.trust import TrustedVersion, change_trust
from mcpctl.errors import McpctlError
from mcpctl.formats.values import MISSING, KeyPath, same
from mcpctl.plan import git_visibility
from mcpctl.problem import Problem
from mcpctl.secrets.detect import literal_secrets
from mcpctl.shell import mcpctl
from mcpctl.store import git
from mcpctl.store.draft import Draft, EarlierFile, Holder
from mcpctl.store.history import History, Recorded
from mcpctl.store.ownership import Claim, subject_at
from mcpctl.store.plan import Plan
from mcpctl.store.trace import FileTrace, HolderTrace, members
from mcpctl.undo.recorded import action_between, change_of, syntax_of, target_of


def undo(edit: Edit, number: int | None) -> Report:
    """A refusal anywhere leaves every file as it is."""
    history, transaction = History(edit.state.paths.state_folder), edit.transaction
    candidates = (
        (each for each in history if not each.command.takes_back) if number is None else [history[number]]
    )
    recorded = next((each for each in candidates if not each.is_undone or _has_returned(edit, each)), None)
    if recorded is None:
        return Report(
            notes=[f"Command {number} is undone already." if number else "There is nothing to undo."]
        )
    command, report = recorded.command, _plan_files(edit, recorded)
    if report.refusals:
        return replace(edit.all_or_nothing(report), notes=[_heading("Not undone", recorded)])
    transaction.command.undoes, transaction.command.takes_back = recorded.id, not command.takes_back
    left = [change for change in report.changes if recorded.is_finished and change.action == "unchanged"]
    transaction.command.is_partial = bool(left) or any(map(_is_gone, command.files))
    staying = {(change.scope, change.name) for change in left if not change.client}
    granted = [
        TrustedVersion(**each) for each in command.trusted if (each["scope"], each["name"]) not in staying
    ]
    change_trust(
        transaction, edit.state.trust, [TrustedVersion(**each) for each in command.distrusted], granted
    )
    if left and len(left) == len(report.changes):
        report.warnings.append("its changes were already taken back, so no file changes.")
    report.notes.append(_heading("Undoing", recorded))
    return report


def _plan_files(edit: Edit, recorded: Recorded) -> Report:
    report, (state, transaction, claim, _) = Report(), edit
    for file in recorded.command.files:
        if _is_gone(file):
            report.warnings.append(f"the project {file.root} is gone, so its files are left out.")
            continue
        target = target_of(file, state.paths.state_folder)
        report.changes += transaction.change(target, partial(_take_back, file, recorded.is_finished, claim))
        report.warnings += _about_git(file, transaction.plan(target))
    return report


def _is_gone(file: FileTrace) -> bool:
    return file.root is not None and not os.path.isdir(file.root)


def _has_returned(edit: Edit, recorded: Recorded) -> bool:
    """It was undone on another branch, and its entries are there again as it left them."""
    if recorded.may_return:
        with suppress(McpctlError):
            report = _plan_files(edit.trial()._replace(claim=Claim()), recorded)
            return not report.refusals and any(change.is_write for change in report.changes)
    return False


def _heading(verb: str, recorded: Recorded) -> str:
    return f"{verb} {recorded.id}: `{recorded.command.line}`, run in {recorded.command.folder}"


def _take_back(file: FileTrace, was_finished: bool, claim: Claim, draft: Draft) -> list[Change]:
    changes = []
    for holder in file.holders:
        draft.holders[holder.path] = Holder(holder.scope, holder.client, holder.is_list)
        restored = [_restore(file, holder, name, claim, draft) for name in holder.names]
        changes += restored
        # Somebody else took these back, perhaps by a checkout, and the next one may bring them again.
        elsewhere = {change.name for change in restored if was_finished and change.action == "unchanged"}
        for name, record in holder.records.items():
            if name in elsewhere:
                draft.ledger.drop((*holder.path, name))
            if record:
                draft.ledger.records[*holder.path, name] = record
            else:
                draft.ledger.records.pop((*holder.path, name), None)
    is_untouched = draft.original.digest == file.digest_after != file.digest_before
    if is_untouched and not (file.digest_before is None and os.path.islink(file.path)):
        draft.back_to = EarlierFile(file.way_back, file.digest_before, file.had_bom, file.first_new_folder)
        draft.ledger.found = file.found
    else:
        _keep_comments(file, draft)
    # A table that was made for these entries may hold later ones by now, and must still go with the last.
    draft.ledger.created_paths -= {
        path for path in file.newly_made if draft.back_to or not _is_table(draft, path)
    }
    draft.ledger.created_paths.update(file.no_longer_made)
    draft.ledger.incomplete |= file.was_incomplete
    if file.root and not file.always_hidden:
        draft.hidden_from_git = _must_be_hidden(file, draft)
    return changes


def _restore(file: FileTrace, holder: HolderTrace, name: str, claim: Claim, draft: Draft) -> Change:
    path = (*holder.path, name)
    present = members(draft.get(holder.path), is_list=True) if holder.is_list else draft.table(holder.path)
    current, old = present.get(name, MISSING), holder.before.get(name, MISSING)
    if same(current, old):  # By hand, or the command was interrupted before this file.
        return change_of(file, holder, name, "unchanged")
    if not same(current, holder.after.get(name, MISSING)) and not claim.at(draft, path).force:
        hint = "To overwrite that change, add --force. Or undo another command by its id:"
        problem = Problem("modified", "was changed since that command", hint, mcpctl("history"))
        return replace(
            change_of(file, holder, name, "refused"), problem=problem, subject=subject_at(draft, path)
        )
    if holder.is_list:
        _set_listed(draft, holder.path, name, listed=old is not MISSING)
    else:
        _set(draft, path, old)
    return change_of(file, holder, name, action_between(holder, current, old))


def _set(draft: Draft, path: KeyPath, value: Any) -> None:
    if value is MISSING:
        draft.delete(path)
    else:
        draft.set(path, value)


def _set_listed(draft: Draft, path: KeyPath, name: str, *, listed: bool) -> None:
    current = draft.get(path)
    names = [each for each in current if each != name] if isinstance(current, list) else []
    names += [name] * listed
    _set(draft, path, MISSING if not names and path in draft.ledger.created_paths else names)


def _is_table(draft: Draft, path: KeyPath) -> bool:
    return isinstance(draft.get(path), dict | list)


def _keep_comments(file: FileTrace, draft: Draft) -> None:
    """A removed entry comes back with its comments, which are in the text that was cut out."""
    for holder in file.holders:
        removed = {name: old for name, old in holder.before.items() if name not in holder.after}
        for splice in file.way_back if removed else ():
            texts = syntax_of(file).entry_texts(splice.text, holder.path, removed)
            draft.texts |= {(*holder.path, name): text for name, text in texts.items()}


def _must_be_hidden(file: FileTrace, draft: Draft) -> bool | None:
    """What comes back into a file that was hidden may be personal, whether or not the ledger says so."""
    if file.was_hidden:
        return True if any(holder.before for holder in file.holders) else None
    if git_visibility.holds_personal_entries(draft):
        return None if git_visibility.has_handwriting(draft, syntax_of(file)) else True
    return False if draft.back_to else None


def _about_git(file: FileTrace, plan: Plan) -> Iterator[str]:
    path, is_hidden = plan.target.real_path, plan.draft.hidden_from_git
    if not (plan.changes_file and git.is_repository(path.parent)):
        return
    returning = [
        entry for holder in file.holders for entry in holder.before.values() if isinstance(entry, dict)
    ]
    if any(map(literal_secrets, returning)) and git.is_tracked(path):
        yield f"git tracks {path}, which gets a literal secret back. Take it out before you commit."
    if plan.before.digest is None and file.digest_after and not (is_hidden or file.always_hidden):
        yield f"{path} was gone, and is made anew. If another branch has it, remove it before you go there."
    if is_hidden and git.is_tracked(path):
        yield f"git tracks {path}, which may get personal entries back. To take them out: mcpctl sync"
    elif is_hidden and git_visibility.has_handwriting(plan.draft, plan.target.syntax):
        yield f"{path} is hidden from git again, so a pull could overwrite what mcpctl did not write there."
