"""Codex. It expands nothing, but passes variables on by name."""

import re

from mcpctl.clients.adapter import Client, Incoming, Outgoing, folder_in, home
from mcpctl.config.aliases import main_spelling
from mcpctl.config.model import Server
from mcpctl.config.references import FIELDS
from mcpctl.formats.toml import TOML
from mcpctl.formats.values import Table

_OURS_ALONE = {"type", "description", "tool_name_prefix", "clients", "launcher"}
_SHARED_KEYS = [key for key in Server.model_fields if key not in _OURS_ALONE]


def _only_variable(text: str, prefix: str = "") -> str | None:
    match = re.fullmatch(prefix + r"\$(?:\{(\w+)\}|<(\w+)>)", text)
    name = match and (match[1] or match[2])
    return None if name == "workspaceFolder" else name


def write(server: Outgoing) -> Table:
    server.refuse_sse()
    left = server.left
    env, headers = dict(left.get("env", {})), dict(left.get("http_headers", {}))
    for name, text in list(env.items()):
        if _only_variable(text) == name:
            left["env_vars"] = [*left.get("env_vars", []), name]
            del env[name]
    for header, text in list(headers.items()):
        if header.lower() == "authorization" and (token := _only_variable(text, "Bearer ")):
            left["bearer_token_env_var"] = token
            del headers[header]
        elif variable := _only_variable(text):
            left["env_http_headers"] = left.get("env_http_headers", {}) | {header: variable}
            del headers[header]
    left |= {"env": env, "http_headers": headers}
    return {key: server.cwd() if key == "cwd" else server.take(key) for key in _SHARED_KEYS}


def read(entry: Incoming) -> Table:
    if "startup_timeout_ms" in entry.left:
        entry.left.setdefault("startup_timeout_sec", entry.seconds("startup_timeout_ms"))
    return main_spelling({key: entry.text(key) if key in FIELDS else entry.take(key) for key in _SHARED_KEYS})


CLIENT = Client(
    "codex",
    "Codex",
    lambda: [(folder_in("CODEX_HOME") or home() / ".codex") / "config.toml"],
    write,
    read,
    table=("mcp_servers",),
    syntax=TOML,
    project_files=(".codex/config.toml",),
    inherits="few",
    passes_by_name=True,
    can_disable=True,
    merges_scopes=True,
    was_run=True,
)
