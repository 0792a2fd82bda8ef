"""Cursor."""

from dataclasses import replace

from mcpctl.clients import variables
from mcpctl.clients.adapter import Client, ToolNames
from mcpctl.clients.folders import home
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.references import EXPANDING_KEYS
from mcpctl.formats.values import Table

_OAUTH = {"client_id": "CLIENT_ID", "client_secret": "CLIENT_SECRET", "scopes": "scopes"}


def write(server: Outgoing) -> Table:
    if server.is_stdio:
        return {"type": "stdio", **server.process(), "envFile": server.env_file()}
    auth = server.oauth(**_OAUTH)
    if auth and "CLIENT_ID" not in auth:
        raise Inexpressible("scopes without a client id")
    return server.address() | {"auth": auth}


def read(entry: Incoming) -> Table:
    connection = entry.connection(env_file=True)
    # `disabled` is in no documentation, so it is read for what its author meant, and never written.
    return connection | entry.oauth("auth", **_OAUTH) | {"enabled": entry.enabled_unless("disabled")}


CLIENT = Client(
    "cursor",
    "Cursor",
    lambda: [home() / ".cursor" / "mcp.json"],
    write,
    read,
    rank=6,
    environment="login shell",
    tool_names=ToolNames("{server}{tool}", 60),
    programs=("cursor", "cursor-agent"),
    connection_keys=("auth", "envFile"),
    dialect=replace(variables.EDITOR, fields=EXPANDING_KEYS - {"cwd"}),
    project_files=(".cursor/mcp.json",),
    keeps_found_file=True,
)
