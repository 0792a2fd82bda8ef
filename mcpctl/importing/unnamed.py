"""Reads an entry that shows no sign of any one client, as most READMEs have it."""

from mcpctl.clients import variables
from mcpctl.clients.adapter import Client
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.clients.variables import Inexpressible
from mcpctl.formats.values import Table


def _read(entry: Incoming) -> Table:
    """`timeout` is left, since it is seconds for some clients and milliseconds for others."""
    entry.lift("transport")
    entry.lift("requestOptions")
    for key in entry.left.keys() & {"transport", "transportType"}:
        entry.left.setdefault("type", entry.take(key))
    enabled = entry.take("enabled")
    return entry.connection("url", "serverUrl", "httpUrl", cwd=True) | {
        **entry.oauth(
            "oauth",
            client_id="clientId",
            client_secret="clientSecret",
            callback_port="callbackPort",
            scopes="scopes",
        ),
        "enabled": False if entry.enabled_unless("disabled") is False else enabled,
        "disabled_tools": entry.take("disabledTools"),
        "enabled_tools": entry.take("enabled_tools"),
        "description": entry.take("description"),
    }


def _write(server: Outgoing) -> Table:
    raise Inexpressible("an entry for no client in particular")


ANY_CLIENT = Client("any", "any client", user_files=list, write=_write, read=_read, dialect=variables.ANY)
