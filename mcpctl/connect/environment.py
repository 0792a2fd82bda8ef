"""The variables that a client gives to the launcher, and those that mcpctl gives to a program."""

import os
from contextlib import suppress
from pathlib import Path

from mcpctl.config.added_variables import PASS_VARIABLE, is_meant_for
from mcpctl.config.model import Server
from mcpctl.config.paths import KEYRING_VARIABLES, LOCATION_VARIABLES
from mcpctl.config.session_variables import (
    FORWARD_PREFIX,
    NETWORK_VARIABLES,
    PASSWORD_MANAGER_VARIABLES,
    SESSION_VARIABLES,
    belongs_to_session,
    is_needed_in_a_sandbox,
    loads_code,
)
from mcpctl.formats.values import Table
from mcpctl.secrets.detect import secrets_in
from mcpctl.secrets.mask import Redactor
from mcpctl.system.variables import merged

_OUR_OWN = (PASS_VARIABLE, "PYDANTIC_DISABLE_PLUGINS")


def take_variables_from_client(program_folders: list[str], *, from_its_process: bool = False) -> None:
    """A client forwards a variable that is not set as its own placeholder, or as an empty value."""
    if from_its_process:
        os.environ.update(_variables_of_client() | dict(os.environ))
    never_empty = (*NETWORK_VARIABLES, *SESSION_VARIABLES, *PASSWORD_MANAGER_VARIABLES)
    for given_as, value in list(os.environ.items()):
        name = given_as.removeprefix(FORWARD_PREFIX)
        is_unset = value in (f"${{{name}}}", f"${{env:{name}}}") or (
            not value and (name in never_empty or (from_its_process and name != given_as))
        )
        if is_unset or name != given_as:
            del os.environ[given_as]
        if name and not is_unset:
            os.environ.setdefault(name, value)
    if program_folders:
        os.environ["PATH"] = os.pathsep.join([*program_folders, *os.get_exec_path()])


def _variables_of_client() -> dict[str, str]:
    """From its process. One that has given itself a title shows none, and the one above it has the same."""
    import psutil

    with suppress(psutil.Error):
        for process in psutil.Process().parents():
            if "PATH" in (variables := process.environ()):
                return variables
    return {}


def variables_for_runner(names: set[str], *, is_in_a_client: bool) -> dict[str, str]:
    """A client that passes on few variables cannot know which ones this person's runner asks for."""
    is_lacking = is_in_a_client and not names <= os.environ.keys()
    known = (_variables_of_client() if is_lacking else {}) | dict(os.environ)
    return {name: known[name] for name in names if name in known and not loads_code(name)}


def environment_of(
    server: Server, declared: Table, from_file: dict[str, str], redactor: Redactor
) -> dict[str, str]:
    """`redactor` learns the secrets in it."""
    passed = os.environ.get(PASS_VARIABLE, "")
    names = [*server.env_vars, *(passed.split() if is_meant_for(passed, declared) else ())]
    if any(Path(word).stem == "mcpctl" for word in [server.command or "", *server.args[:3]]):
        names += [*LOCATION_VARIABLES, *KEYRING_VARIABLES]
    named = {name: os.environ[name] for name in names if name in os.environ}
    inherited = {name: value for name, value in os.environ.items() if _is_inherited(name, server)}
    redactor.learn(
        secret for name, value in (inherited | named).items() for secret in secrets_in(value, name)
    )
    return merged(inherited, named, from_file, server.env)


def environment_of_installer(server_env: dict[str, str], named: dict[str, str]) -> dict[str, str]:
    """What a runner needs, without the server's secrets. Its own config has `named` some."""
    known = dict(os.environ) | named | server_env
    return {name: value for name, value in known.items() if belongs_to_session(name) or name in named}


def _is_inherited(name: str, server: Server) -> bool:
    if server.inherit_env:
        return name not in _OUR_OWN and not loads_code(name)
    if server.sandbox:
        return is_needed_in_a_sandbox(name, has_the_network="*" in server.sandbox.allowed_domains)
    return belongs_to_session(name)
