"""The work of `status`: a sync that is planned and not applied, told as states."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from mcpctl import shell
from mcpctl.clients import convert
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Change
from mcpctl.formats.values import Table, flattened, same
from mcpctl.secrets.mask import shown
from mcpctl.sync.planned import PlannedLocation
from mcpctl.sync.sync import Sync

_BY_ACTION = {"added": "missing", "updated": "stale", "removed": "stale", "unchanged": "in-sync"}
_BY_REASON = {"modified": "edited", "not-owned": "not-ours", "owner-mismatch": "not-ours", "clash": "clash"}


@dataclass(frozen=True)
class Difference:
    """In the client's words, and masked. None stands for a key that is absent."""

    key: str
    declared: Any
    found: Any


@dataclass(frozen=True)
class Presence:
    name: str
    scope: Scope
    client: str
    path: Path
    state: str
    launcher: bool = False
    detail: str | None = None
    off: bool = False
    blocked: str | None = None
    differences: Sequence[Difference] = ()
    fix: str | None = None  # The command that makes the client get what is declared.
    keep: str | None = None  # The one that declares the client's version instead.

    @property
    def word(self) -> str:
        """The state, or what says more."""
        if self.blocked and self.state in ("in-sync", "skipped", "edited"):
            return "blocked"
        if self.state != "in-sync":
            return self.state
        return "off" if self.off else "launcher" if self.launcher else self.state


@dataclass(frozen=True)
class FileFound:
    client: str
    scope: Scope
    path: Path
    exists: bool


class Status(NamedTuple):
    presences: list[Presence]
    files: list[FileFound]


def status_of(sync: Sync) -> Status:
    presences = [presence_of(sync, change) for change in sync.plan().changes if change.client]
    presences += [
        Presence(name, location.scope, location.client.id, location.target.path, "not-ours")
        for location, name in sync.foreign
    ]
    presences += _left_out(sync, presences)
    files = [
        FileFound(s.client.id, s.scope, s.target.path, os.path.exists(s.target.path)) for s in sync.locations
    ]
    return Status(sorted(presences, key=lambda presence: presence.name), files)


def presence_of(sync: Sync, change: Change) -> Presence:
    client, place = str(change.client), sync.planned.of_change(change)
    state = _BY_ACTION.get(change.action) or _BY_REASON.get(change.reason or "", "skipped")
    detail = f"through the launcher, for {change.launcher}" if change.launcher else change.detail
    desired = place.desired.entries.get(change.name) if place else None
    is_off = not desired.ours.entry.enabled if desired else bool(place and _is_off(place, change.name))
    presence = Presence(change.name, change.scope, client, change.path, state, bool(change.launcher), detail)
    presence = replace(presence, off=is_off, blocked=change.blocked, fix=change.fix)
    if change.is_write:
        return replace(presence, fix=sync.options.command(client))
    if not (place and change.subject):
        return presence
    found = place.before.get(change.key or change.name)
    take = f"mcpctl import --client {client} --only {shell.quote(change.name)} --on-conflict take"
    can_be_taken = change.reason != "owner-mismatch" and not convert.is_launcher(place.location.client, found)
    return replace(
        presence,
        differences=list(_differences(desired.theirs.table, found)) if desired else [],
        fix=change.fix
        or sync.options.command(client, "--adopt" if change.reason == "not-owned" else "--force"),
        keep=take if can_be_taken else None,
    )


def _is_off(place: PlannedLocation, name: str) -> bool:
    return name in place.desired.switched_off or name in place.desired.may_stay


def _differences(declared: Table, found: object) -> Iterator[Difference]:
    sides = declared, found if isinstance(found, dict) else {}
    ours, theirs = map(flattened, sides)
    shown_ours, shown_theirs = (flattened(shown(side, None)) for side in sides)
    for path in ours | theirs:
        if not same(ours.get(path), theirs.get(path)):
            yield Difference(".".join(path), shown_ours.get(path), shown_theirs.get(path))


def _left_out(sync: Sync, presences: list[Presence]) -> list[Presence]:
    """A disabled server is absent from a client that has no switch, which is just as it should be."""
    listed = {(each.name, each.client, each.scope is Scope.user) for each in presences}
    in_project, found = sync.entries.shared | sync.entries.personal, []
    for location in sync.locations:
        client, is_users = location.client, location.scope is Scope.user
        for name, ours in (sync.entries.user if is_users else in_project).items():
            if not ours.entry.enabled and ours.is_for(client) and (name, client.id, is_users) not in listed:
                listed.add((name, client.id, is_users))
                found.append(
                    Presence(name, ours.entry.scope, client.id, location.target.path, "in-sync", off=True)
                )
    return found
