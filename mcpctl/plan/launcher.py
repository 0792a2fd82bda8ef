"""The `mcpctl run NAME` entry that a client gets when its own form would mean something else."""

import sys

from mcpctl.clients.adapter import Client
from mcpctl.clients.convert import ClientEntry, native
from mcpctl.clients.translation import is_relative
from mcpctl.config.compare import effective
from mcpctl.config.entries import Entry
from mcpctl.config.model import keys_where
from mcpctl.config.paths import KEYRING_VARIABLES, LOCATION_VARIABLES
from mcpctl.config.references import escape, references_of
from mcpctl.config.session_variables import (
    ALWAYS_PASSED,
    ALWAYS_PASSED_ON_WINDOWS,
    FORWARD_PREFIX,
    NETWORK_VARIABLES,
    PASSWORD_MANAGER_VARIABLES,
    SESSION_VARIABLES,
)
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import Table
from mcpctl.plan.candidates import Audience, Candidate
from mcpctl.system import wsl

# Codex starts no session when a required server fails, as the launcher does for a teammate without mcpctl.
NOT_FOR_THE_TEAM = "required"
CLIENT_ENV_FLAG, PATCHED_FLAG = "--client-env", "--patched"
_IN_ITS_FOLDER = ["-C", "${workspaceFolder}"]
_START_SECONDS = 60  # For all servers of one `serve` together.


def launcher_entry(
    facts: Facts, client: Client, ours: Candidate, reason: str, flags: list[str]
) -> ClientEntry:
    entry, audience = ours.entry, ours.audience
    config = _for_the_client(entry)
    flags = flags + [CLIENT_ENV_FLAG] * (
        client.launcher_reads_its_environment
        or _alters_forwarded(client)
        or (ours.follows_patches and client.inherits != "all")  # A patch may need other variables.
    )
    if audience == "shared":
        config.pop(NOT_FOR_THE_TEAM, None)
        config |= _team_command(client, entry.name, flags)
    else:
        config |= _personal_command(facts, ours, flags)
        if (
            audience == "user"
            and _is_told_the_folder(client)
            and (ours.follows_patches or _needs_the_folder(entry))
        ):
            end = config["args"].index("--") if "--" in config["args"] else len(config["args"])
            config["args"][end:end] = _IN_ITS_FOLDER
    if client.can_forward_variables:
        config |= _forwarding(client, config, _withheld_variables(client, entry, audience))
    converted = native(client, effective(config), in_project=audience != "user", is_launcher=True)

    if client.launcher_reads_its_environment:
        return ClientEntry(converted.table | _fetching(client, entry), reason)
    lost = [] if client.can_forward_variables else _lost_variables(entry)
    if entry.config.get("inherit_env") and client.inherits != "all" and CLIENT_ENV_FLAG not in flags:
        lost.append("inherit_env (name the variables in env_vars)")
    return ClientEntry(converted.table, reason, lost_variables=tuple(lost))


def wsl_launcher_entry(
    facts: Facts, client: Client, ours: Candidate, reason: str, flags: list[str]
) -> ClientEntry:
    """For a user's entry in a Windows client, none of whose variables reaches the Linux side."""
    entry, inner = ours.entry, _personal_command(facts, ours, flags)
    command, *args = wsl.wrapped([inner["command"], *inner["args"]], inner["env"])
    config = effective(_for_the_client(entry) | {"command": command, "args": args})
    converted = native(client, config, in_project=False, is_launcher=True)
    return ClientEntry(converted.table, reason, lost_variables=_lost_variables(entry))


def _alters_forwarded(client: Client) -> bool:
    """The launcher then reads the client's own, and takes a forwarded one only where that lacks it."""
    return "env" in client.dialect.corrupts.fields and client.inherits != "all"


def _is_told_the_folder(client: Client) -> bool:
    return client.dialect.has_workspace and not client.user_servers_start_at_home


def _needs_the_folder(entry: Entry) -> bool:
    paths = [entry.config[key] for key in ("cwd", "env_file") if key in entry.config]
    is_named = any(each.kind == "workspace" for each in references_of(entry.config))
    return is_named or any(is_relative(path) and not path.startswith("~") for path in paths)


def _for_the_client(entry: Entry) -> Table:
    return {key: entry.config[key] for key in keys_where(on_launcher=True) if key in entry.config}


def _lost_variables(entry: Entry) -> list[str]:
    names = [] if "env_file" in entry.config else entry.inputs.variables
    if sys.platform == "win32":
        names = [name for name in names if name.upper() not in ALWAYS_PASSED_ON_WINDOWS]
    return [f"${name}" for name in names if name not in ALWAYS_PASSED]


def _team_command(client: Client, name: str, flags: list[str]) -> Table:
    """The same for every teammate, so it holds no path."""
    root = _IN_ITS_FOLDER if client.dialect.has_workspace else []
    return {"command": "mcpctl", "args": [*root, *map(escape, _run_words(name, flags))]}


def _personal_command(facts: Facts, ours: Candidate, more_flags: list[str]) -> Table:
    flags = [PATCHED_FLAG] if ours.follows_patches else ["--scope", "user"] if ours.audience == "user" else []
    if ours.folder and not flags:
        flags = ["-C", str(ours.folder)]
    return _own_command(facts, _run_words(ours.entry.name, flags + _config_flag(facts) + more_flags))


def local_servers_entry(facts: Facts, client: Client, reason: str) -> ClientEntry:
    return _serving(facts, client, ["--local-for", client.id], {}, reason)


def gateway_entry(
    facts: Facts, client: Client, entries: list[Entry], reason: str, flags: list[str]
) -> ClientEntry:
    """The client must wait for a call as long as any of the user's `entries` may take."""
    flags = flags + ["--search"] * (facts.state.user_settings.gateway[client.id] == "search")
    longest = max((each.config.get("tool_timeout_sec", 0) for each in entries), default=0)
    more = {"tool_timeout_sec": longest} if longest > _START_SECONDS else {}
    return _serving(facts, client, ["--for", client.id, *flags], more, reason)


def _serving(facts: Facts, client: Client, flags: list[str], more: Table, reason: str) -> ClientEntry:
    reads_its_environment = client.inherits != "all" and client.environment != "desktop"
    config = _own_command(
        facts, ["serve", *flags, *_config_flag(facts), *[CLIENT_ENV_FLAG] * reads_its_environment]
    )
    config["args"] += _IN_ITS_FOLDER * _is_told_the_folder(client)
    config = effective(config | {"startup_timeout_sec": _START_SECONDS} | more)
    return ClientEntry(native(client, config, in_project=False, is_launcher=True).table, reason)


def _own_command(facts: Facts, words: list[str]) -> Table:
    """It finds this person's files from any folder and any environment."""
    command, *args = map(escape, [*facts.own_command(), *words])
    env = {variable: escape(str(folder)) for variable, folder in facts.state.paths.moved_by.items()}
    return {"command": command, "args": args, "env": env}


def _config_flag(facts: Facts) -> list[str]:
    paths = facts.state.paths
    return [] if paths.user_file == paths.usual_user_file else ["--config", str(paths.user_file)]


def _run_words(name: str, flags: list[str]) -> list[str]:
    return ["run", *flags, "--", name] if name.startswith("-") else ["run", name, *flags]


def _forwarding(client: Client, config: Table, names: list[str]) -> Table:
    if not (client.may_not_expand or _alters_forwarded(client)):
        return {"env_vars": names}
    return {
        "env": {sys.intern(FORWARD_PREFIX + name): f"${{{name}}}" for name in names} | config.get("env", {})
    }


def _fetching(client: Client, entry: Entry) -> Table:
    """The variables for the client to fetch. It fails on a missing one, so optional ones are left out."""
    if client.fetches_names_in is None or "env_file" in entry.config:
        return {}
    optional = {each.name for each in references_of(entry.config) if each.default is not None}
    names = [
        name for name in entry.inputs.variables if name.isupper() and name not in (*optional, *ALWAYS_PASSED)
    ]
    return {client.fetches_names_in: names} if names else {}


def _withheld_variables(client: Client, entry: Entry, audience: Audience) -> list[str]:
    """Those of the entry, and those that mcpctl or any server needs and the client would hold back."""
    needed = [*NETWORK_VARIABLES, *(SESSION_VARIABLES if entry.transport == "stdio" else KEYRING_VARIABLES)]
    given = entry.inputs
    if given.secrets or "http_headers_helper" in entry.config:  # Whatever source a teammate has for them.
        needed += PASSWORD_MANAGER_VARIABLES
    if client.inherits != "few":
        needed = [name for name in needed if any(word in name.upper() for word in client.withholds)]
    elif audience == "shared":
        needed += LOCATION_VARIABLES
    return list(dict.fromkeys([*given.variables, *needed]))
