"""The one path that writes a user's file. A dry run is the same plan, not applied."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path

from mcpctl.errors import Failed, McpctlError
from mcpctl.formats.documents import read_bytes
from mcpctl.formats.jsonc import JSON
from mcpctl.formats.values import digest_of_bytes
from mcpctl.store import atomic, git, ledger
from mcpctl.store.draft import Draft
from mcpctl.store.plan import Plan, Result, make_plan
from mcpctl.store.target import BACKUP, SPARE_BACKUP, Target, backup_pattern

_ATTEMPTS = 5


def change_file(target: Target, change: Callable[[Draft], Result], *, dry_run: bool) -> Plan[Result]:
    """`change` may be called again, on newer content, so it must change nothing but the draft."""
    plan = make_plan(target, change)  # Before any lock, so that a run with nothing to do creates nothing.
    if dry_run:
        return plan
    if not plan.changes_anything and _is_as_read(plan):
        if plan.ledger_before.records:  # The folder may have become a repository since.
            with suppress(OSError):
                _hide_from_git(plan)
                _show_to_git(plan)
        return plan
    try:
        if target.root:
            target.check_links(target.root)
        target.make_state_folder()
        if plan.changes_file:
            target.real_path.parent.mkdir(parents=True, exist_ok=True)
        foreign_lock = target.foreign_lock if plan.changes_file else None
        with target.ledger.locked(), foreign_lock(target.path) if foreign_lock else nullcontext():
            for _ in range(_ATTEMPTS):
                if not _is_current(plan):
                    plan = make_plan(target, change)
                if _apply(plan):
                    return plan
    except OSError as error:
        culprit = f" ({error.filename})" if error.filename and target.path.name not in error.filename else ""
        raise Failed(
            f"cannot write {target.path}: {error.strerror}{culprit}",
            "The file is whole. Fix the cause, then run the command again.",
        ) from error
    raise Failed(f"another program keeps changing {target.path}", "Close it, then run the command again.")


def _is_as_read(plan: Plan[Result]) -> bool:
    return read_bytes(plan.target.path, plan.target.syntax) == plan.before.content


def _is_current(plan: Plan[Result]) -> bool:
    return _is_as_read(plan) and read_bytes(plan.target.ledger.path, JSON) == plan.ledger_content


def _apply(plan: Plan[Result]) -> bool:
    """False when a program that ignores our lock wrote first."""
    target, after = plan.target, plan.draft.ledger
    if plan.changes_file:
        backup = _backup_path(target, plan.ledger_before)
        if plan.before.content is not None:
            after.backups = [digest_of_bytes(plan.before.content)]
        _hide_from_git(plan)
        target.ledger.write(ledger.to_stored_ahead(plan.ledger_before, after, plan.after.data))
        if plan.before.content is not None:
            atomic.write(backup, plan.before.content)
        if not _replace(plan):
            return False
    else:
        _hide_from_git(plan)
    _show_to_git(plan)
    if plan.changes_anything:
        target.ledger.write(ledger.to_stored(after))
    return True


def _replace(plan: Plan[Result]) -> bool:
    path = plan.target.real_path
    if plan.after.content is None:
        if unchanged := _is_as_read(plan):
            path.unlink()
        return unchanged
    return atomic.write(
        path,
        plan.after.content,
        atomic.PRIVATE if _is_personal(plan) else atomic.SHARED,
        like=path.stat() if path.exists() else None,
        still_wanted=lambda: _is_as_read(plan),
    )


def _is_personal(plan: Plan[Result]) -> bool:
    return plan.target.personal or bool(plan.draft.hidden_from_git)


def _backup_path(target: Target, known: ledger.Ledger) -> Path:
    usual = target.path.with_name(target.path.name + BACKUP)
    try:
        content = read_bytes(usual, target.syntax)
        is_ours = not usual.is_symlink() and (content is None or digest_of_bytes(content) in known.backups)
    except McpctlError:
        is_ours = False
    return usual if is_ours else target.path.with_name(target.path.name + SPARE_BACKUP)


def _hide_from_git(plan: Plan[Result]) -> None:
    target = plan.target
    if target.root:
        names = [backup_pattern(target.path.name), atomic.temporary_pattern(target.path.name)]
        names += [target.path.name] * _is_personal(plan)
        git.set_excluded(target.path.parent, dict.fromkeys(names, True))


def _show_to_git(plan: Plan[Result]) -> None:
    """Only once the personal entries are out of the file."""
    if plan.target.root and plan.draft.hidden_from_git is False:
        git.set_excluded(plan.target.path.parent, {plan.target.path.name: False})
