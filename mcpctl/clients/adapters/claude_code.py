"""Claude Code."""

import re
from dataclasses import replace
from pathlib import Path

from mcpctl.clients import variables
from mcpctl.clients.adapter import Client
from mcpctl.clients.folders import folder_in, home
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.clients.variables import Inexpressible
from mcpctl.formats.values import KeyPath, Table
from mcpctl.store import git
from mcpctl.store.locks import lock_folder_beside

_OAUTH = {"client_id": "clientId", "callback_port": "callbackPort", "scopes": "scopes"}
# It empties some well-known credentials in headers. The list is not published, so this one is generous.
_EMPTIED = re.compile(r"\$\{(ANTHROPIC|CLAUDE|AWS|AZURE|GOOGLE|NPM|ACTIONS)_")


def local_section(root: Path) -> KeyPath:
    """It knows a project by the top of its repository, and a worktree by that of the main checkout."""
    top = git.work_tree_of(root) or root
    return "projects", (git.in_main_checkout(top) or top).as_posix()


def write(server: Outgoing) -> Table:
    if server.is_stdio:
        return {"type": "stdio", **server.process()}
    address, oauth = server.address(), server.oauth(**_OAUTH)
    if _EMPTIED.search(str(address)):
        raise Inexpressible("a credential variable that it would empty")
    if "scopes" in oauth:
        oauth["scopes"] = " ".join(oauth["scopes"])
    return {"type": server.transport, **address, "oauth": oauth}


def read(entry: Incoming) -> Table:
    entry.works = "type" in entry.left or "command" in entry.left
    return entry.connection() | entry.oauth("oauth", **_OAUTH)


CLIENT = Client(
    "claude-code",
    "Claude Code",
    lambda: [(folder_in("CLAUDE_CONFIG_DIR") or home()) / ".claude.json"],
    write,
    read,
    rank=2,
    dialect=replace(variables.BRACED, fields=variables.BRACED.fields - {"cwd"}),
    project_files=(".mcp.json",),
    local_section=local_section,
    switched_off_list="disabledMcpServers",
    lists_projects_at=("projects",),
    read_more=lambda entry: {"tool_timeout_sec": entry.seconds("timeout")},
    connection_keys=("headersHelper",),
    inherits="all",
    lock=lock_folder_beside,
    home_folder=lambda: folder_in("CLAUDE_CONFIG_DIR") or home() / ".claude",
    was_run=True,
)
