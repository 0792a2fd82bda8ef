"""Reads the limits that a client's settings put on a server which an import has found."""

from pathlib import Path

from mcpctl.clients.adapter import Client
from mcpctl.clients.limits import Limit
from mcpctl.clients.locations import settings_of
from mcpctl.clients.settings import Settings, SettingsFile
from mcpctl.config.scopes import Scope
from mcpctl.errors import McpctlError
from mcpctl.formats.values import Table
from mcpctl.importing.finds import Find
from mcpctl.state.state import State


class LimitReader:
    def __init__(self, state: State, only: Scope | None) -> None:
        self._state, self._settings = state, dict[Client, Settings]()
        self._reads_the_project = only is not Scope.user and not state.paths.root_is_home

    def limits_of(self, find: Find, reader: Client, snippet: Table) -> list[Limit]:
        """A snippet has those in its own data, and none of this machine."""
        client, name, scope = find.origin.client, find.their_name, find.origin.scope
        if client is None:
            own = Settings(self._state.disk, files=[SettingsFile(Path(), snippet)])
            return [each._replace(scope=scope) for each in reader.limits(own, name)]
        settings = self._settings_of(client)
        limits = list(client.limits(settings, name))
        # What is off everywhere has no record. For a synced server, a switch may be sync's own.
        if find.record and not (find.was_synced or find.is_partial):
            limits += [
                Limit(Scope.local, each.key[-1], allowed=())
                for each in client.switches(settings, name, scope)
            ]
        return [each for each in limits if self._reads_the_project or not each.scope.in_project]

    def warnings(self, reported: list[McpctlError]) -> list[str]:
        told = {error.problem.file for error in reported}
        unread = {path: error for each in self._settings.values() for path, error in each.unreadable.items()}
        return [
            f"no rule of this file is carried over: {unread[path].message}"
            for path in unread
            if path not in told
        ]

    def _settings_of(self, client: Client) -> Settings:
        if client not in self._settings:
            self._settings[client] = settings_of(self._state, client)
        return self._settings[client]
