"""Finds the servers in a snippet's data, and whose format they are in."""

from mcpctl.clients.adapter import USUAL_TABLE, Certainty, Client
from mcpctl.clients.locations import is_server_map
from mcpctl.clients.registry import all_clients, has_address
from mcpctl.errors import Invalid
from mcpctl.formats.syntax import Syntax
from mcpctl.formats.values import KeyPath, Table, lookup, table_at
from mcpctl.importing.unnamed import ANY_CLIENT


def detect(data: Table, label: str, syntax: Syntax) -> tuple[Client, KeyPath]:
    for table in known_tables():
        if _holds_servers(data, table):
            return reader_of(data, table, label, syntax), table
    if is_server_map(data) or not data:
        return _by_signs(data, (), all_clients()) or ANY_CLIENT, ()
    if has_address(data):
        raise Invalid(f"{label} holds one server without a name", "Give it one with --name NAME.")
    raise Invalid(
        f"{label} declares no servers", 'Expected, for example: {"mcpServers": {"NAME": {"command": ...}}}'
    )


def known_tables() -> list[KeyPath]:
    """Those of all clients. Deeper ones come first, and one that holds another last."""
    clients = sorted(all_clients(), key=lambda client: -len(client.table))
    tables = dict.fromkeys(each for client in clients for each in (client.table, *client.other_tables))
    outer = {table[:-1] for table in tables}
    return sorted(tables, key=lambda table: table in outer)


def reader_of(data: Table, table: KeyPath, label: str, syntax: Syntax) -> Client:
    """The syntax decides only between clients whose tables have the same name."""
    owners = [client for client in all_clients() if table in (client.table, *client.other_tables)]
    if table == USUAL_TABLE:
        return _by_path(label, owners) or _by_signs(data, table, all_clients()) or ANY_CLIENT
    likeliest = min(owners, key=lambda client: (client.syntax.name != syntax.name, client.table != table))
    return _by_signs(data, table, owners) or likeliest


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
