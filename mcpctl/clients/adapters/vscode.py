"""VS Code, with its default profile."""

from mcpctl.clients import variables
from mcpctl.clients.adapter import Client, Incoming, Outgoing, app_config, is_relative
from mcpctl.clients.variables import Inexpressible
from mcpctl.formats.values import Table


def write(server: Outgoing) -> Table:
    if not server.is_stdio:
        return {"type": server.transport, **server.address(), "oauth": server.oauth(client_id="clientId")}
    if "PATH" in server.left.get("env", {}):
        raise Inexpressible("a PATH, which it would append to its own")
    cwd = server.take("cwd")
    if cwd and server.in_project and is_relative(cwd):
        cwd = f"${{workspaceFolder}}/{cwd}"
    return {"type": "stdio", **server.process(), "cwd": cwd}


def read(entry: Incoming) -> Table:
    return entry.connection(cwd=True) | entry.oauth("oauth", client_id="clientId")


CLIENT = Client(
    "vscode",
    "VS Code",
    lambda: [app_config() / "Code" / "User" / "mcp.json"],
    write,
    read,
    table=("servers",),
    dialect=variables.EDITOR,
    project_files=(".vscode/mcp.json",),
    inherits="all",
)
