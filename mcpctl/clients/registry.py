"""Finds a client's adapter by its id."""

from importlib import import_module

from mcpctl.clients.adapter import Client
from mcpctl.config.model import CLIENT_IDS
from mcpctl.errors import BadUsage, did_you_mean


def client_named(client_id: str) -> Client:
    if client_id not in CLIENT_IDS:
        hint = f"{did_you_mean(client_id, CLIENT_IDS) or ''} The clients are: {', '.join(CLIENT_IDS)}"
        raise BadUsage(f"no client named '{client_id}'", hint.strip())
    client: Client = import_module(f"mcpctl.clients.adapters.{client_id.replace('-', '_')}").CLIENT
    return client


def all_clients() -> list[Client]:
    return list(map(client_named, CLIENT_IDS))
