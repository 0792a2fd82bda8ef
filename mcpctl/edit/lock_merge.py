"""Unites the two sides of a lock that a merge has left in conflict, server by server."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from mcpctl.config.entries import Entry, Layer
from mcpctl.config.lock import RECORDS, checked, is_record_of
from mcpctl.config.paths import LOCK, SERVERS, lock_file
from mcpctl.edit.changes import Change, Edit, Report
from mcpctl.formats.documents import Document
from mcpctl.formats.text import newline_of, with_newlines
from mcpctl.formats.toml import TOML
from mcpctl.formats.values import Table, table_at, without
from mcpctl.state.sources import Source
from mcpctl.state.state import State
from mcpctl.store.conflicts import Conflict
from mcpctl.store.draft import Draft, Holder
from mcpctl.store.ownership import Action

Side = Literal["ours", "theirs"]
Answers = Mapping[tuple[Path, str], Side]  # By the lock and the server.


class Choice(NamedTuple):
    """A server that both sides have locked anew, each in its own way."""

    file: Path
    name: str
    ours: Table
    theirs: Table


class _Merge(NamedTuple):
    source: Source
    conflict: Conflict
    options: dict[str, list[Table]]  # For each server: no record, one, or ours and theirs.

    @property
    def file(self) -> Path:
        return lock_file(self.source.scope, self.source.path)

    @property
    def choices(self) -> list[Choice]:
        return [Choice(self.file, name, *each) for name, each in self.options.items() if each[1:]]


def open_choices(state: State) -> list[Choice]:
    return [choice for merge in _merges(state) for choice in merge.choices]


def unite_locks(edit: Edit, answers: Answers) -> Report:
    """One with a choice that is not answered stays in conflict."""
    report = Report()
    for merge in _merges(edit.state):
        source, conflict = merge.source, merge.conflict
        if any((each.file, each.name) not in answers for each in merge.choices):
            continue
        records = {
            name: each[-1 if answers.get((merge.file, name)) == "theirs" else 0]
            for name, each in merge.options.items()
            if each
        }
        target = edit.state.paths.lock_target(source.scope, source.path)
        edit.transaction.snapshot(target, conflict.document)
        edit.transaction.change(target, partial(_write, merge, records))
        ours, theirs = _records(merge.file, conflict.ours), _records(merge.file, conflict.theirs)
        for name in sorted(
            name for name in merge.options if not ours.get(name) == theirs.get(name) == records.get(name)
        ):
            action: Action = "removed" if name not in records else "updated" if name in ours else "added"
            report.changes.append(Change(name, source.scope, merge.file, action, note="merged"))
    return report


def _write(merge: _Merge, records: Table, draft: Draft) -> None:
    ours = merge.conflict.ours
    draft.holders[RECORDS,] = Holder(merge.source.scope)
    draft.take_typed(Document(None, with_newlines(ours.text, newline_of(draft.original.text)), ours.data))
    draft.set((RECORDS,), records)


def _merges(state: State) -> Iterator[_Merge]:
    """Only once the config file beside it can be read, since that says which servers there are."""
    for source in [each for each in state.sources() if not each.is_provided]:
        if not (source.error and source.error.problem.code == "conflict"):
            continue
        file, servers = lock_file(source.scope, source.path), _servers(state, source)
        conflict = state.disk.conflict(file, LOCK)
        if conflict:
            base = table_at(conflict.base, (RECORDS,))
            ours, theirs = _records(file, conflict.ours), _records(file, conflict.theirs)
            options = {
                name: _options(
                    servers.get(name), base.get(name), [side[name] for side in (ours, theirs) if name in side]
                )
                for name in ours | theirs
            }
            yield _Merge(source, conflict, options)


def _records(file: Path, side: Document) -> Table:
    return table_at(checked(side, file).data, (RECORDS,))


def _servers(state: State, source: Source) -> dict[str, Entry]:
    declared = table_at(state.disk.document(source.path, TOML).data, (SERVERS,))
    return {name: Entry(name, (Layer(source.scope, source.path, raw),), ()) for name, raw in declared.items()}


def _options(entry: Entry | None, base: Table | None, sides: list[Table]) -> list[Table]:
    """The record that fits the declaration wins, and of two such the one that has changed."""
    if entry is None:
        return []
    fitting = [each for each in sides if not entry.defects and is_record_of(each, entry.config)]
    changed = [each for each in fitting or sides if each != base] or (fitting or sides)[:1]
    if not fitting and not entry.defects:  # It is locked anew in any case.
        return changed[:1]
    if changed[1:] and without(changed[0], "cutoff") == without(changed[1], "cutoff"):
        return [max(changed, key=lambda each: each.get("cutoff", ""))]
    return changed
