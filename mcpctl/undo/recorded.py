"""A recorded command in the terms of a live one: its files, its changes and their diffs."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from mcpctl.clients.registry import all_clients, client_named
from mcpctl.config.client_ids import CLIENT_IDS
from mcpctl.config.paths import LOCK
from mcpctl.config.scopes import OVERLAY_NAMES, Scope
from mcpctl.edit.changes import Change
from mcpctl.edit.trust import TrustedVersion
from mcpctl.formats.documents import Document
from mcpctl.formats.revision import Revision
from mcpctl.formats.syntax import Layout, Syntax
from mcpctl.formats.values import MISSING, Table, nested, overlay
from mcpctl.secrets.history_seal import HistorySeal
from mcpctl.state.state import State
from mcpctl.store.history import Command, History, Recorded
from mcpctl.store.ownership import Action
from mcpctl.store.target import Target
from mcpctl.store.trace import FileTrace, HolderTrace


def syntax_of(file: FileTrace) -> Syntax:
    return _syntaxes()[file.syntax]


@cache
def _syntaxes() -> dict[str, Syntax]:
    return {each.id: each for each in [LOCK, *(client.syntax for client in all_clients())]}


def target_of(file: FileTrace, state: Path) -> Target:
    client = client_named(client_id) if (client_id := client_of(file)) else None
    return Target(
        Path(file.path),
        syntax_of(file),
        state,
        Path(file.root) if file.root else None,
        file.personal,
        file.entry_depth,
        client.lock if client and not file.root else None,
        file.always_hidden,
    )


def sound(history: History, recorded: Recorded) -> Recorded:
    if not is_sound(recorded.command):
        raise history.damaged(recorded)
    return recorded


def opened(state: State, recorded: Recorded) -> Recorded:
    """With the content of its files, which a list of commands can do without."""
    return recorded._replace(command=HistorySeal(state).opened(recorded.command))


def is_sound(command: Command) -> bool:
    """Beyond the shapes that the history checks: the words that only mcpctl can know."""
    holders = [holder for file in command.files for holder in file.holders]
    versions = [*command.trusted, *command.distrusted]
    return (
        all(file.syntax in _syntaxes() and os.path.isabs(file.path) for file in command.files)
        and all(each.scope in tuple(Scope) and each.client in (None, *CLIENT_IDS) for each in holders)
        and all(each.keys() == {*TrustedVersion._fields} for each in versions)
        and all(isinstance(each[key], str) for each in versions for key in TrustedVersion._fields[:-1])
    )


def client_of(file: FileTrace) -> str | None:
    return next((holder.client for holder in file.holders if holder.client), None)


def change_of(file: FileTrace, holder: HolderTrace, name: str, action: Action) -> Change:
    is_personal = holder.sources.get(name) == OVERLAY_NAMES[Scope.local]
    return Change(
        name,
        Scope.local if is_personal else Scope(holder.scope),
        Path(file.path),
        action,
        client=holder.client,
    )


def action_between(holder: HolderTrace, old: Any, new: Any) -> Action:
    if holder.is_list:  # The server itself stays, and is only switched.
        return "updated"
    return "added" if old is MISSING else "removed" if new is MISSING else "updated"


def changes_of(command: Command) -> Iterator[Change]:
    for file in command.files:
        for holder in file.holders:
            for name in holder.names:
                old, new = holder.before.get(name, MISSING), holder.after.get(name, MISSING)
                yield change_of(file, holder, name, action_between(holder, old, new))


def excerpt_of(file: FileTrace) -> tuple[Document, Document, Revision]:
    """The file before and after, as if it held the changed entries alone."""
    syntax, layout = syntax_of(file), Layout(file.entry_depth)
    old: Table = {}
    new: Table = {}
    for holder in file.holders:
        old, new = _with(old, holder, holder.before), _with(new, holder, holder.after)
    revision = Revision(syntax.edit("", {}, old, layout) if old else "")
    if new:
        syntax.revise(revision, old, new, layout)
    else:
        revision.cut_off(0)
    before = Document(None if file.digest_before is None else b"", revision.original, old)
    return before, Document(None if file.digest_after is None else b"", revision.text, new), revision


def _with(data: Table, holder: HolderTrace, entries: Table) -> Table:
    value = list(entries) if holder.is_list else entries
    return overlay(data, nested(holder.path, value)) if entries else data
