"""Looks for the servers that an import could take, in clients' files or a snippet. Writes nothing."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from mcpctl.clients import convert
from mcpctl.clients.adapter import Client
from mcpctl.clients.locations import SERVING_ENTRIES, Location, locations_of, project_location
from mcpctl.clients.registry import all_clients, has_address, lender_of
from mcpctl.clients.synced import added_since, declared_as, without_our_paths, without_our_pin
from mcpctl.config.scopes import OVERLAY_NAMES, Scope
from mcpctl.edit.changes import Change, Report
from mcpctl.edit.mending import mended
from mcpctl.errors import BadUsage, Invalid, McpctlError, NotFound, did_you_mean
from mcpctl.formats.values import KeyPath, Table, overlay, table_at
from mcpctl.importing.detect import detect, known_tables, reader_of
from mcpctl.importing.finds import Find, Origin, read_find
from mcpctl.importing.limit_reader import LimitReader
from mcpctl.importing.shell_lines import is_shell_text, read_lines
from mcpctl.importing.snippets import parse_snippet
from mcpctl.importing.unnamed import ANY_CLIENT
from mcpctl.problem import Problem
from mcpctl.state.state import State
from mcpctl.store import excludes, ownership
from mcpctl.store.draft import Draft
from mcpctl.store.ledger import Record
from mcpctl.store.ownership import Action


class Choice(NamedTuple):
    """Which servers to take, by either name."""

    only: list[str] | None
    skip: list[str]
    scope: Scope | None = None  # Of the clients' scopes, only this one.

    def takes(self, *names: str) -> bool:
        is_picked = self.only is None or any(name in self.only for name in names)
        return is_picked and not any(name in self.skip for name in names)


class Finder:
    def __init__(self, state: State, choice: Choice) -> None:
        self._state, self._choice = state, choice
        self.finds: list[Find] = []
        self.partial_finds: list[Find] = []
        self.report = Report()
        self.unread: dict[tuple[Scope, str], set[str]] = defaultdict(set)  # Clients whose entry was skipped.
        self._seen: set[str] = set()
        self.limits = LimitReader(state, choice.scope)

    def read_every_client(self) -> None:
        """A file that cannot be read is reported, and stops nothing."""
        only = self._choice.scope
        at_home, tables = self._state.paths.root_is_home and only is None, set()
        for client in all_clients():
            for location in self._locations(client, Scope.user if at_home else only):
                if (table := (location.target.real_path, location.table)) not in tables:
                    tables.add(table)
                    try:
                        self._read_location(location, takes_over=True)
                    except McpctlError as error:
                        self.report.errors.append(error.but(client=client.id, scope=location.scope))

    def read_client(self, client: Client) -> None:
        only = self._choice.scope
        own, root = self._locations(client, only), self._state.paths.root
        lender = lender_of(client) if only in (None, Scope.project) else None
        borrowed = [
            project_location(self._state, client, Scope.project, root / name)
            for name in (lender.project_files if lender else ())
        ]
        if not any(location.target.path.exists() for location in own + borrowed):
            paths = " or ".join(dict.fromkeys(str(location.target.path) for location in own))
            raise NotFound(
                f"{client.title} has no file at {paths}"
                if paths
                else f"{client.title} has no {only} file here"
            )
        for location in own + borrowed:
            self._read_location(location, takes_over=location in own)

    def read_snippet(
        self, text: str, label: str, client: Client | None, name: str | None, origin: Origin
    ) -> None:
        """`client` names its format, and `name` its one server."""
        data: Table = {}
        if is_shell_text(text):
            client, (servers, scope) = ANY_CLIENT, read_lines(text, label)
            origin = replace(origin, scope=scope) if scope and origin.follows_the_text else origin
        else:
            data, syntax = parse_snippet(text, label, client)
            given = name or data.get("name")
            if has_address(data) and isinstance(given, str) and not _is_named(data):
                data = {given: data}
            detected, table = detect(data, label, syntax)
            client, servers = client or detected, table_at(data, table)
        servers = {key: entry for key, entry in servers.items() if "..." not in (key, entry)}
        if name:
            chosen = [key for key in servers if self._choice.takes(key)]
            if len(chosen) != 1:
                raise BadUsage(
                    f"one name was given, and {label} has {len(chosen)} servers",
                    "Pick one: mcpctl import FILE --only ITS_NAME --name NAME",
                )
            self._seen.update(servers)
            servers, self._choice = {name: servers[chosen[0]]}, Choice(None, [])
        self._read_table(client, servers, data, origin, {})
        if self.report.changes and not self.finds:
            self.report.errors.append(Invalid(f"nothing of {label} could be imported"))

    def check_choice(self) -> None:
        for name in self._choice.only or []:
            if name not in self._seen:
                raise NotFound(f"there is no server named '{name}' to import", did_you_mean(name, self._seen))
        for name in [name for name in self._choice.skip if name not in self._seen]:
            self.report.warnings.append(
                f"there is no '{name}' to skip. {did_you_mean(name, self._seen) or ''}".strip()
            )

    def _locations(self, client: Client, only: Scope | None) -> list[Location]:
        return [each for each in locations_of(self._state, client).values() if only in (None, each.scope)]

    def _read_location(self, location: Location, *, takes_over: bool) -> None:
        if location.target.real_path in self._state.paths.real_files:
            return
        draft = self._state.disk.snapshot(location.target).draft()
        table = location.table_in(draft.data)
        is_users_own, is_teams = location.target.root is None, location.scope is Scope.project
        is_ignored = bool(is_teams and draft.data) and excludes.is_ignored_by_the_user(location.target.path)
        origin = Origin(
            location.scope, is_users_own, location.client, location if takes_over else None, is_ignored
        )
        servers = {
            name: entry
            for name, entry in location.servers_among(draft.table(table)).items()
            if name not in SERVING_ENTRIES
            and self._takes(name)
            and not self._is_settled(location, draft, (*table, name), origin)
        }
        records = draft.ledger.records
        edited = {name: records[*table, name] for name in servers if (*table, name) in records}
        self._read_table(location.client, servers, draft.data, origin, edited)
        if table == location.client.table:
            self._read_other_tables(location, draft.data, replace(origin, location=None))

    def _read_other_tables(self, location: Location, data: Table, origin: Origin) -> None:
        """Such as VS Code's `servers` in Copilot's file. The client does not read them, so they stay."""
        own = table_at(data, location.table)
        for table in known_tables():
            found = table_at(data, table).items()
            if astray := {name: entry for name, entry in found if name not in own and has_address(entry)}:
                self._read_table(reader_of(data, table, "", location.client.syntax), astray, data, origin, {})

    def _takes(self, their_name: str) -> bool:
        names = their_name, convert.usable_name(their_name)
        self._seen.update(names)
        return self._choice.takes(*names)

    def _is_settled(self, location: Location, draft: Draft, path: KeyPath, origin: Origin) -> bool:
        """What sync wrote is declared already, perhaps with more than the client could take."""
        their_name, record = path[-1], ownership.record_at(draft, path)
        is_edited, in_project = ownership.was_edited(draft, path), location.scope is Scope.project
        is_personal = bool(record and in_project and record.source == OVERLAY_NAMES[Scope.local])
        scope = Scope.local if is_personal else location.scope
        entry = declared_as(self._state, their_name, scope) if record and not is_edited else None
        if record and entry:
            theirs = draft.get(path)
            added, keys = added_since(location, entry, theirs, record)
            added, remarks = mended(entry.name, added, is_imported=True)
            origin = replace(origin, scope=scope if added else entry.scope)
            find = Find(origin, entry.name, their_name, overlay(entry.config, added), remarks, theirs)
            record = replace(record, keys=keys) if added else None
            self._keep(location.client, replace(find, record=record, was_synced=True, added=added), {})
        elif is_personal and is_edited:
            detail = "it is personal, and would go to the team. Make that edit in the local file"
            self._leave(their_name, scope, "skipped", Problem("personal", detail))
        elif is_personal:
            self._leave(their_name, scope, "unchanged")
        elif not record and draft.ledger.incomplete and in_project and not self._is_teams(their_name):
            detail = "it may be personal, since its file is hidden from git and its ledger was lost"
            hint = "To import it all the same, name that file."
            self._leave(their_name, scope, "skipped", Problem("personal", detail, hint))
        else:
            return False
        return True

    def _is_teams(self, name: str) -> bool:
        return self._state.scopes_with(name) == [Scope.project]

    def _leave(self, name: str, scope: Scope, action: Action, problem: Problem | None = None) -> None:
        """Reports a server that is not imported."""
        self.report.changes.append(Change(name, scope, self._state.paths.file(scope), action, problem))

    def _read_table(
        self, client: Client, servers: Table, data: Table, origin: Origin, edited: Mapping[str, Record]
    ) -> None:
        uses = Counter(map(convert.usable_name, servers))
        for their_name in filter(self._takes, servers):
            name = convert.usable_name(their_name)
            try:
                find = read_find(client, origin, their_name, servers[their_name], data)
            except Invalid as error:
                self._leave(their_name, origin.scope, "skipped", error.problem)
                self.unread[origin.scope, name].add(client.id)
                continue
            ours = self._state.find(name, origin.scope) or self._state.find(name)
            config, pin = without_our_pin(find.config, ours)
            find = replace(find, config=config, pin=pin)
            if name != their_name and uses[name] > 1:
                detail = f"would be renamed to '{name}', which is taken"
                hint = "Rename it in its own file first."
                self._leave(their_name, origin.scope, "refused", Problem("collision", detail, hint))
            elif record := edited.get(their_name):
                self._keep(
                    client, replace(find, config=self._as_edited(client, find, record), was_synced=True), data
                )
            else:
                self._keep(client, find, data)

    def _keep(self, reader: Client, find: Find, data: Table) -> None:
        find = replace(find, limits=self.limits.limits_of(find, reader, data))
        (self.partial_finds if find.is_partial else self.finds).append(find)

    def _as_edited(self, client: Client, find: Find, record: Record) -> Table:
        got_paths = client.environment != "terminal" and find.origin.scope is Scope.user
        ours = declared_as(self._state, find.their_name, Scope.user) if got_paths else None
        return without_our_paths(find.config, ours, find.entry, record) if ours else find.config


def _is_named(data: Table) -> bool:
    """In a map of servers, one may be called `url` or `command`."""
    return any(
        has_address(value) for key, value in data.items() if key not in ("transport", "env", "headers")
    )
