"""Zed."""

from collections.abc import Iterator
from pathlib import Path

from mcpctl.clients.adapter import Client
from mcpctl.clients.folders import app_config, folder_in, home, platform, xdg_config
from mcpctl.clients.limits import Limit, limits_of
from mcpctl.clients.settings import Settings
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.scopes import Scope
from mcpctl.formats.values import Table, table_at

_OAUTH = {"client_id": "client_id", "client_secret": "client_secret"}


def user_files() -> list[Path]:
    if platform() == "win32":
        return [app_config() / "Zed" / "settings.json"]
    folder = (
        home() / ".config" if platform() == "darwin" else folder_in("FLATPAK_XDG_CONFIG_HOME") or xdg_config()
    )
    return [folder / "zed" / "settings.json"]


def write(server: Outgoing) -> Table:
    server.refuse_sse()
    if server.is_stdio:
        connection = server.process()
        connection["args"] = connection["args"] or []
    else:
        connection = server.address() | {"oauth": server.oauth(**_OAUTH)}
    return connection | {
        "enabled": server.take("enabled"),
        "timeout": server.whole_seconds("tool_timeout_sec", most=600),
    }


def read(entry: Incoming) -> Table:
    entry.lift("command", path="command")
    if "command" not in entry.left and "url" not in entry.left and "settings" in entry.left:
        raise Inexpressible("an extension's server")
    entry.take("source")
    connection = entry.connection(untyped="http") | entry.oauth("oauth", **_OAUTH)
    return connection | {"enabled": entry.take("enabled"), "tool_timeout_sec": entry.take("timeout")}


def limits(settings: Settings, name: str) -> Iterator[Limit]:
    """Its profiles are the user file's alone. The one in use is carried, and the others are named."""
    agent = table_at(settings.files[0].data, ("agent",))
    in_use = str(agent.get("default_profile", "write"))
    built_in: Table = {in_use: {}}
    for key, profile in (built_in | table_at(agent, ("profiles",))).items():
        tools, label = table_at(profile, ("context_servers", name, "tools")), f"the profile {key}"
        has_the_rest = table_at(profile, ()).get("enable_all_context_servers", key == "write")
        rules = [("*", has_the_rest), *tools.items()]
        found = list(
            limits_of(Scope.user, label, "", [(tool, "allow" if on else "deny") for tool, on in rules])
        )
        is_in_use = key == in_use
        if found and (tools or is_in_use):
            yield from found if tools and is_in_use else [Limit(Scope.user, label)]
    asked = table_at(agent, ("tool_permissions", "tools"))
    by_default = table_at(agent, ("tool_permissions",)).get("default", "confirm")
    rules = [
        ("*", by_default),
        *((tool, table_at(asked, (tool,)).get("default", by_default)) for tool in asked),
    ]
    yield from limits_of(Scope.user, "tool_permissions", f"mcp:{name}:", rules)


CLIENT = Client(
    "zed",
    "Zed",
    user_files,
    write,
    read,
    rank=9,
    programs=("zed", "zeditor"),
    table=("context_servers",),
    project_files=(".zed/settings.json",),
    keeps_found_file=True,
    inherits="all",
    environment="login shell",
    starts_in_root=True,
    evidence="heavy",
    can_disable=True,
    limits=limits,
)
