"""The two kinds of MCP. The old begins with `initialize`; in the new, each request has an envelope."""

from dataclasses import dataclass
from functools import cached_property

from mcpctl import __version__
from mcpctl.formats.values import Table, table_at, without

OLD_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
NEW_VERSION = "2026-07-28"
UNSUPPORTED_VERSION = -32022

VERSION = "io.modelcontextprotocol/protocolVersion"
CLIENT_INFO = "io.modelcontextprotocol/clientInfo"
CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
LOG_LEVEL = "io.modelcontextprotocol/logLevel"
SERVER_INFO = "io.modelcontextprotocol/serverInfo"
SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId"
ENVELOPE = (VERSION, CLIENT_INFO, CAPABILITIES, LOG_LEVEL)

OWN_INFO = {"name": "mcpctl", "version": __version__}
_NEW_TASKS = "io.modelcontextprotocol/tasks"


def meta_of(data: Table) -> Table:
    return table_at(data, ("_meta",))


def with_meta(data: Table, meta: Table) -> Table:
    return data | {"_meta": meta_of(data) | meta}


def without_meta(data: Table, *keys: str) -> Table:
    meta = meta_of(data)
    if meta.keys().isdisjoint(keys):
        return data
    return data | {"_meta": left} if (left := without(meta, *keys)) else without(data, "_meta")


def translatable(capabilities: Table) -> Table:
    """Those of a client or a server that hold in the other protocol too. Each has tasks of its own kind."""
    extensions = without(table_at(capabilities, ("extensions",)), _NEW_TASKS)
    return without(capabilities, "tasks", "extensions") | ({"extensions": extensions} if extensions else {})


def needs_input(result: Table) -> bool:
    return result.get("resultType") == "input_required"


@dataclass(frozen=True)
class Introduction:
    """What a client says of itself, in the words of each protocol."""

    is_new: bool
    initialize: Table
    envelope: Table

    @classmethod
    def of_old_client(cls, params: Table) -> "Introduction":
        initialize = {
            "protocolVersion": OLD_VERSIONS[-1],
            "capabilities": {},
            "clientInfo": OWN_INFO,
        } | params
        capabilities = _with_roots(translatable(table_at(initialize, ("capabilities",))), {})
        envelope = {VERSION: NEW_VERSION, CLIENT_INFO: initialize["clientInfo"], CAPABILITIES: capabilities}
        return cls(False, initialize, envelope)

    @classmethod
    def of_new_client(cls, meta: Table) -> "Introduction":
        # mcpctl announces a change itself when the roots come too late for the server's request.
        capabilities = _with_roots(translatable(table_at(meta, (CAPABILITIES,))), {"listChanged": True})
        initialize = {
            "protocolVersion": OLD_VERSIONS[-1],
            "capabilities": capabilities,
            "clientInfo": meta.get(CLIENT_INFO) or OWN_INFO,
        }
        return cls(True, initialize, {key: meta[key] for key in ENVELOPE if key in meta})

    @cached_property
    def client_name(self) -> str | None:
        info = table_at(self.initialize, ("clientInfo",))
        return str(info["name"])[:100] if "name" in info and info is not OWN_INFO else None

    @property
    def capabilities(self) -> Table:
        return table_at(self.initialize, ("capabilities",))


def _with_roots(capabilities: Table, roots: Table) -> Table:
    return capabilities | {"roots": roots} if "roots" in capabilities else capabilities


OWN_INTRODUCTION = Introduction.of_new_client({VERSION: NEW_VERSION, CLIENT_INFO: OWN_INFO, CAPABILITIES: {}})
_ALL_CAPABILITIES: Table = {"roots": {}, "sampling": {}, "elicitation": {"form": {}, "url": {}}}
ABLE_INTRODUCTION = Introduction.of_new_client(OWN_INTRODUCTION.envelope | {CAPABILITIES: _ALL_CAPABILITIES})
