"""Which config file a synced entry came from, and whether that file is still there."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mcpctl.clients.locations import Location
from mcpctl.config.entries import Entry
from mcpctl.config.paths import DROP_INS, SERVERS
from mcpctl.config.scopes import OVERLAY_NAMES, Scope
from mcpctl.errors import McpctlError
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import MISSING, same
from mcpctl.plan.candidates import Candidate
from mcpctl.state.state import State
from mcpctl.store.draft import Draft
from mcpctl.store.ledger import Record
from mcpctl.store.transaction import Step, plan_step


def former_names(state: State, entry: Entry) -> list[str]:
    """Those that it had before a `rename` or a `move`."""
    return state.renames.other_names(entry.base.path, entry.name)


def source_of(state: State, location: Location, ours: Candidate) -> tuple[str, str | None]:
    """The source and the origin for its record."""
    entry = ours.entry
    if ours.audience != "personal":
        return location.source, str(entry.base.path) if entry.base.is_provided else None
    if location.main_source and is_as_in_main(state, entry):
        return location.main_source, None
    if entry.path == state.paths.file(Scope.local) and location.scope.in_project:
        return location.personal_source, None
    is_beside_it = entry.scope.is_shared and location.scope.in_project
    return location.personal_source, OVERLAY_NAMES[entry.scope] if is_beside_it else str(entry.path)


def is_as_in_main(state: State, entry: Entry) -> bool:
    """In a worktree: it comes from the main checkout's local file, or from a copy of that."""
    main = state.main_local_source
    if main is None or entry.scope is not main.scope:
        return False
    return same(main.servers.get(entry.name, MISSING), entry.layers[-1].raw)


def folder_for_all_checkouts(facts: Facts, entry: Entry) -> Path | None:
    """For a launcher that all checkouts share. With None, it uses the one that the client runs in."""
    root, main_root = facts.state.paths.root, facts.state.paths.main_root
    is_worktrees_own = main_root and entry.scope is Scope.local and not is_as_in_main(facts.state, entry)
    if is_worktrees_own or not facts.in_other_checkouts(root):
        return root
    return None if root == facts.work_tree_of(root) else main_root or root


def is_left_to_main(state: State, location: Location, name: str, record: Record) -> bool:
    """All checkouts may share a location. A worktree must not prune what the main one still wants."""
    main = state.main_local_source
    if main is None or record.source != location.main_source:
        return False
    entry = state.find(name)
    return bool(record.origin or (name in main.servers and entry and not is_as_in_main(state, entry)))


def declaring_file(state: State, record: Record) -> Path:
    source = state.paths.root / (record.source or "")
    return source.parent / record.origin if record.origin else source


def has_lost_its_source(facts: Facts, location: Location, record: Record, name: str) -> bool:
    """A provided file that is deleted retires its servers. One that is only not read now does not."""
    file = declaring_file(facts.state, record)
    if file in facts.state.paths.provided_files:
        return False
    is_another_file = record.origin and file.name not in OVERLAY_NAMES.values()
    if is_another_file and (location.scope is Scope.user or file.parent.name == DROP_INS):
        return facts.exists(file) or facts.is_behind_a_dead_link(file)
    return went_missing(facts, file, name)


def went_missing(facts: Facts, file: Path, name: str = "") -> bool:
    """Whether the entry's whole file is gone without mcpctl: another branch, a dead link, a lost disk."""
    try:
        ledger = facts.snapshot(facts.state.paths.target_of(file)).ledger
    except McpctlError:  # Without a ledger, nothing counts as removed by us.
        return not facts.exists(file)
    return (SERVERS, name) in ledger.vanished or not (facts.exists(file) or ledger.deleted)


def clear_missing_marks(facts: Facts) -> Iterator[Step]:
    """A file or an entry that is back, as after a checkout, can go missing anew."""

    def clear(draft: Draft) -> None:
        draft.ledger.deleted = False
        draft.ledger.vanished = {path for path in draft.ledger.vanished if draft.get(path) is MISSING}

    for source in [each for each in map(facts.state.source, Scope) if each.document.content is not None]:
        with suppress(McpctlError):
            snapshot = facts.snapshot(facts.state.paths.target_of(source.path))
            if snapshot.ledger.deleted or any(
                path[-1] in source.servers for path in snapshot.ledger.vanished
            ):
                yield plan_step(snapshot, [clear], source.scope)
