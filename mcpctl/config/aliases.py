"""Other spellings of a server's keys, turned into the main ones."""

from typing import Any

from mcpctl.config.model import ALIASES, SANDBOX, keys_where
from mcpctl.config.sandbox import marked, unmarked
from mcpctl.formats.values import Table, overlay

_EMPTY_COUNTS = keys_where(empty_counts=True)
_HTTP_NAMES = ("streamable_http", "streamable-http", "streamablehttp")


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def tidy_number(value: float) -> int | float:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def seconds_from_ms(value: Any) -> Any:
    return tidy_number(value / 1000) if is_number(value) and abs(value) < 1e15 else value


def as_text(value: Any) -> Any:
    """For a word that was written without its quotes."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if is_number(value) else value


def _variable_name(item: Any) -> Any:
    return item.get("name", item) if isinstance(item, dict) else item


def main_spelling(raw: Table) -> Table:
    """Where both spellings are there the main one wins, but no withheld tool or header is lost."""
    config = {}
    for key, value in unmarked(raw).items():
        main = ALIASES.get(key, key)
        if key.endswith("_ms") and main != key:
            value = seconds_from_ms(value)
        if key == "allow_tools" and value == []:  # For PRX that allows all.
            continue
        if main == key or main not in raw:
            config[main] = value
    if isinstance(raw.get("headers"), dict) and isinstance(raw.get("http_headers"), dict):
        config["http_headers"] = overlay(raw["headers"], raw["http_headers"])
    if isinstance(raw.get("deny_tools"), list) and isinstance(raw.get("disabled_tools"), list):
        config["disabled_tools"] = raw["disabled_tools"] + raw["deny_tools"]
    if isinstance(kind := config.get("type"), str):
        config["type"] = "http" if kind.lower() in _HTTP_NAMES else kind.lower()
    if isinstance(env := config.get("env"), dict):
        config["env"] = {name: as_text(value) for name, value in env.items()}
    if isinstance(names := config.get("env_vars"), list):
        config["env_vars"] = list(map(_variable_name, names))
    if config.get(SANDBOX) is True:
        config[SANDBOX] = {}
    return config


def as_written(raw: Table) -> Table:
    """The form in which mcpctl writes an entry."""
    return marked(shortest(raw))


def shortest(raw: Table) -> Table:
    """With the main spellings, and `type` only where it is not implied."""
    config = main_spelling(raw)
    implied = "stdio" if "command" in config else "http" if "url" in config else None
    return {key: value for key, value in config.items() if not (key == "type" and value == implied)}
