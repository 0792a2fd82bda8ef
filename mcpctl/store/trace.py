"""What one plan did to one file, as history keeps it: the entries that changed, and no other content."""

import stat
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mcpctl.formats.text import Splice
from mcpctl.formats.values import MISSING, KeyPath, Table, lookup, same
from mcpctl.store import excludes
from mcpctl.store.draft import Holder
from mcpctl.store.ledger import Found, Record
from mcpctl.store.plan import Plan
from mcpctl.store.state_file import StateFile


@dataclass(frozen=True, eq=False, repr=False)
class HolderTrace:
    """An entry that is absent from `before` was added, and one that is absent from `after` was removed."""

    path: KeyPath
    scope: str
    client: str | None
    is_list: bool
    before: Table
    after: Table
    records: dict[str, Record | None]  # As they were before, of each entry whose record changed.
    sources: dict[str, str | None]  # In a project's file, which holds the entries of several.

    @property
    def names(self) -> list[str]:
        return list(self.before | self.after)


@dataclass(frozen=True, eq=False, repr=False)
class FileTrace:
    path: str
    syntax: str
    root: str | None
    personal: bool
    always_hidden: bool
    entry_depth: int
    holders: list[HolderTrace]

    # For the very bytes, while the file is as the command left it. A digest is None for no file.
    digest_before: str | None
    digest_after: str | None
    way_back: list[Splice]
    had_bom: bool
    first_new_folder: str | None

    # Of the ledger and git, before.
    found: Found
    no_longer_made: list[KeyPath]
    newly_made: list[KeyPath]
    was_incomplete: bool
    was_hidden: bool
    stashed: list[tuple[KeyPath, Table | None]] = field(default_factory=list)  # Those that changed.
    vanished: list[KeyPath] | None = None  # If they changed.
    former_mode: int | None = None  # If it changed.
    sealed: str | None = None  # The whole trace, encrypted. The rest then has names and no content.

    @property
    def has_changes(self) -> bool:
        return bool(self.holders or self.stashed) or self.digest_before != self.digest_after

    def in_outline(self, sealed: str) -> "FileTrace":
        holders = [
            replace(each, before=dict.fromkeys(each.before), after=dict.fromkeys(each.after))
            for each in self.holders
        ]
        return replace(self, holders=holders, way_back=[], stashed=[], sealed=sealed)


@dataclass(frozen=True, eq=False, repr=False)
class StoredTrace:
    """One key in one of mcpctl's own JSON files. None stands for no value."""

    file: str  # Its name in the state folder.
    key: str
    before: str | list[str] | None
    after: str | list[str] | None


def stored_traces(file: StateFile, before: Table, after: Table) -> list[StoredTrace]:
    old, new = file.recorded(before), file.recorded(after)
    changed = [key for key in old | new if old.get(key) != new.get(key)]
    return [StoredTrace(file.path.name, key, old.get(key), new.get(key)) for key in changed]


def members(holder: Any, *, is_list: bool) -> Table:
    """A list of names counts as a table of entries that are all true."""
    if is_list and isinstance(holder, list):
        return {name: True for name in holder if isinstance(name, str)}
    return holder if isinstance(holder, dict) and not is_list else {}


def trace_of(plan: Plan) -> FileTrace:
    """Call before the plan is applied."""
    target, before, after = plan.target, plan.snapshot.ledger, plan.draft.ledger
    holders = [_holder_trace(plan, path, holder) for path, holder in plan.draft.holders.items()]
    return FileTrace(
        path=str(target.path),
        syntax=target.syntax.id,
        root=str(target.root) if target.root else None,
        personal=target.personal,
        always_hidden=target.always_hidden,
        entry_depth=target.entry_depth,
        holders=[
            holder for holder in holders if holder.names or holder.records or before.stashed != after.stashed
        ],
        digest_before=plan.before.digest,
        digest_after=plan.after.digest,
        way_back=plan.revision.way_back(),
        had_bom=plan.before.has_bom,
        first_new_folder=_first_missing_folder(target.real_path),
        found=before.found,
        no_longer_made=sorted(before.created_paths - after.created_paths),
        newly_made=sorted(after.created_paths - before.created_paths),
        was_incomplete=before.incomplete,
        was_hidden=bool(target.root) and excludes.is_hidden_by_us(target.path),
        stashed=[
            (path, before.stashed.get(path))
            for path in before.stashed | after.stashed
            if before.stashed.get(path) != after.stashed.get(path)
        ],
        vanished=sorted(before.vanished) if before.vanished != after.vanished else None,
        former_mode=stat.S_IMODE(target.path.stat().st_mode)
        if plan.draft.mode and target.path.exists()
        else None,
    )


def _holder_trace(plan: Plan, path: KeyPath, holder: Holder) -> HolderTrace:
    old, new = (
        members(lookup(side.data, path), is_list=holder.is_list) for side in (plan.before, plan.after)
    )
    changed = [name for name in old | new if not same(old.get(name, MISSING), new.get(name, MISSING))]
    records, new_records = plan.snapshot.ledger.records, plan.draft.ledger.records
    return HolderTrace(
        path,
        *holder,
        before={name: old[name] for name in changed if name in old},
        after={name: new[name] for name in changed if name in new},
        records={
            entry[-1]: records.get(entry)
            for entry in records | new_records
            if entry[:-1] == path and records.get(entry) != new_records.get(entry)
        },
        sources={
            name: record.source
            for name in (changed if plan.target.root else ())
            if (record := new_records.get((*path, name)) or records.get((*path, name)))
        },
    )


def _first_missing_folder(path: Path) -> str | None:
    return next((str(folder) for folder in reversed(path.parents) if not folder.exists()), None)
