"""What is wrong with a table, in a user's words."""

import re
from collections.abc import Iterator
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from mcpctl.config.client_ids import unknown_choices, unknown_clients
from mcpctl.config.model import IGNORED_KEYS, OAuth, Server, Settings, ToolSettings, keys_where
from mcpctl.errors import did_you_mean
from mcpctl.formats.values import Table

URL_START = re.compile(r"(?i)(https?|wss?)://")
Model = TypeVar("Model", bound=BaseModel)
_EXPECTED = {
    "string_type": "must be a string, in quotes",
    "list_type": "must be a list, in brackets",
    "dict_type": "must be a table",
    "model_type": "must be a table",
    "bool_type": "must be true or false, without quotes",
    "float_type": "must be a number, without quotes",
    "too_short": "must not be empty",
    "missing": "is missing",
    "extra_forbidden": "is no key that mcpctl knows",
    "int_type": "must be a whole number",
}
_PARAMETERS_WITH_A_KEY = {
    "client_id": "oauth.client_id",
    "redirect_uri": "oauth.callback_url",
    "resource": "oauth_resource",
    "scope": "scopes",
}


def validated(model: type[Model], table: Table) -> tuple[Model | None, list[str]]:
    """The problems name keys and never values, which may be secret."""
    try:
        return model.model_validate(table), []
    except ValidationError as error:
        return None, [
            f"{'.'.join(str(part) for part in problem['loc'] if part != '[key]')} "
            + _EXPECTED.get(problem["type"], problem["msg"].replace("Input should", "must"))
            for problem in error.errors(include_url=False)[:10]
        ]


def connection_problems(server: Server) -> Iterator[str]:
    if server.command is not None and server.url is not None:
        yield "has both command and url; keep one"
    elif server.command is not None:
        if not server.command.strip():
            yield "command is empty"
        elif URL_START.match(server.command):
            yield "command is a URL; a remote server takes url"
        if server.transport != "stdio":
            yield f"type {server.type} needs url, not command"
        for name in server.env:
            if not name or "=" in name:
                yield "env has a name that is empty or holds '='"
    elif server.url is not None:
        if not re.match(r"(?i)https?://[^/\s]|\$[{<]", server.url):
            yield "url must start with http:// or https://"
        if server.transport == "stdio":
            yield "type stdio needs command, not url"
        for name, value in server.oauth.authorization_params.items() if server.oauth else ():
            if value and name in _PARAMETERS_WITH_A_KEY:
                yield f"oauth.authorization_params cannot set {name}; use {_PARAMETERS_WITH_A_KEY[name]}"


def unknown_keys(table: Table, model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for key in table:
        if key not in model.model_fields and key not in IGNORED_KEYS:
            hint = "Write enabled = false" if key == "disabled" else did_you_mean(key, model.model_fields)
            yield f"unknown key '{prefix}{key}'. {hint or ''}".strip(". ")


def settings_warnings(settings: Table) -> Iterator[str]:
    yield from unknown_keys(settings, Settings)
    for key in ("clients", "client_paths", "gateway"):
        yield from unknown_clients(settings.get(key))


def server_warnings(config: Table) -> Iterator[str]:
    yield from unknown_keys(config, Server)
    yield from unknown_choices(config.get("clients"))
    if isinstance(oauth := config.get("oauth"), dict):
        yield from unknown_keys(oauth, OAuth, "oauth.")
    if isinstance(tools := config.get("tools"), dict):
        for tool, table in tools.items():
            yield from unknown_keys(table if isinstance(table, dict) else {}, ToolSettings, f"tools.{tool}.")
    for has, other_kind in (("command", "remote"), ("url", "stdio")):
        idle_keys = keys_where(only_for=other_kind, is_address=False)
        yield from (
            f"{key} has no effect beside {has}" for key in idle_keys if has in config and key in config
        )
