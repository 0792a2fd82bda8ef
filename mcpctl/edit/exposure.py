"""A secret that a command would write where git or other users see it goes to the store instead."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from mcpctl import shell
from mcpctl.config.paths import SERVERS
from mcpctl.edit.changes import Edit, Report
from mcpctl.edit.checks import new_secrets
from mcpctl.edit.secret_moves import SecretMover
from mcpctl.edit.trust import grant
from mcpctl.formats.syntax import Layout
from mcpctl.formats.toml import TOML
from mcpctl.formats.values import KeyPath, nested, same, table_at
from mcpctl.state.sources import Declared, Source
from mcpctl.store import git
from mcpctl.store.access import others_can_read
from mcpctl.store.draft import PRIVATE_MODE, Draft
from mcpctl.store.merge import rehashed
from mcpctl.store.ownership import record_at
from mcpctl.store.plan import Plan
from mcpctl.store.target import real


def store_exposed(
    edit: Edit, report: Report, announce: Callable[[str], None], is_read_by_a_client: Callable[[Path], bool]
) -> None:
    """For the user's own files, once the command has planned its changes to them."""
    for source in [each for each in edit.state.sources() if not (each.scope.is_shared or each.is_provided)]:
        step = edit.transaction.steps.get(real(source.path))
        names = [path[-1] for path in _gaining_a_secret(step.plan) if path[0] == SERVERS] if step else []
        why = _who_sees(step.plan) if step and names else None
        if why is None or is_read_by_a_client(source.path):
            continue
        mover = SecretMover(edit.state, announce)
        as_before = [name for name in names if _store(edit, source, name, mover)]
        if not mover.replaced():
            report.changes = [
                replace(each, action="unchanged") if each.name in as_before else each
                for each in report.changes
            ]
        mover.store_with(edit)
        if mover.secrets and any(change.is_write for change in report.changes):
            references = ", ".join(f"${{secret:{name}}}" for name in mover.secrets)
            report.notes.append(f"Since {why} {source.path}, the secret is stored as {references}.")


def _store(edit: Edit, source: Source, name: str, mover: SecretMover) -> bool:
    """Returns whether the entry is then as it was before the command."""
    later, path = edit.state_after, (SERVERS, name)
    place = Declared(next(each for each in later.sources() if each.path == source.path), name)
    # A project's server shares its secrets' names with those of other projects.
    moved = mover.moved(name, place.raw, may_replace=not source.scope.in_project)

    def change(draft: Draft) -> None:
        if record := record_at(draft, path):
            draft.ledger.records[path] = replace(record, keys=rehashed(record.keys, place.raw, moved))
        if text := draft.texts.get(path):
            draft.texts[path] = TOML.edit(text, TOML.parse(text), nested(path, moved), Layout())
        draft.set(path, moved)
        if not draft.typed and same(draft.data, draft.original.data):
            draft.discard()

    edit.change_servers(source, change)
    if later.is_trusted(place):
        grant(edit.transaction, later.trust_in(source), [(source.scope, name, place.content_if(moved))])
    return same(moved, source.servers.get(name))


def _who_sees(plan: Plan) -> str | None:
    return "git sees" if _git_sees(plan) else "other users can read" if _is_readable(plan) else None


def exposure_warnings(plans: list[Plan]) -> Iterator[str]:
    """For what stays written out. Ask before the plans are applied."""
    gaining = [plan for plan in plans if any(_gaining_a_secret(plan))]
    for plan in gaining:
        if plan.target.personal and git.is_tracked(path := plan.target.real_path):
            yield f"git tracks {path}, which now holds a secret. Use ${{VAR}} or ${{secret:NAME}} instead."
    if readable := [str(plan.target.real_path) for plan in gaining if _is_readable(plan)]:
        yield (
            "a literal secret goes into a file that other users can read. Use ${secret:NAME} in its place, "
            f"or run: {shell.command('chmod', '600', *readable)}"
        )


def _is_readable(plan: Plan) -> bool:
    """A personal file that mcpctl makes is private."""
    is_private = plan.target.personal or plan.draft.hidden_from_git
    return plan.draft.mode != PRIVATE_MODE and others_can_read(
        plan.target.real_path, if_absent=not is_private
    )


def _git_sees(plan: Plan) -> bool:
    path = plan.target.real_path
    if plan.target.always_hidden and not plan.target.is_link:
        return not git.can_hide(path)
    return git.is_tracked(path) or (git.is_repository(path.parent) and not git.ignoring_rule(path))


def _gaining_a_secret(plan: Plan) -> Iterator[KeyPath]:
    for holder in plan.draft.holders if plan.changes_file else ():
        before = table_at(plan.before.data, holder)
        for name, entry in table_at(plan.after.data, holder).items():
            if entry != before.get(name) and new_secrets(before.get(name), entry):
                yield (*holder, name)
