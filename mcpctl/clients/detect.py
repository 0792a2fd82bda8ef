"""Finds the servers in a pasted snippet or a file, and whose format they are in."""

import re
from dataclasses import replace

from mcpctl.clients import variables
from mcpctl.clients.adapter import Client, Incoming
from mcpctl.clients.locations import is_server_map
from mcpctl.clients.registry import all_clients, client_named
from mcpctl.errors import Invalid
from mcpctl.formats import documents
from mcpctl.formats.jsonc import JSON
from mcpctl.formats.toml import TOML
from mcpctl.formats.values import KeyPath, Table, lookup, table_at

_FRAGMENT = re.compile(r'\s*"[^"\n]*"\s*:')
_JSON_START = re.compile(r"\s*(?:[{/]|\[\s*[{\]]|\Z)")
_GEMINI_KEYS = {"httpUrl", "includeTools", "excludeTools", "trust"}


def _read_any(entry: Incoming) -> Table:
    """`timeout` is left, since it is seconds for some clients and milliseconds for others."""
    entry.lift("transport")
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
        "description": entry.take("description"),
    }


def any_client() -> Client:
    return replace(
        client_named("claude-code"), id="any", read=_read_any, dialect=variables.ANY, outside_keys=()
    )


def parse_snippet(text: str, label: str) -> tuple[Table, bool]:
    """The data, and whether it was TOML. READMEs often show a part of an object."""
    if _FRAGMENT.match(text):
        return documents.parse(f"{{{text}\n}}", label, JSON), False
    if _JSON_START.match(text) or label.endswith((".json", ".jsonc")):
        return documents.parse(text, label, JSON), False
    documents.check_size(text.encode(errors="replace"), label, TOML)
    return documents.parse(text, label, TOML), True


def detect(data: Table, label: str, *, is_toml: bool) -> tuple[Client, KeyPath]:
    def has(*path: str) -> bool:
        return isinstance(lookup(data, path), dict)

    if is_toml or has("mcp_servers"):
        client = client_named("prx" if has("mcp", "servers") else "codex")
        if has(*client.table):
            return client, client.table
    elif has("mcpServers"):
        return _by_path(label) or _by_marks(data["mcpServers"]), ("mcpServers",)
    elif has("mcp", "servers") and is_server_map(data["mcp"]["servers"]):
        is_opencode = any(
            lookup(entry, ("type",)) in ("local", "remote") for entry in data["mcp"]["servers"].values()
        )
        return client_named("opencode" if is_opencode else "vscode"), ("mcp", "servers")
    for client in map(client_named, () if is_toml else ("vscode", "zed", "opencode")):
        if has(*client.table) and not is_server_map({"": table_at(data, client.table)}):
            return client, client.table
    if is_server_map(data) or not data:
        return _by_marks(data), ()
    if is_server_map({"": data}):
        raise Invalid(f"{label} holds one server without a name", 'Wrap it: {"NAME": ...}')
    raise Invalid(
        f"{label} declares no servers", 'Expected, for example: {"mcpServers": {"NAME": {"command": ...}}}'
    )


def _by_path(label: str) -> Client | None:
    path = "/" + label.replace("\\", "/")
    for client in all_clients():
        endings = tuple(f"/{name}" for name in client.project_files if "/" in name)
        if client.table == ("mcpServers",) and path.endswith(endings):
            return client
    return None


def _by_marks(servers: Table) -> Client:
    keys = {key for entry in servers.values() if isinstance(entry, dict) for key in entry}
    if "environment" in keys or any(
        isinstance(lookup(entry, ("command",)), list) for entry in servers.values()
    ):
        return client_named("opencode")
    if any(isinstance(lookup(entry, ("tools",)), list) for entry in servers.values()):
        return client_named("copilot")
    return client_named("gemini") if keys & _GEMINI_KEYS else any_client()
