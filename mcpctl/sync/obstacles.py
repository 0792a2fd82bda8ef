"""What keeps a client from starting a server whose entry is in its file."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from mcpctl import shell
from mcpctl.clients import convert
from mcpctl.clients.adapter import Client
from mcpctl.clients.locations import user_file
from mcpctl.clients.registry import client_named
from mcpctl.clients.settings import Obstacle, Settings, SettingsFile, Switch
from mcpctl.clients.translation import is_relative
from mcpctl.config.references import references_of
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Change
from mcpctl.formats.values import MISSING, Table, lookup
from mcpctl.state.state import State
from mcpctl.sync import on_windows
from mcpctl.sync.borrowed import borrowed_location
from mcpctl.sync.planned import PlannedLocation, PlannedLocations

# How clients say in an entry that it is off.
_OFF = {"disabled": True, "enabled": False}


def mark_blocked(state: State, planned: PlannedLocations, changes: list[Change]) -> list[Change]:
    by_client = {id: Obstacles(state, planned, client_named(id)) for id in {c.client for c in changes} if id}
    found = [by_client[change.client].first(change) if change.client else None for change in changes]
    return [
        replace(change, blocked=obstacle.reason, fix=obstacle.fix) if obstacle else change
        for change, obstacle in zip(changes, found, strict=True)
    ]


class Obstacles:
    """Of one client, as its files will be after the sync."""

    def __init__(self, state: State, planned: PlannedLocations, client: Client) -> None:
        self._state, self._planned, self._client = state, planned, client
        self._own = planned.of_client(client.id)
        self._rejections: dict[Path, str | None] = {}

    @cached_property
    def settings(self) -> Settings:
        settings = Settings([], self._state.paths.root)
        files = {each.location.target.path: _file_of(each) for each in self._own.values()}
        user = user_file(self._state, self._client)
        users = files.pop(user) if user in files else settings.load(user, self._client.syntax)
        settings.files = [users, *files.values()]
        return settings

    def first(self, change: Change) -> Obstacle | None:
        place = self._place_if_on(change)
        return next(self._all(place, change), None) if place else None

    def switches(self, change: Change) -> Iterator[Switch]:
        if (place := self._place_if_on(change)) is None:
            return
        key = change.key or change.name
        if self._is_on_here(change.name):
            yield from self._client.switches(self.settings, key, place.location.scope)
        entry, wanted = place.after[key], place.desired.entries[change.name].theirs.table
        if entry != wanted and convert.config_or_nothing(self._client, entry).get("enabled") is False:
            path = (*place.location.table_in(place.plan.after.data), key)
            for word in [word for word, off in _OFF.items() if entry.get(word) is off]:
                yield Switch(
                    "it is switched off in {}", _file_of(place), (*path, word), wanted.get(word, MISSING)
                )

    def awaited(self, change: Change) -> Obstacle | None:
        """The client asks for this by itself, so it is no part of a sync."""
        place, root = self._place_if_on(change), self._state.paths.root
        if place is None or place.location.scope is Scope.user:
            return None
        return self._client.awaits(self.settings, root, change.key or change.name, place.location.scope)

    def _place_if_on(self, change: Change) -> PlannedLocation | None:
        place = self._planned.of_change(change)
        desired = place.desired.entries.get(change.name) if place else None
        is_there = place and isinstance(place.after.get(change.key or change.name), dict)
        return place if is_there and desired and desired.ours.entry.enabled else None

    def _is_on_here(self, name: str) -> bool:
        """One that is off in this project is on the client's list because mcpctl put it there."""
        return not any(name in each.desired.switched_off for each in self._own.values())

    def _all(self, place: PlannedLocation, change: Change) -> Iterator[Obstacle]:
        file, name = place.location.target.path, shell.quote(change.name)
        if file not in self._rejections:
            self._rejections[file] = self._client.rejects(_file_of(place))
        if rejection := self._rejections[file]:
            yield Obstacle(f"{file} {rejection}, so none of its servers is read", shell.editing(file))
        for switch in self.switches(change):
            fix = (
                shell.editing(switch.file.path)
                if switch.is_shared
                else f"mcpctl enable {name} --client {self._client.id}"
            )
            yield Obstacle(switch.reason.format(switch.file.path), fix)
        for winner in self._winners(place, change.key or change.name):
            yield Obstacle(f"{winner} has an entry of that name too, which wins", shell.editing(winner))
        desired = place.desired.entries[change.name]
        if place.location.scope is Scope.user and self._client.user_servers_start_at_home:
            yield from self._for_lack_of_a_folder(desired.ours.config, name)
        is_as_declared = desired.ours.audience == "shared" and not desired.theirs.launcher_reason
        if is_as_declared and on_windows.is_unstartable(self._client, desired.ours.config):
            yield Obstacle(
                "it cannot start a batch file, and the team's file must work on other systems too",
                shell.in_turn(f"mcpctl set {name} launcher=true --scope project", "mcpctl sync"),
            )

    def _winners(self, place: PlannedLocation, key: str) -> Iterator[Path]:
        """Files that the client prefers, with an entry that is none of ours. A merged one is a clash."""
        for other, names in self._undeclared_above:
            if other.location.scope.rank > place.location.scope.rank and key in names:
                yield other.location.target.path
        twin = place.location.target.path.with_suffix(".jsonc")
        if self._client.merging and twin != place.location.target.path:
            entry = lookup(self.settings.load(twin).data, (*self._client.table, key))
            yield from [twin] * (isinstance(entry, dict) and not entry.keys().isdisjoint(("command", "url")))

    @cached_property
    def _undeclared_above(self) -> list[tuple[PlannedLocation, list[str]]]:
        lent = borrowed_location(self._state, self._client)
        places = [*self._own.values(), *filter(None, [self._planned.at(lent) if lent else None])]
        return [] if self._client.merging else [(each, each.undeclared()) for each in places]

    def _for_lack_of_a_folder(self, config: Table, name: str) -> Iterator[Obstacle]:
        needs = ["${workspaceFolder}" for each in references_of(config) if each.kind == "workspace"]
        for key in ("cwd", "env_file"):
            path = os.path.expanduser(config.get(key, "/"))
            needs += [f"a relative {key}"] * (is_relative(path) and not (Path.home() / path).exists())
        if needs:
            to_project = self._client.project_files and not self._state.paths.root_is_home
            fix = (
                f"mcpctl move {name} local" if to_project else f"mcpctl set {name} clients-={self._client.id}"
            )
            yield Obstacle(
                f"it has {needs[0]}, and the client starts user-scope servers outside the project",
                shell.in_turn(fix, "mcpctl sync"),
            )


def _file_of(place: PlannedLocation) -> SettingsFile:
    target, after = place.location.target, place.plan.after
    return SettingsFile(target.path, after.data, target.syntax, after.text, after.has_bom)
