"""The work of `status`: a sync that is planned and not applied, told as states."""

import os
from dataclasses import dataclass
from pathlib import Path

from mcpctl.config.paths import Scope
from mcpctl.edit.changes import Change
from mcpctl.sync.sync import Sync

_BY_ACTION = {"added": "missing", "updated": "stale", "removed": "stale", "unchanged": "in-sync"}
_BY_REASON = {"modified": "edited", "not-owned": "not-ours", "owner-mismatch": "not-ours", "clash": "clash"}


@dataclass(frozen=True)
class Presence:
    name: str
    scope: Scope
    client: str
    path: Path
    state: str
    launcher: bool = False
    detail: str | None = None


@dataclass(frozen=True)
class FileFound:
    client: str
    scope: Scope
    path: Path
    exists: bool


def _presence(change: Change, client: str) -> Presence:
    state = _BY_ACTION.get(change.action) or _BY_REASON.get(change.reason or "", "skipped")
    detail = f"through the launcher, for {change.launcher}" if change.launcher else change.detail
    return Presence(change.name, change.scope, client, change.path, state, bool(change.launcher), detail)


def status_of(sync: Sync) -> tuple[list[Presence], list[FileFound]]:
    presences = [_presence(change, change.client) for change in sync.plan().changes if change.client]
    presences += [
        Presence(name, location.scope, location.client.id, location.target.path, "not-ours")
        for location, name in sync.foreign
    ]
    files = [
        FileFound(s.client.id, s.scope, s.target.path, os.path.exists(s.target.path)) for s in sync.locations
    ]
    return sorted(presences, key=lambda presence: presence.name), files
