"""Gives each entry that a command changed in one file its content and its part of the ledger back."""

import os
from dataclasses import replace
from typing import Any

from mcpctl.edit.changes import Change
from mcpctl.formats.values import MISSING, KeyPath, same
from mcpctl.plan import git_visibility
from mcpctl.problem import Problem
from mcpctl.shell import mcpctl
from mcpctl.store.draft import PRIVATE_MODE, Draft, EarlierFile, Holder
from mcpctl.store.ownership import Claim, subject_at
from mcpctl.store.trace import FileTrace, HolderTrace, members
from mcpctl.undo.recorded import action_between, change_of, syntax_of

CHANGED_SINCE = Problem(
    "modified",
    "was changed since that command",
    "To overwrite that change, add --force. Or undo another command by its id:",
    mcpctl("history"),
)


def is_gone(file: FileTrace) -> bool:
    return file.root is not None and not os.path.isdir(file.root)


def take_back(file: FileTrace, was_finished: bool, claim: Claim, draft: Draft) -> list[Change]:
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
        draft.ledger.found, draft.mode = file.found, file.former_mode
    else:
        draft.mode = (
            PRIVATE_MODE if file.former_mode == PRIVATE_MODE else None
        )  # A later secret may be there.
        _keep_comments(file, draft)
    # A table that was made for these entries may hold later ones by now, and must still go with the last.
    draft.ledger.created_paths -= {
        path for path in file.newly_made if draft.back_to or not _is_table(draft, path)
    }
    draft.ledger.created_paths.update(file.no_longer_made)
    draft.ledger.incomplete |= file.was_incomplete
    for path, kept in file.stashed:
        if kept:
            draft.ledger.stashed[path] = kept
        else:
            draft.ledger.stashed.pop(path, None)
    if file.vanished is not None:
        draft.ledger.vanished = set(file.vanished)
    if file.root and not file.always_hidden:
        kept_its_text = not was_finished or file.digest_before == file.digest_after
        is_as_before = bool(draft.back_to) or (kept_its_text and draft.original.digest == file.digest_before)
        draft.hidden_from_git = _must_be_hidden(file, draft, is_as_before=is_as_before)
    return changes


def _restore(file: FileTrace, holder: HolderTrace, name: str, claim: Claim, draft: Draft) -> Change:
    path = (*holder.path, name)
    present = members(draft.get(holder.path), is_list=True) if holder.is_list else draft.table(holder.path)
    current, old = present.get(name, MISSING), holder.before.get(name, MISSING)
    if same(current, old):  # By hand, or the command was interrupted before this file.
        return change_of(file, holder, name, "unchanged")
    if not same(current, holder.after.get(name, MISSING)) and not claim.at(draft, path).force:
        return replace(
            change_of(file, holder, name, "refused"), problem=CHANGED_SINCE, subject=subject_at(draft, path)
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


def _must_be_hidden(file: FileTrace, draft: Draft, *, is_as_before: bool) -> bool | None:
    """What comes back into a file that was hidden may be personal, whether or not the ledger says so."""
    if file.was_hidden and any(holder.before for holder in file.holders):
        return True
    if git_visibility.holds_personal_entries(draft):
        return None if git_visibility.has_handwriting(draft, syntax_of(file)) else True
    return file.was_hidden if is_as_before else None
