"""Goose. Its servers stand among its built-in extensions. A name in `env_keys` may be in its own store."""

import re
from dataclasses import replace
from pathlib import Path

from mcpctl.clients import variables
from mcpctl.clients.adapter import Client, ToolNames
from mcpctl.clients.folders import app_config, folder_in, platform, xdg_config
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.session_variables import changes_what_runs
from mcpctl.formats.values import Table
from mcpctl.formats.yaml import YAML

# It drops these from `envs`, beside those that change what runs.
_DROPPED = re.compile(
    r"(?i)(LD|GEM)_\w+|CLASSPATH|GO111MODULE|GOROOT|TE?MP|PATHEXT|SYSTEMROOT|WINDIR|COMSPEC|SESSIONNAME|"
    r"APPINIT_DLLS|LOCALAPPDATA|USERPROFILE|HOME(DRIVE|PATH)"
)


def user_files() -> list[Path]:
    if root := folder_in("GOOSE_PATH_ROOT"):
        return [root / "config" / "config.yaml"]
    folder = app_config() / "Block" / "goose" / "config" if platform() == "win32" else xdg_config() / "goose"
    return [folder / "config.yaml"]


def write(server: Outgoing) -> Table:
    server.refuse_sse()
    if server.is_stdio:
        if dropped := [
            n for n in server.left.get("env", {}) if changes_what_runs(n) or _DROPPED.fullmatch(n)
        ]:
            raise Inexpressible(f"{dropped[0]}, which it would drop")
        process = {
            "cmd": server.take("command"),
            "args": server.take("args") or [],
            "envs": server.take("env"),
        }
        connection = {"type": "stdio", **process, "cwd": server.take("cwd")}
    else:
        connection = {"type": "streamable_http", **server.address("uri")}
    return {
        "enabled": not server.disabled(),
        **connection,
        "description": server.take("description") or "",  # Some builds skip an entry without one.
        "available_tools": server.allowed_tools(),
        "timeout": server.whole_seconds("tool_timeout_sec"),
    }


def read(entry: Incoming) -> Table:
    entry.works = entry.left.get("type") != "sse"
    entry.take("name")
    entry.rename("cmd", "command")
    entry.rename("envs", "env")
    connection = entry.connection("uri", untyped="http", cwd=True)
    names, is_stdio = entry.left.get("env_keys"), "command" in connection
    if is_stdio or (isinstance(names, list) and all(f"${{{name}" in str(connection) for name in names)):
        entry.take("env_keys")  # A remote server has them as references.
    return connection | {
        "env_vars": names or None if is_stdio else None,
        "enabled": entry.take("enabled"),
        "description": entry.take("description") or None,
        "enabled_tools": entry.take("available_tools") or None,
        "tool_timeout_sec": entry.take("timeout"),
    }


CLIENT = Client(
    "goose",
    "Goose",
    user_files,
    write,
    read,
    rank=16,
    syntax=YAML,
    table=("extensions",),
    address_keys=("cmd", "uri"),
    connection_keys=("envs", "env_keys"),
    aliases={"env": "envs"},
    name_key="name",
    fetches_names_in="env_keys",
    is_server=lambda entry: entry.get("type") not in ("builtin", "platform", "frontend"),
    dialect=replace(variables.SHELL_LIKE, variable=None, fields=frozenset({"url", "http_headers", "cwd"})),
    can_disable=True,
    inherits="few",
    environment="login shell",
    tool_names=ToolNames("{server}__{tool}"),
)
