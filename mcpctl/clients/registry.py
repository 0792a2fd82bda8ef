"""Finds the adapters, and what is true of them all together."""

from functools import cache
from importlib import import_module

from mcpctl.clients.adapter import Client
from mcpctl.config.client_ids import CLIENT_IDS, no_such_client
from mcpctl.config.keys import Role
from mcpctl.config.model import keys_where


def client_named(client_id: str) -> Client:
    if client_id not in CLIENT_IDS:
        raise no_such_client(client_id)
    client: Client = import_module(f"mcpctl.clients.adapters.{client_id.replace('-', '_')}").CLIENT
    return client


def all_clients() -> list[Client]:
    return sorted(map(client_named, CLIENT_IDS), key=lambda client: client.rank)


def lender_of(client: Client) -> Client | None:
    return client_named(client.borrows.lender) if client.borrows else None


@cache
def address_keys() -> frozenset[str]:
    """In the words of every client, since people paste one client's entry into another's file."""
    return frozenset(keys_where(is_address=True)).union(*(client.address_keys for client in all_clients()))


def has_address(entry: object) -> bool:
    """Whether it is one server's entry, and no patch or map of servers."""
    return isinstance(entry, dict) and not address_keys().isdisjoint(entry)


@cache
def connection_keys() -> frozenset[str]:
    ours = keys_where(role=Role.CONNECTION, with_aliases=True)
    return address_keys().union(ours, *(client.connection_keys for client in all_clients()))
