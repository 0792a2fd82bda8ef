"""Which clients the user has synced. That first sync is the consent for edits to reach them."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mcpctl.clients.locations import Location, locations_of
from mcpctl.clients.registry import all_clients
from mcpctl.config.paths import Paths
from mcpctl.config.scopes import Scope
from mcpctl.errors import McpctlError
from mcpctl.formats.values import Table
from mcpctl.state.state import State
from mcpctl.store.state_file import StateFile
from mcpctl.store.transaction import StateUpdate

VERSION = 1


def consent_file(paths: Paths) -> StateFile:
    return StateFile(
        paths.state_folder / "synced.json", VERSION, _is_sound, "run mcpctl sync again", _clients
    )


def _clients(stored: Table) -> Table:
    return dict(stored.get("clients", {}))


def _is_sound(stored: Table) -> bool:
    lists = [*stored["clients"].values(), *stored["earlier"].values()]
    are_paths = all(isinstance(root, str) for root in stored.get("served", []))
    return are_paths and all(scope in (Scope.user, Scope.project) for scopes in lists for scope in scopes)


def synced_clients(state: State) -> dict[str, list[str]]:
    """With the scopes of their syncs. That of the user covers the projects too."""
    stored = state.disk.stored(consent_file(state.paths))
    known = (
        stored["earlier"] | _clients(stored) if stored else state.disk.remembered(_shown_by_ledgers, state)
    )
    return {client: scopes for client, scopes in known.items() if scopes}


def ejected_clients(state: State) -> set[str]:
    return {
        client
        for client, scopes in _clients(state.disk.stored(consent_file(state.paths))).items()
        if not scopes
    }


def _shown_by_ledgers(state: State) -> dict[str, list[str]]:
    """Releases before 0.3.0 kept no list."""
    found: dict[str, list[str]] = {}
    for client in all_clients():
        for location in locations_of(state, client).values():
            if _was_synced(state, location):
                found.setdefault(client.id, []).append(
                    Scope.project if location.scope.in_project else Scope.user
                )
    return found


def _was_synced(state: State, location: Location) -> bool:
    """An import leaves records too, but does not write the file."""
    with suppress(McpctlError):
        if state.disk.exists(location.target.ledger.path):
            known = state.disk.snapshot(location.target).ledger
            return known.has_records_in(location.table) and (bool(known.backups) or known.found != "content")
    return False


def consenting(state: State, clients: Iterable[str] = (), scope: Scope = Scope.user) -> list[StateUpdate]:
    """Call it before any write to a client, which a ledger could not tell from an earlier release's sync."""
    known = synced_clients(state)
    new = {client: [scope] for client in clients if not {scope, Scope.user} & {*known.get(client, ())}}
    return [setting_consent(state, new)] if new or not state.disk.stored(consent_file(state.paths)) else []


def setting_consent(state: State, clients: Table) -> StateUpdate:
    """None withdraws it. No scopes are for a client that was ejected."""
    known = synced_clients(state)

    def change(stored: Table) -> None:
        stored.setdefault("earlier", known)
        stored["clients"] = {
            client: scopes for client, scopes in (_clients(stored) | clients).items() if scopes is not None
        }

    return StateUpdate(consent_file(state.paths), change, is_incidental=True)


def served_projects(state: State) -> list[Path]:
    """Those that rely on an entry of a client's user file. A mere `disable` leaves no trace in trust."""
    return list(map(Path, state.disk.stored(consent_file(state.paths)).get("served", [])))


def noting_served(state: State) -> list[StateUpdate]:
    def add(stored: Table) -> None:
        stored["served"] = sorted({*stored.get("served", []), str(state.paths.root)})

    if state.paths.root in served_projects(state):
        return []
    return [setting_consent(state, {}), StateUpdate(consent_file(state.paths), add, is_incidental=True)]
