"""Writes one plan: the ledger, the backup and the file, in an order that a crash cannot harm."""

import os
from contextlib import suppress
from pathlib import Path

from mcpctl.errors import McpctlError
from mcpctl.formats.documents import read_bytes
from mcpctl.formats.values import digest_of_bytes
from mcpctl.store import atomic, excludes, ledger
from mcpctl.store.plan import Plan
from mcpctl.store.target import BACKUP, SPARE_BACKUP, Target, everywhere_patterns, real, side_patterns
from mcpctl.system.files import when_free


def apply(plan: Plan) -> bool:
    """Call with the locks held. False when a program that ignores them wrote first."""
    target, before, after = plan.target, plan.snapshot.ledger, plan.draft.ledger
    _hide_from_git(plan)
    if plan.changes_file:
        backup = _backup_path(target, before)
        old = None if plan.is_undone_creation else plan.before.content
        if old is not None:
            after.backups = [str(plan.before.digest)]
        target.ledger.write(ledger.to_stored_ahead(before, after, plan.after.data))
        if old is not None:
            atomic.write(backup, old)
        if not _replace(plan):
            return False
    _show_to_git(plan)
    target.ledger.write(ledger.to_stored(after))
    return True


def remove_empty_folders(plan: Plan) -> None:
    """Those made for a file whose creation is undone. Left behind, one would pass for an installed client."""
    top = plan.draft.back_to and plan.draft.back_to.first_new_folder
    if not (top and plan.is_undone_creation):
        return
    path = plan.target.real_path
    with suppress(OSError):
        if os.listdir(path.parent) == [path.name + ".lock"]:  # The client's kind of lock, which we took.
            path.with_name(path.name + ".lock").unlink()
        for folder in path.parents:
            if folder.is_relative_to(top):
                folder.rmdir()


def update_git_excludes(plan: Plan) -> None:
    """For a plan that changes nothing. The folder may have become a repository, or lost a worktree."""
    with suppress(OSError):
        if plan.draft.ledger.records:
            _hide_from_git(plan)
        _show_to_git(plan)


def _replace(plan: Plan) -> bool:
    path = plan.target.real_path
    if plan.after.content is None:
        if unchanged := plan.snapshot.file_is_current():
            when_free(path.unlink)
        return unchanged
    return atomic.write(
        path,
        plan.after.content,
        atomic.PRIVATE if _is_personal(plan) else atomic.SHARED,
        like=path.stat() if path.exists() else None,
        still_wanted=plan.snapshot.file_is_current,
    )


def _is_personal(plan: Plan) -> bool:
    return plan.target.personal or bool(plan.draft.hidden_from_git)


def _backup_path(target: Target, known: ledger.Ledger) -> Path:
    usual = target.path.with_name(target.path.name + BACKUP)
    try:
        content = read_bytes(usual, target.syntax)
        is_ours = not usual.is_symlink() and (content is None or digest_of_bytes(content) in known.backups)
    except McpctlError:
        is_ours = False
    return usual if is_ours else target.path.with_name(target.path.name + SPARE_BACKUP)


def _hide_from_git(plan: Plan) -> None:
    target, name = plan.target, plan.target.path.name
    patterns = side_patterns(name) + [name] * bool(plan.draft.hidden_from_git)
    if target.root:
        patterns = everywhere_patterns(name) if target.always_hidden else patterns
        excludes.set_excluded(target.path.parent, dict.fromkeys(patterns, True))
    elif plan.changes_file:  # A user's folder may be a link into a dotfiles repository.
        with suppress(OSError):
            excludes.set_excluded(real(target.path.parent), dict.fromkeys(patterns, True))


def _show_to_git(plan: Plan) -> None:
    """Only once the personal entries are out of the file."""
    if plan.target.root and plan.draft.hidden_from_git is False:
        excludes.set_excluded(plan.target.path.parent, {plan.target.path.name: False})
