"""The form of an entry that a client on Windows can start, whether mcpctl runs there too or under WSL."""

import re
import sys

from mcpctl.clients.adapter import Client
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.references import references_of
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import Table
from mcpctl.system import batch

_NAMING_VARIABLES = {"env_vars", "env_http_headers", "bearer_token_env_var"}
_NAMING_FILES = {"env_file", "http_headers_helper"}
_WINDOWS_PROGRAM = re.compile(r"(?i)cmd|powershell|wsl|[^/]*\.(?:exe|cmd|bat)")
_WINDOWS_PATH = re.compile(r"(?i)(?:^|=)(?:[a-z]:[/\\]|\\\\\w)")


class NeedsBothSides(Inexpressible):
    """A Windows program that needs the launcher, which under WSL runs on the Linux side."""


def is_unstartable(facts: Facts, client: Client, config: Table) -> bool:
    """As it is declared, which is how a team's file has it."""
    is_unsafe = client.needs_cmd or batch.has_special_signs(config.get("args", []))
    return sys.platform == "win32" and is_unsafe and facts.is_batch_file(config.get("command", ""))


def has_risky_arguments(facts: Facts, config: Table) -> bool:
    return batch.has_special_signs(config.get("args", [])) and facts.is_batch_file(config.get("command", ""))


def for_windows(facts: Facts, client: Client, config: Table, *, is_tracked: bool) -> Table:
    """Raises Inexpressible where only the launcher gets the arguments through."""
    command, args = config.get("command", ""), config.get("args", [])
    if has_risky_arguments(facts, config):
        raise Inexpressible("an argument that cmd.exe would act on")
    if not (client.needs_cmd and facts.is_batch_file(command)):
        return config
    if is_tracked or any(references_of({"args": args})) or not re.fullmatch(r"[\w.:\\-]+", command):
        raise Inexpressible("a batch file")
    return _through_cmd(config) | {"env": config.get("env", {}) | batch.PATH_ALONE}


def usual_forms(config: Table) -> list[Table]:
    """As READMEs give it for Windows. It works in every client, so one that is there may stay."""
    is_plain = "command" in config and not batch.has_special_signs(config.get("args", []))
    return [_through_cmd(config)] if is_plain else []


def _through_cmd(config: Table) -> Table:
    return config | {"command": "cmd", "args": ["/c", config["command"], *config.get("args", [])]}


def from_wsl(facts: Facts, client: Client, config: Table, *, is_tracked: bool) -> Table:
    """Raises Inexpressible for all that needs the Linux side: its programs, its files or its variables."""
    if config.keys() & _NAMING_FILES or ("command" in config and not is_of_windows(config)):
        raise Inexpressible("a program or a file of the Linux side")
    if "url" in config and (any(references_of(config)) or config.keys() & _NAMING_VARIABLES):
        raise Inexpressible("a reference, which Windows would fill in")
    return for_windows(facts, client, config, is_tracked=is_tracked)


def is_of_windows(config: Table) -> bool:
    command, args = config.get("command"), config.get("args", [])
    if command is None or command.startswith(("/", ".", "~")):
        return False
    return bool(_WINDOWS_PROGRAM.fullmatch(command)) or any(map(_WINDOWS_PATH.search, [command, *args]))
