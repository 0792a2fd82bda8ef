"""What fits the word that is being completed. The shells' scripts only pass on the words."""

from contextlib import suppress
from typing import Any

from mcpctl.cli import output
from mcpctl.cli.invocation import Invocation
from mcpctl.errors import McpctlError
from mcpctl.system import shell

_PATHS = ":paths"  # Tells the script to complete file names itself.


def print_candidates(root: Any, words: list[str]) -> None:
    *before, current = _split_at_equals(words) or [""]
    with suppress(McpctlError):
        for candidate in _candidates(root, before, current):
            if candidate == _PATHS or (candidate.startswith(current) and candidate.isprintable()):
                output.data(candidate)


def _split_at_equals(words: list[str]) -> list[str]:
    """`--scope=user` arrives as one word, or from bash as three."""
    split = []
    for word in map(_unquoted, words):
        split += word.split("=", 1) if word.startswith("--") else [word]
    return [word for word in split[:-1] if word != "="] + ["" if word == "=" else word for word in split[-1:]]


def _unquoted(word: str) -> str:
    with suppress(ValueError):
        [word] = shell.split(word)
    return word


def _candidates(command: Any, before: list[str], current: str) -> list[str]:
    values: dict[str, str] = {}
    position, awaiting = 0, None
    for word in before:
        if awaiting:
            values[awaiting.name], awaiting = word, None
        elif word == "--":
            return [_PATHS]
        elif word.startswith("-"):
            awaiting = next((p for p in _options(command) if word in p.opts and not p.is_flag), None)
        elif hasattr(command, "get_command"):
            if (command := command.get_command(None, word)) is None:
                return []
        else:
            position += 1
    if awaiting:
        return _values(awaiting, values)
    if current.startswith("-"):
        return [flag for option in _options(command) if not option.hidden for flag in option.opts] + [
            "--help"
        ]
    if hasattr(command, "get_command"):
        return list(command.list_commands(None))
    arguments = [param for param in command.params if param.param_type_name == "argument"]
    if arguments and (position < len(arguments) or arguments[-1].nargs == -1):
        return _values(arguments[min(position, len(arguments) - 1)], values)
    return []


def _options(command: Any) -> list[Any]:
    return [param for param in command.params if param.param_type_name == "option"]


def _values(param: Any, given: dict[str, str]) -> list[str]:
    from mcpctl.config.client_ids import CLIENT_IDS
    from mcpctl.config.paths import Scope

    if choices := param.type_descriptor.choices:
        return [str(choice) for choice in choices]
    if param.name == "client":
        return list(CLIENT_IDS)
    open_workspace = Invocation([], given.get("directory"), given.get("config")).workspace
    if param.name in ("server", "servers"):
        return open_workspace().names(Scope.__members__.get(given.get("scope", "")))
    if param.name == "profile":
        return open_workspace().declared_profiles()
    if param.name == "secret":
        from mcpctl.secrets.sources import Secrets
        from mcpctl.secrets.store import Vault

        secrets = Secrets(workspace := open_workspace(), Vault(workspace))
        return sorted({*secrets.sources(), *secrets.users()})
    return [_PATHS] if param.name in ("file", "directory", "config", "cwd", "command", "env_file") else []
