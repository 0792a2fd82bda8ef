"""Writes one plan: the ledger, the backup and the file, in an order that a crash cannot harm."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from mcpctl.store import atomic, backups, excludes, ledger
from mcpctl.store.access import make_folder
from mcpctl.store.plan import Plan
from mcpctl.store.target import Target, everywhere_patterns, real, side_patterns
from mcpctl.system.files import when_free


@contextmanager
def staged(plan: Plan) -> Iterator[atomic.Replace]:
    """Call with the locks held. Its replacing fails only if a program that ignores them wrote first."""
    target, before, after = plan.target, plan.snapshot.ledger, plan.draft.ledger
    _hide_from_git(plan)
    with ExitStack() as files:
        if not plan.changes_file:
            yield files.enter_context(target.ledger.staged(ledger.to_stored(after)))
            return
        make_folder(target.real_path.parent)
        old = None if plan.is_undone_creation else plan.before.content
        if old is not None:
            after.backups = [str(plan.before.digest)]
        parts = [target.ledger.staged(ledger.to_stored_ahead(before, after, plan.after.data))]
        if old is not None:
            parts.append(atomic.staged(backups.next_path(target, before.backups), old))
        replacements = [files.enter_context(each) for each in (*parts, _staged_file(plan))]
        yield lambda: all(replace() for replace in replacements)


def tidy_after(plan: Plan) -> None:
    """Once the file is replaced. The ledger that was written ahead is true as well, so this may fail."""
    with suppress(OSError):
        _show_to_git(plan)
        if plan.changes_file:
            plan.target.ledger.write(ledger.to_stored(plan.draft.ledger))
    if plan.draft.back_to and plan.is_undone_creation:
        _remove_empty_folders(plan.target.real_path, plan.draft.back_to.first_new_folder)


def remove_staged(target: Target, first_new_folder: str | None) -> None:
    """What a killed command had written beside the file."""
    for path in (target.real_path, target.ledger.path, *backups.paths_of(target)):
        atomic.remove_leftovers(path)
    _remove_empty_folders(target.real_path, first_new_folder)


def _remove_empty_folders(path: Path, top: str | None) -> None:
    """Those made for a file that is gone again. Left behind, one would pass for an installed client."""
    if top is None:
        return
    with suppress(OSError):
        if os.listdir(path.parent) == [path.name + ".lock"]:  # The client's kind of lock, which we took.
            path.with_name(path.name + ".lock").unlink()
    for folder in [folder for folder in path.parents if folder.is_relative_to(top)]:
        with suppress(OSError):
            folder.rmdir()


def update_git_excludes(plan: Plan) -> None:
    """For a plan that changes nothing. The folder may have become a repository, or lost a worktree."""
    with suppress(OSError):
        if plan.draft.ledger.records:
            _hide_from_git(plan)
        _show_to_git(plan)


@contextmanager
def _staged_file(plan: Plan) -> Iterator[atomic.Replace]:
    path = plan.target.real_path
    if plan.after.content is None:
        yield partial(_delete, plan)
        return
    with atomic.staged(
        path,
        plan.after.content,
        atomic.PRIVATE if _is_personal(plan) else atomic.SHARED,
        like=path.stat() if path.exists() else None,
        new_mode=plan.draft.mode,
        still_wanted=plan.snapshot.file_is_current,
    ) as replace:
        yield replace


def _delete(plan: Plan) -> bool:
    if is_unchanged := plan.snapshot.file_is_current():
        when_free(plan.target.real_path.unlink)
    return is_unchanged


def _is_personal(plan: Plan) -> bool:
    return plan.target.personal or bool(plan.draft.hidden_from_git)


def _hide_from_git(plan: Plan) -> None:
    target, name = plan.target, plan.target.path.name
    patterns = side_patterns(name) + [name] * bool(plan.draft.hidden_from_git)
    if target.root:
        patterns = everywhere_patterns(name) if target.always_hidden else patterns
        if target.always_hidden or plan.draft.hidden_from_git or (plan.changes_file and plan.before.content):
            excludes.hide_in_project(target.root, target.path.parent, dict.fromkeys(patterns, True))
        else:
            excludes.set_excluded(target.path.parent, dict.fromkeys(patterns, True))
    elif plan.changes_file:  # A user's folder may be a link into a dotfiles repository.
        with suppress(OSError):
            excludes.set_excluded(real(target.path.parent), dict.fromkeys(patterns, True))


def _show_to_git(plan: Plan) -> None:
    """Only once the personal entries are out of the file."""
    if plan.target.root and plan.draft.hidden_from_git is False:
        excludes.hide_in_project(plan.target.root, plan.target.path.parent, {plan.target.path.name: False})
