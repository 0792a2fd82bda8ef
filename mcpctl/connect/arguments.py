"""Turns `KEY=VALUE` words into a tool's arguments, with the types that its schema asks for."""

import json
import math
from typing import Any

from mcpctl.errors import BadUsage, did_you_mean
from mcpctl.formats.values import MISSING, Table, lookup, table_at

_JSON_TYPES = {
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"number"},
    list: {"array"},
    dict: {"object"},
    type(None): {"null"},
}


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def parse_json(text: str) -> Any:
    try:
        return json.loads(text, parse_float=_finite, parse_constant=_finite)
    except (ValueError, RecursionError):
        return MISSING


def types_of(schema: Any, root: Table, depth: int = 0) -> set[str]:
    if not isinstance(schema, dict) or depth > 8:
        return set()
    declared = schema.get("type", [])
    found = {str(name) for name in (declared if isinstance(declared, list) else [declared])}
    for key in ("anyOf", "oneOf", "allOf"):
        for option in schema[key] if isinstance(schema.get(key), list) else []:
            found |= types_of(option, root, depth + 1)
    if isinstance(reference := schema.get("$ref"), str):
        found |= types_of(lookup(root, tuple(reference.split("/")[1:])), root, depth + 1)
    if not found and isinstance(schema.get("enum"), list):
        found = {name for item in schema["enum"] for name in _JSON_TYPES.get(type(item), {"string"})}
    return found


def typed_arguments(words: dict[str, str], schema: Table) -> Table:
    properties = table_at(schema, ("properties",))
    arguments = {}
    for key, text in words.items():
        if key not in properties and schema.get("additionalProperties") is False:
            hint = did_you_mean(key, properties) or f"It takes: {', '.join(properties) or 'nothing'}"
            raise BadUsage(f"the tool has no argument '{key}'", hint)
        arguments[key] = _typed(key, text, types_of(properties.get(key), schema))
    return arguments


def _typed(key: str, text: str, types: set[str]) -> Any:
    if "string" in types:
        return text
    value = parse_json(text.lower() if "boolean" in types and text.isalpha() else text)
    if not types:
        return text if value is MISSING else value
    if types & _JSON_TYPES.get(type(value), set()):
        return value
    hint = """Write it as JSON, such as '["a", "b"]'.""" if types & {"array", "object"} else None
    raise BadUsage(f"the argument '{key}' must be of type {' or '.join(sorted(types))}", hint)
