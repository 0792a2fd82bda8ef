"""Mistral Vibe. It splits a command that is one string, and starts a server even if that is `disabled`."""

import shlex
from functools import partial
from pathlib import Path

from mcpctl.clients.adapter import Certainty, Client
from mcpctl.clients.folders import moved_or_at_home
from mcpctl.clients.limits import denied_at
from mcpctl.clients.settings import Settings, names_at, nearest_verdict, untrusted_folder
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.references import escape
from mcpctl.config.scopes import Scope
from mcpctl.formats.toml import TOML
from mcpctl.formats.toml.listed import ListedToml
from mcpctl.formats.values import KeyPath, Table
from mcpctl.problem import Problem

_SHARED_KEYS = ("disabled_tools", "startup_timeout_sec", "tool_timeout_sec")
_folder = partial(moved_or_at_home, "VIBE_HOME", ".vibe")


def write(server: Outgoing) -> Table:
    server.refuse_sse()
    if server.is_stdio:
        connection = {"transport": "stdio", **server.process(), "cwd": server.take("cwd")}
        connection["command"] = [connection["command"]]
    else:
        connection = {"transport": "streamable-http", **server.address()}
    return connection | {key: server.take(key) for key in _SHARED_KEYS}


def read(entry: Incoming) -> Table:
    entry.works = entry.word("transport") in ("stdio", "http", "streamable-http")
    if isinstance(line := entry.left.get("command"), str):
        try:
            entry.left["command"] = shlex.split(line)
        except ValueError:
            raise Inexpressible("a command with an open quote") from None
    words, args = entry.left.get("command"), entry.left.get("args", [])
    if words and isinstance(words, list) and isinstance(args, list):
        entry.left |= {"command": words[0], "args": words[1:] + args}
    shared = {key: entry.take(key) for key in _SHARED_KEYS}
    if isinstance(auth := entry.left.get("auth"), dict) and auth.get("type", "static") == "static":
        entry.lift("auth")
    connection = entry.connection(untyped="http", cwd=True)
    if "url" in connection and isinstance(headers := connection.get("http_headers") or {}, dict):
        connection["http_headers"] = _header_for_api_key(entry) | headers
    return connection | shared | {"enabled": entry.enabled_unless("disabled")}


def _header_for_api_key(entry: Incoming) -> Table:
    if not (variable := entry.take("api_key_env")):
        return {}
    pattern = escape(str(entry.take("api_key_format") or "Bearer {token}"))
    return {
        str(entry.take("api_key_header") or "Authorization"): pattern.replace("{token}", f"${{{variable}}}")
    }


def recognises(table: KeyPath, entry: Table) -> Certainty:
    is_its_own = table == CLIENT.table and "transport" in entry and isinstance(entry.get("command"), list)
    return Certainty.SURE if is_its_own else Certainty.NO_SIGN


def awaits(settings: Settings, root: Path, name: str, scope: Scope) -> Problem | None:
    file = settings.load(_folder() / "trusted_folders.toml", TOML)
    verdicts = {str(path): key for key in ("trusted", "untrusted") for path in names_at(file, key)}
    return None if nearest_verdict(root, verdicts) == "trusted" else untrusted_folder("vibe")


CLIENT = Client(
    "vibe",
    "Mistral Vibe",
    lambda: [_folder() / "config.toml"],
    write,
    read,
    rank=21,
    evidence="ci",
    programs=("vibe",),
    syntax=ListedToml("mcp_servers", "name"),
    table=("mcp_servers",),
    project_files=(".vibe/config.toml",),
    connection_keys=("auth", "api_key_env", "api_key_header", "api_key_format"),
    limits=denied_at(("disabled_tools",), "{}_"),
    inherits="few",
    recognises=recognises,
    awaits=awaits,
)
