"""The `mcpctl run NAME` entry that a client gets when its own form would mean something else."""

import sys

from mcpctl.clients.adapter import Client
from mcpctl.clients.convert import ClientEntry, native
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
CLIENT_ENV_FLAG = "--client-env"


def launcher_entry(
    facts: Facts, client: Client, ours: Candidate, reason: str, flags: list[str]
) -> ClientEntry:
    entry, audience = ours.entry, ours.audience
    config = _for_the_client(entry)
    flags = flags + [CLIENT_ENV_FLAG] * client.launcher_reads_its_environment
    if audience == "shared":
        config.pop(NOT_FOR_THE_TEAM, None)
        config |= _team_command(client, entry.name, flags)
    else:
        config |= _personal_command(facts, ours, flags)
    if client.can_forward_variables:
        config |= _forwarding(client, config, _withheld_variables(client, entry, audience))
    converted = native(client, effective(config), in_project=audience != "user", is_launcher=True)

    lost = _lost_hints(converted)
    if client.launcher_reads_its_environment:
        return ClientEntry(converted.table | _fetching(client, entry), reason, lost)
    if not client.can_forward_variables:
        lost += _lost_variables(entry)
    if entry.config.get("inherit_env") and client.inherits != "all":
        lost.append("inherit_env (name the variables in env_vars)")
    return ClientEntry(converted.table, reason, lost)


def wsl_launcher_entry(
    facts: Facts, client: Client, ours: Candidate, reason: str, flags: list[str]
) -> ClientEntry:
    """For a user's entry in a Windows client, none of whose variables reaches the Linux side."""
    entry, inner = ours.entry, _personal_command(facts, ours, flags)
    command, *args = wsl.wrapped([inner["command"], *inner["args"]], inner["env"])
    config = effective(_for_the_client(entry) | {"command": command, "args": args})
    converted = native(client, config, in_project=False, is_launcher=True)
    return ClientEntry(converted.table, reason, _lost_hints(converted) + _lost_variables(entry))


def _for_the_client(entry: Entry) -> Table:
    return {key: entry.config[key] for key in keys_where(on_launcher=True) if key in entry.config}


def _lost_hints(converted: ClientEntry) -> list[str]:
    """The launcher itself honours the timeouts."""
    return [key for key in converted.lost_hints if not key.endswith("_timeout_sec")]


def _lost_variables(entry: Entry) -> list[str]:
    names = [] if "env_file" in entry.config else entry.inputs.variables
    if sys.platform == "win32":
        names = [name for name in names if name.upper() not in ALWAYS_PASSED_ON_WINDOWS]
    return [f"${name}" for name in names if name not in ALWAYS_PASSED]


def _team_command(client: Client, name: str, flags: list[str]) -> Table:
    """The same for every teammate, so it holds no path."""
    root = ["-C", "${workspaceFolder}"] if client.dialect.has_workspace else []
    return {"command": "mcpctl", "args": [*root, *map(escape, _run_words(name, flags))]}


def _personal_command(facts: Facts, ours: Candidate, more_flags: list[str]) -> Table:
    """It finds this person's files from any folder and any environment."""
    paths = facts.state.paths
    flags = ["--scope", "user"] if ours.audience == "user" else []
    if ours.folder and not flags:
        flags = ["-C", str(ours.folder)]
    if paths.user_file != paths.usual_user_file:
        flags += ["--config", str(paths.user_file)]
    command, *args = map(escape, [*facts.own_command(), *_run_words(ours.entry.name, flags + more_flags)])
    env = {variable: escape(str(folder)) for variable, folder in paths.moved_by.items()}
    return {"command": command, "args": args, "env": env}


def _run_words(name: str, flags: list[str]) -> list[str]:
    return ["run", *flags, "--", name] if name.startswith("-") else ["run", name, *flags]


def _forwarding(client: Client, config: Table, names: list[str]) -> Table:
    if not client.may_not_expand:
        return {"env_vars": names}
    return {"env": {FORWARD_PREFIX + name: f"${{{name}}}" for name in names} | config.get("env", {})}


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
