"""What an undo must not do, since no other write may."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mcpctl.config.entries import is_patch
from mcpctl.config.paths import SERVERS, lock_file
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Change, Edit
from mcpctl.edit.checks import new_secrets
from mcpctl.edit.relocate import patches_in_other_projects
from mcpctl.formats.secret_shapes import has_secret_in_comment
from mcpctl.formats.values import lookup
from mcpctl.plan import git_visibility
from mcpctl.problem import Problem
from mcpctl.state.state import State
from mcpctl.store import git
from mcpctl.store.history import Command
from mcpctl.store.plan import Plan
from mcpctl.store.trace import FileTrace
from mcpctl.undo.recorded import change_of, client_of

_SECRET = Problem(
    "inline-secret",
    "would put a secret back into a file that git tracks",
    "To do it anyway, add --allow-inline-secrets.",
)
_PERSONAL = Problem(
    "tracked",
    "is personal, and would go back into a file that git tracks",
    "First stop tracking it (git rm --cached).",
)


def guarded(edit: Edit, file: FileTrace, plan: Plan, changes: list[Change]) -> list[Change]:
    """The changes to one file, with a refusal for each that git must not see."""
    faults = dict(_faults(edit, file, plan)) if plan.changes_file else {}
    if not (faults and git.is_tracked(plan.target.real_path)):
        return changes
    rows = changes or [
        Change(plan.target.path.name, Scope.project if file.root else Scope.user, plan.target.path, "updated")
    ]
    return [
        replace(row, action="refused", problem=fault)
        if (fault := faults.get(row.name) or faults.get(None)) and row.is_write
        else row
        for row in rows
    ]


def _faults(edit: Edit, file: FileTrace, plan: Plan) -> Iterator[tuple[str | None, Problem]]:
    """By the entry's name, or None for the whole file."""
    for holder in [holder for holder in file.holders if not holder.is_list]:
        for name, entry in holder.before.items():
            if (
                new_secrets(lookup(plan.before.data, (*holder.path, name)), entry)
                and not edit.allow_inline_secrets
            ):
                yield name, _SECRET
            record = holder.records.get(name) or plan.draft.ledger.records.get((*holder.path, name))
            if (
                file.root
                and holder.client
                and (git_visibility.is_personal(record) or holder.scope == Scope.local)
            ):
                yield name, _PERSONAL
    if not edit.allow_inline_secrets and any(has_secret_in_comment(each.text) for each in file.way_back):
        yield None, _SECRET


def about_git(file: FileTrace, plan: Plan) -> Iterator[str]:
    path, is_hidden = plan.target.real_path, plan.draft.hidden_from_git
    if not (plan.changes_file and git.is_repository(path.parent)):
        return
    if plan.before.digest is None and file.digest_after and not (is_hidden or file.always_hidden):
        yield f"{path} was gone, and is made anew. If another branch has it, remove it before you go there."
    if (
        is_hidden
        and git_visibility.has_handwriting(plan.draft, plan.target.syntax)
        and not git.is_tracked(path)
    ):
        yield f"{path} is hidden from git again, so a pull could overwrite what mcpctl did not write there."


def left_behind(edit: Edit, command: Command) -> Iterator[Change]:
    """For a rename or a move: refusals for the patches and locks that the server has been given since."""
    own = [(file, holder) for file in command.files for holder in file.holders if not client_of(file)]
    entries = [(file, holder) for file, holder in own if holder.path == (SERVERS,)]
    if not any(
        not is_patch(raw) and name not in holder.after
        for _, holder in entries
        for name, raw in holder.before.items()
    ):
        return
    known = {(Path(file.path), name) for file, holder in own for name in holder.names}
    state = edit.state.at(Path(command.folder))
    for file, holder in entries:
        for name in [name for name, raw in holder.after.items() if not is_patch(raw)]:
            later = [path for path in _attached(state, name) if (path, name) not in known]
            if lost := [path for path in later if path not in _attached(state.after(edit.transaction), name)]:
                detail = f"has got a patch or a lock since, which would stay behind in {lost[0]}"
                hint = "Rename or move it back instead, which takes that along."
                yield replace(
                    change_of(file, holder, name, "refused"), problem=Problem("modified", detail, hint)
                )


def _attached(state: State, name: str) -> Iterator[Path]:
    """The files that patch or lock the server of that name."""
    entry = state.find(name)
    if entry is None or entry.is_idle_patch:
        return
    yield from (layer.path for layer in entry.layers[1:])
    yield from (lock_file(layer.scope, layer.path) for layer in entry.layers if layer.record)
    yield from [lock_file(Scope.local, state.paths.file(Scope.local))] * bool(entry.own_record)
    elsewhere = patches_in_other_projects(state, entry)
    yield from (place.source.path for place in elsewhere if not place.source.scope.is_shared)
