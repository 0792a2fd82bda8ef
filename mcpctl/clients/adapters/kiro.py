"""Kiro. Its editor expands only approved variables, and the unit of its `timeout` differs between builds."""

import re
from functools import partial

from mcpctl.clients import variables
from mcpctl.clients.adapter import Client
from mcpctl.clients.folders import moved_or_at_home
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.clients.variables import Inexpressible
from mcpctl.formats.values import Table

_ACCEPTED_URL = re.compile(r"(?i)https://|http://(localhost|127\.0\.0\.1)([:/]|$)")
_folder = partial(moved_or_at_home, "KIRO_HOME", ".kiro")


def write(server: Outgoing) -> Table:
    connection = server.process() if server.is_stdio else server.address()
    if not server.is_stdio and not _ACCEPTED_URL.match(connection["url"]):
        raise Inexpressible("plain HTTP to another host")
    return connection | {"disabled": server.disabled(), "disabledTools": server.take("disabled_tools")}


def read(entry: Incoming) -> Table:
    return entry.connection() | {
        "enabled": entry.enabled_unless("disabled"),
        "disabled_tools": entry.take("disabledTools"),
    }


CLIENT = Client(
    "kiro",
    "Kiro",
    lambda: [_folder() / "settings" / "mcp.json"],
    write,
    read,
    rank=15,
    programs=("kiro", "kiro-cli"),
    home_folder=_folder,
    project_files=(".kiro/settings/mcp.json",),
    dialect=variables.ONLY_READ,
    can_disable=True,
    inherits="few",
    environment="login shell",
)
