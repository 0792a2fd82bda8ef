"""Pi. It runs a value that starts with `!` as a command, and takes `$$` for one `$`."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from mcpctl.clients import variables
from mcpctl.clients.adapter import Client
from mcpctl.clients.folders import moved_or_at_home
from mcpctl.clients.settings import Settings, has_more_than_json, nearest_verdict, untrusted_folder
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.scopes import Scope
from mcpctl.formats.values import Table
from mcpctl.problem import Problem

_folder = partial(moved_or_at_home, "PI_CODING_AGENT_DIR", ".pi/agent")


def write(server: Outgoing) -> Table:
    server.refuse_sse()
    connection = server.process() | {"cwd": server.take("cwd")} if server.is_stdio else server.address()
    withheld = server.take("disabled_tools") or []
    if any("*" in tool for tool in withheld):
        raise Inexpressible("a tool's name that it would take for a pattern")
    return connection | {
        "enabled": server.take("enabled"),
        "toolExposure": dict.fromkeys(withheld, "hidden"),
        "timeout": server.whole_seconds("tool_timeout_sec"),
        "description": server.take("description"),
    }


def read(entry: Incoming) -> Table:
    entry.works = entry.left.get("type") != "sse"
    exposure = entry.left.get("toolExposure")
    only_hides = isinstance(exposure, dict) and all(
        how == "hidden" and "*" not in tool for tool, how in exposure.items()
    )
    return entry.connection(untyped="http", cwd=True) | {
        "enabled": entry.take("enabled"),
        "disabled_tools": list(entry.take("toolExposure")) if only_hides else None,
        "tool_timeout_sec": entry.take("timeout"),
        "description": entry.take("description"),
    }


def awaits(settings: Settings, root: Path, name: str, scope: Scope) -> Problem | None:
    verdict = nearest_verdict(root, settings.load(_folder() / "trust.json").data)
    by_default = settings.load(_folder() / "settings.json").data.get("defaultProjectTrust") == "always"
    return None if verdict or (verdict is None and by_default) else untrusted_folder("pi")


CLIENT = Client(
    "pi",
    "Pi",
    lambda: [_folder() / "mcp.json"],
    write,
    read,
    rank=14,
    evidence="ci",
    project_files=(".pi/mcp.json",),
    dialect=replace(
        variables.SHELL_LIKE,
        has_defaults=False,
        unset="failure",
        fields=frozenset({"env", "http_headers"}),
        alters=r"\$|^!",
        reads=rf"(?P<unknown>^!|\$[$!])|{variables.SHELL_LIKE.reads}",
        expands_tilde=True,
    ),
    can_disable=True,
    inherits="all",
    rejects=has_more_than_json,
    awaits=awaits,
)
