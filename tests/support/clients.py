"""Finds and reads the clients' files."""

from mcpctl.clients.registry import client_named
from mcpctl.config.client_ids import CLIENT_IDS
from mcpctl.formats import documents
from mcpctl.formats.values import table_at

EVERY_CLIENT = f"--client={','.join(CLIENT_IDS)}"


def user_file(client_id):
    return client_named(client_id).user_files()[0]


def entries(client_id, path=None):
    client = client_named(client_id)
    return table_at(documents.load(path or user_file(client_id), client.syntax).data, client.table)


def actions(result):
    return {(change["client"], change["name"]): change["action"] for change in result.json["changes"]}
