"""The JSON Schema of a config file, for editors."""

from typing import Any

from mcpctl.config.model import ALIASES, SANDBOX, SANDBOXED, Server, Settings
from mcpctl.config.paths import SERVERS, SETTINGS
from mcpctl.formats.values import Table


def _without_null(node: Any) -> Any:
    """TOML has no null, and an editor should not offer one."""
    if not isinstance(node, dict):
        return node
    node = {key: _without_null(value) for key, value in node.items() if value is not None and key != "title"}
    options = [option for option in node.pop("anyOf", []) if option != {"type": "null"}]
    return node | ({"anyOf": options} if options[1:] else _without_null(options[0]) if options else {})


def config_schema() -> Table:
    server, settings = (_without_null(model.model_json_schema()) for model in (Server, Settings))
    keys = server["properties"]
    keys["env"]["additionalProperties"] = {"type": ["string", "number", "boolean"]}
    keys["env_vars"]["items"] = {"anyOf": [{"type": "string"}, {"type": "object", "required": ["name"]}]}
    any_case = {"pattern": "^([Ss][Tt][Dd][Ii][Oo]|[Ss][Ss][Ee]|([Ss]treamable[_-]?)?[Hh][Tt][Tt][Pp])$"}
    keys["type"]["anyOf"] = [{"enum": keys["type"].pop("enum")}, any_case]
    keys["type"]["anyOf"][0]["enum"].append(SANDBOXED)
    keys[SANDBOX]["anyOf"] = [{"$ref": keys[SANDBOX].pop("$ref")}, {"type": "boolean"}]
    for other, main in ALIASES.items():
        unit = ", in milliseconds" if other.endswith("_ms") else ""
        keys[other] = {**keys[main], "description": f"Another spelling of `{main}`{unit}."}
    server["not"] = {"required": ["command", "url"]}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "mcpctl config file",
        "type": "object",
        "properties": {
            SERVERS: {"type": "object", "additionalProperties": {"$ref": "#/$defs/Server"}},
            SETTINGS: settings,
        },
        "$defs": {**server.pop("$defs"), "Server": server},
    }
