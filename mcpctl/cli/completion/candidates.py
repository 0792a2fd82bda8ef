"""`mcpctl __complete WORD...`: the values that fit the last word. A script has the commands and flags."""

from collections.abc import Iterable
from contextlib import suppress

from mcpctl import shell
from mcpctl.cli.completion.outline import PATHS, PROFILES, SERVERS, Values, read_outline
from mcpctl.errors import McpctlError


def candidates_for(words: list[str]) -> list[str]:
    *before, current = _split_at_equals(words) or [""]
    values, given = _values_after(before, current)
    if values == PATHS:
        return [PATHS]
    try:
        names = values if isinstance(values, list) else _look_up(values, given)
    except McpctlError:
        return []
    return [name for name in names if name.startswith(current) and name.isprintable()]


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


def _values_after(before: list[str], current: str) -> tuple[Values, dict[str, str]]:
    """What may come next, and the values that flags were given on the way."""
    outline, path = read_outline(), "mcpctl"
    given: dict[str, str] = {}
    position, awaiting = 0, None
    for word in before:
        if awaiting:
            given[awaiting], awaiting = word, None
        elif word == "--":
            return PATHS, given
        elif word.startswith("-"):
            awaiting = word if outline[path]["flags"].get(word) is not None else None
        elif not outline[path]["commands"]:
            position += 1
        elif (path := f"{path} {word}") not in outline:
            return [], given
    command = outline[path]
    if awaiting:
        return command["flags"][awaiting] or [], given
    if current.startswith("-"):
        return [], given
    arguments = command["arguments"]
    if position < len(arguments) or command["last_repeats"]:
        return arguments[min(position, len(arguments) - 1)], given
    return [], given


def _look_up(kind: str, given: dict[str, str]) -> Iterable[str]:
    from mcpctl.config.names import server_names
    from mcpctl.config.paths import find_paths

    paths = find_paths(given.get("-C"), given.get("--config"))
    if kind == SERVERS:
        return server_names(paths, given.get("--scope") or given.get("-s"))

    from mcpctl.state.state import State

    state = State(paths)
    if kind == PROFILES:
        return state.declared_profiles()
    return sorted({*state.secret_sources, *state.secret_users()})
