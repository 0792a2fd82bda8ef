"""Finds and reads the clients' files."""

from mcpctl.clients.registry import client_named
from mcpctl.config.client_ids import CLIENT_IDS
from mcpctl.formats import documents
from mcpctl.formats.values import table_at
from support.machine import write

EVERY_CLIENT = f"--client={','.join(CLIENT_IDS)}"


def user_file(client_id):
    return client_named(client_id).user_files()[0]


def set_up(client_id):
    """Gives a client the file that only it may make. Returns what was written."""
    files = {user_file("prx"): b"default_temperature = 0.7\n"} if client_id == "prx" else {}
    for path, content in files.items():
        write(path, content).chmod(0o600)
    return files


def entries(client_id, path=None):
    client = client_named(client_id)
    return table_at(documents.load(path or user_file(client_id), client.syntax).data, client.table)


def actions(result):
    return {(change["client"], change["name"]): change["action"] for change in result.json["changes"]}
