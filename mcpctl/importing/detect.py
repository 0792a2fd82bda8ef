"""Finds the servers in a snippet's data, and whose format they are in."""

from collections import defaultdict

from mcpctl.clients.adapter import USUAL_TABLE, Certainty, Client
from mcpctl.clients.locations import is_server_map
from mcpctl.clients.registry import all_clients, has_address
from mcpctl.errors import Invalid
from mcpctl.formats.jsonc import JSON
from mcpctl.formats.syntax import Syntax
from mcpctl.formats.values import KeyPath, Table, lookup, table_at
from mcpctl.importing.unnamed import ANY_CLIENT


def detect(data: Table, label: str, syntax: Syntax) -> tuple[Client, KeyPath]:
    for table, owners in _known_tables(syntax).items():
        if not _holds_servers(data, table):
            continue
        if table == USUAL_TABLE:
            return _by_path(label, owners) or _by_signs(data, table, all_clients()) or ANY_CLIENT, table
        return _by_signs(data, table, owners) or owners[0], table
    if is_server_map(data) or not data:
        return _by_signs(data, (), all_clients()) or ANY_CLIENT, ()
    if has_address(data):
        raise Invalid(f"{label} holds one server without a name", "Give it one with --name NAME.")
    raise Invalid(
        f"{label} declares no servers", 'Expected, for example: {"mcpServers": {"NAME": {"command": ...}}}'
    )


def _known_tables(syntax: Syntax) -> dict[KeyPath, list[Client]]:
    """With the clients that have each. Deeper ones are tried first, and one that holds another last."""
    owners: dict[KeyPath, list[Client]] = defaultdict(list)
    for client in sorted(all_clients(), key=lambda client: -len(client.table)):
        for table in (client.table, *client.other_tables) if client.syntax.name == syntax.name else ():
            owners[table].append(client)
    for client in all_clients() if syntax is JSON else ():  # `export --json` prints any client's table.
        owners.setdefault(client.table, [client])
    outer = {table[:-1] for table in owners}
    return {table: owners[table] for table in sorted(owners, key=lambda table: table in outer)}


def _holds_servers(data: Table, table: KeyPath) -> bool:
    """In a bare map of servers, one may be called like a client's table."""
    found = lookup(data, table)
    if not isinstance(found, dict):
        return False
    return table == USUAL_TABLE or is_server_map(found) or not has_address(found)


def _by_path(label: str, clients: list[Client]) -> Client | None:
    path = "/" + label.replace("\\", "/")
    for client in clients:
        if path.endswith(tuple(f"/{name}" for name in client.project_files if "/" in name)):
            return client
    return None


def _by_signs(data: Table, table: KeyPath, clients: list[Client]) -> Client | None:
    entries = [entry for entry in table_at(data, table).values() if isinstance(entry, dict)]

    def certainty(client: Client) -> Certainty:
        return max((client.recognises(table, entry) for entry in entries), default=Certainty.NO_SIGN)

    return max(filter(certainty, clients), key=certainty, default=None)
