"""A strict client refuses a whole list for one malformed item, so such an item is mended or left out."""

from typing import Any, NamedTuple

from mcpctl.formats.values import Table, deeper_than


class Kind(NamedTuple):
    """One of a server's lists."""

    key: str
    method: str
    capability: str
    name_field: str


TOOLS = Kind("tools", "tools/list", "tools", "name")
PROMPTS = Kind("prompts", "prompts/list", "prompts", "name")
RESOURCES = Kind("resources", "resources/list", "resources", "uri")
TEMPLATES = Kind("resourceTemplates", "resources/templates/list", "resources", "uriTemplate")
KINDS = (TOOLS, PROMPTS, RESOURCES, TEMPLATES)
LISTED_BY = {kind.method: kind for kind in KINDS}

_MAX_DEPTH = 200
_FIELD_TYPES = {
    **dict.fromkeys(("name", "title", "description", "mimeType"), str),
    **dict.fromkeys(("inputSchema", "outputSchema", "annotations", "execution", "_meta"), dict),
    **dict.fromkeys(("icons", "arguments"), list),
}


def usable_items(kind: Kind, items: list[Any], warnings: dict[str, None]) -> list[Table]:
    usable = []
    for item in items:
        name = str(item.get(kind.name_field))[:100] if isinstance(item, dict) else "?"
        if not _is_sound(kind, item):
            warnings[f"its {kind.key[:-1]} '{name}' is not valid MCP, and is left out"] = None
            continue
        item = {key: value for key, value in item.items() if value is not None or key not in _FIELD_TYPES}
        item.setdefault("name", item[kind.name_field])
        if kind is TOOLS and item.get("inputSchema", {}).get("type") != "object":
            item["inputSchema"] = item.get("inputSchema", {}) | {"type": "object"}
            warnings[f"its tool '{name}' has no valid inputSchema, which some clients refuse"] = None
        usable.append(item)
    return usable


def _is_sound(kind: Kind, item: Any) -> bool:
    if not isinstance(item, dict) or not isinstance(item.get(kind.name_field), str):
        return False
    if deeper_than(_MAX_DEPTH, item):
        return False
    return all(item.get(key) is None or isinstance(item[key], wanted) for key, wanted in _FIELD_TYPES.items())
