"""Where in a client's files the servers of each scope go."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mcpctl.clients.adapter import Client
from mcpctl.clients.registry import all_clients, has_address
from mcpctl.clients.settings import Settings
from mcpctl.config.paths import absolute
from mcpctl.config.scopes import OVERLAY_NAMES, Scope
from mcpctl.errors import McpctlError
from mcpctl.formats.values import KeyPath, Table
from mcpctl.state.state import State
from mcpctl.store.draft import Holder
from mcpctl.store.target import Target, real
from mcpctl.system import wsl
from mcpctl.system.files import may_exist
from mcpctl.system.programs import find_program

CLASH_SUFFIX = "-user"  # Added to the name of a user's entry that a client would merge with a project's.
LOCAL_ENTRY = "mcpctl-local"  # In a user file, it serves the local servers that a project file cannot take.
GATEWAY_ENTRY = "mcpctl-all"  # In its place, with the `gateway` setting, it serves all that it can.
SERVING_ENTRIES = (LOCAL_ENTRY, GATEWAY_ENTRY)


@dataclass(frozen=True)
class Location:
    """One table of servers, in one of a client's files."""

    client: Client
    scope: Scope
    target: Target
    table: KeyPath
    source: str  # Recorded with each entry. Only entries of the same source are ever pruned.
    off_list: KeyPath | None = None  # Where the client lists the names that are switched off here.
    main_source: str | None = None  # In a worktree, that of the main checkout, which shares this table.

    @property
    def holder(self) -> Holder:
        return Holder(self.scope, self.client.id)

    @property
    def personal_source(self) -> str:
        """A project file holds personal entries too, which must stay known as such."""
        return OVERLAY_NAMES[Scope.local] if self.scope is Scope.project else self.source

    def scope_of(self, source: str | None) -> Scope | None:
        """None for a source that is not in use now."""
        if source == self.source:
            return self.scope
        return Scope.local if source and source in (self.personal_source, self.main_source) else None

    def table_in(self, data: Table) -> KeyPath:
        is_bare = self.client.may_omit_table and self.table[0] not in data and is_server_map(data)
        return () if is_bare else self.table

    def servers_among(self, table: Table) -> Table:
        is_server = self.client.is_server
        return {name: each for name, each in table.items() if not isinstance(each, dict) or is_server(each)}


def our_name(their_name: str) -> str:
    while their_name.endswith(CLASH_SUFFIX):
        their_name = their_name.removesuffix(CLASH_SUFFIX)
    return their_name


def is_server_map(data: Table) -> bool:
    return any(map(has_address, data.values()))


def first_existing(paths: list[Path]) -> Path:
    return next((path for path in paths if os.path.lexists(path)), paths[0])


def user_file(state: State, client: Client) -> Path:
    if chosen := state.user_settings.client_paths.get(client.id):
        return absolute(os.path.expandvars(chosen), state.paths.user_file.parent)
    return first_existing(client.user_files())


def is_a_clients_file(state: State, file: Path) -> bool:
    """Codex's may serve as the user file. A client knows no stored secret, so none may be put there."""
    with suppress(McpctlError):
        return any(real(user_file(state, client)) == real(file) for client in all_clients())
    return False


def is_across_wsl(state: State, client: Client) -> bool:
    """Whether it is a Windows program, while mcpctl runs on the Linux side."""
    is_named = client.id in state.user_settings.client_paths
    return is_named and wsl.is_on_windows_side(user_file(state, client))


def settings_of(state: State, client: Client) -> Settings:
    """With each of its files that has servers, as they are now."""
    settings = Settings(state.disk, state.paths.root)
    for at in locations_of(state, client).values():
        if at.scope is Scope.user or at.target.root:
            settings.files.append(settings.load(at.target.path, client.syntax)._replace(scope=at.scope))
    return settings


def is_installed(state: State, client: Client) -> bool:
    path = user_file(state, client)
    folder = client.home_folder() if client.home_folder else path.parent
    has_file = os.path.lexists(path) or may_exist(path)
    return has_file or _is_its_folder(client, folder) or any(map(_is_on_path, client.programs))


def _is_its_folder(client: Client, folder: Path) -> bool:
    try:
        names = set(os.listdir(folder))
    except OSError:
        return False
    return not names or not names.issubset(client.guests)


def _is_on_path(program: str) -> bool:
    """No client lives in an sbin folder, where ZFS has a `zed`."""
    folders = [each for each in os.get_exec_path() if not each.endswith("sbin")]
    return find_program(program, folders) is not None


def project_location(state: State, client: Client, scope: Scope, path: Path) -> Location:
    paths = state.paths
    target = Target(
        path, client.syntax, paths.state_folder, paths.root, scope is Scope.local, client.entry_depth
    )
    return Location(client, scope, target, client.table, OVERLAY_NAMES[scope], client.project_off_list)


def locations_of(state: State, client: Client) -> dict[Scope, Location]:
    paths = state.paths
    user = Target(
        user_file(state, client),
        client.syntax,
        paths.state_folder,
        entry_depth=client.entry_depth,
        foreign_lock=client.lock,
    )
    locations = [Location(client, Scope.user, user, client.table, str(paths.user_file))]
    if client.project_files:
        files = [paths.root / name for name in client.project_files]
        path = first_existing(list(filter(state.disk.sees, files)) or files[:1])
        locations.append(project_location(state, client, Scope.project, path))
    if client.local_file:
        locations.append(project_location(state, client, Scope.local, paths.root / client.local_file))
    if client.local_section:
        section, source = client.local_section(paths.root), str(paths.file(Scope.local))
        off_list = (*section, client.switched_off_list) if client.switched_off_list else None
        main = str(state.paths.main_local_file) if state.paths.main_local_file else None
        locations.append(
            Location(client, Scope.local, user, (*section, *client.table), source, off_list, main)
        )
    # In the home folder, a project's file is a user file, or reaches every project below.
    return {
        location.scope: location
        for location in locations
        if location.target is user or (location.target.real_path != user.real_path and not paths.root_is_home)
    }
