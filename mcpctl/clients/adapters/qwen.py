"""Qwen Code. To it, `url` means SSE whatever the type says."""

from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from mcpctl.clients import variables
from mcpctl.clients.adapter import Borrowing, Client, ToolNames
from mcpctl.clients.adapters import gemini
from mcpctl.clients.folders import moved_or_at_home
from mcpctl.clients.limits import denied_at
from mcpctl.clients.settings import (
    Settings,
    Switch,
    listed_as_off,
    names_at,
    not_allowed,
    untrusted_folder,
    waiting,
)
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.config.scopes import Scope
from mcpctl.formats.values import Table, lookup
from mcpctl.problem import Problem

_EXCLUDED = ("mcp", "excluded")
_folder = partial(moved_or_at_home, "QWEN_HOME", ".qwen")


def write(server: Outgoing) -> Table:
    if server.is_stdio:
        connection = server.process() | {"cwd": server.take("cwd")}
    else:
        connection = server.address("url" if server.transport == "sse" else "httpUrl")
    return connection | {
        "timeout": server.milliseconds("tool_timeout_sec"),
        "discoveryTimeoutMs": server.milliseconds("startup_timeout_sec"),
        "includeTools": server.allowed_tools(),
        "excludeTools": server.take("disabled_tools"),
        "description": server.take("description"),
    }


def read(entry: Incoming) -> Table:
    is_http = "httpUrl" in entry.left
    entry.works = is_http or entry.left.get("type") != "http"
    return entry.connection("httpUrl", "url", untyped="http" if is_http else "sse", cwd=True) | {
        "tool_timeout_sec": entry.seconds("timeout"),
        "startup_timeout_sec": entry.seconds("discoveryTimeoutMs"),
        "enabled_tools": entry.take("includeTools"),
        "disabled_tools": entry.take("excludeTools"),
        "description": entry.take("description"),
    }


def _matches(name: str, pattern: object) -> bool:
    return isinstance(pattern, str) and fnmatchcase(name, pattern)


def switches(settings: Settings, name: str, scope: Scope) -> Iterator[Switch]:
    yield from not_allowed(settings.files, ("mcp", "allowed"), name, _matches)
    yield from listed_as_off(settings.files, _EXCLUDED, name)
    for file in settings.files:
        if any(pattern != name and _matches(name, pattern) for pattern in names_at(file, *_EXCLUDED)):
            yield Switch(
                "a pattern of mcp.excluded in {} fits it", file, _EXCLUDED, None, needs_a_person=True
            )


def awaits(settings: Settings, root: Path, name: str, scope: Scope) -> Problem | None:
    asks = lookup(settings.files[0].data, ("security", "folderTrust", "enabled")) is True
    if asks and not gemini.trusts(settings.load(_folder() / "trustedFolders.json"), root):
        return untrusted_folder("qwen")
    if lookup(settings.load(_folder() / "mcpApprovals.json").data, (str(root), name, "status")) != "approved":
        approve = ["qwen", "mcp", "approve", *["--"] * name.startswith("-"), name]
        return waiting("it has not approved this project's server", *approve)
    return None


CLIENT = Client(
    "qwen",
    "Qwen Code",
    lambda: [_folder() / "settings.json"],
    write,
    read,
    rank=17,
    evidence="ci",
    programs=("qwen",),
    project_files=(".qwen/settings.json",),
    borrows=Borrowing("claude-code"),
    project_off_list=_EXCLUDED,
    address_keys=("httpUrl",),
    dialect=replace(variables.SHELL_LIKE, has_defaults=False),
    inherits="all",
    tool_names=ToolNames("mcp__{server}__{tool}", 63),
    limits=denied_at(("permissions", "deny"), "mcp__{}__"),
    switches=switches,
    awaits=awaits,
)
