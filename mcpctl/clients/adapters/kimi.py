"""Kimi Code. It expands nothing, and a comment in its file drops every server."""

import hashlib
import os
from functools import partial
from pathlib import Path

from mcpctl.clients.adapter import Borrowing, Client, ToolNames
from mcpctl.clients.folders import moved_or_at_home
from mcpctl.clients.settings import Settings, has_more_than_json, untrusted_folder
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.config.scopes import Scope
from mcpctl.formats.values import Table
from mcpctl.problem import Problem

_folder = partial(moved_or_at_home, "KIMI_CODE_HOME", ".kimi-code")


def write(server: Outgoing) -> Table:
    if server.is_stdio:
        connection = server.process() | {"cwd": server.take("cwd")}
    else:
        connection = {**server.address(), "transport": "sse" if server.transport == "sse" else None}
    return connection | {
        "enabled": server.take("enabled"),
        "enabledTools": server.allowed_tools(),
        "disabledTools": server.take("disabled_tools"),
        "startupTimeoutMs": server.milliseconds("startup_timeout_sec"),
        "toolTimeoutMs": server.milliseconds("tool_timeout_sec"),
    }


def read(entry: Incoming) -> Table:
    entry.type_from("transport")
    return entry.connection(untyped="http", cwd=True) | {
        "bearer_token_env_var": entry.take("bearerTokenEnvVar"),
        "enabled": entry.take("enabled"),
        "enabled_tools": entry.take("enabledTools"),
        "disabled_tools": entry.take("disabledTools"),
        "startup_timeout_sec": entry.seconds("startupTimeoutMs"),
        "tool_timeout_sec": entry.seconds("toolTimeoutMs"),
    }


def _trusts(root: Path) -> bool:
    mark = hashlib.sha256(os.fsencode(Path(os.path.normcase(root)).as_posix())).hexdigest()[:12]
    return any((_folder() / "workspace-trust").glob(f"wd_*_{mark}*"))


def awaits(settings: Settings, root: Path, name: str, scope: Scope) -> Problem | None:
    return None if settings.disk.remembered(_trusts, root) else untrusted_folder("kimi")


CLIENT = Client(
    "kimi",
    "Kimi Code",
    lambda: [_folder() / "mcp.json"],
    write,
    read,
    rank=19,
    evidence="ci",
    programs=("kimi",),
    project_files=(".kimi-code/mcp.json",),
    borrows=Borrowing("claude-code"),
    connection_keys=("bearerTokenEnvVar",),
    can_disable=True,
    inherits="all",
    needs_cmd=True,
    tool_names=ToolNames("mcp__{server}__{tool}"),
    rejects=has_more_than_json,
    awaits=awaits,
)
