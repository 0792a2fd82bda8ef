"""TOML text for new keys, values and tables."""

import re
from typing import Any

from mcpctl.formats.values import KeyPath, Table

_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_PLAIN = re.compile(r"[^\x00-\x1f\x7f\"\\]*")
_LITERAL = re.compile(r"[^\x00-\x1f\x7f']*")


def key(path: KeyPath) -> str:
    return ".".join(part if _BARE_KEY.fullmatch(part) else value(part) for part in path)


def value(item: Any) -> str:
    """One line of TOML 1.0, which every reader takes."""
    if isinstance(item, dict):
        inner = ", ".join(pair((name,), child) for name, child in item.items())
        return f"{{ {inner} }}" if inner else "{}"
    if isinstance(item, list):
        return f"[{', '.join(map(value, item))}]"
    if isinstance(item, str) and _PLAIN.fullmatch(item):
        return f'"{item}"'
    if isinstance(item, str) and _LITERAL.fullmatch(item):
        return f"'{item}'"  # A Windows path reads as it was typed.
    import tomlkit

    return str(tomlkit.item(item).as_string())


def pair(path: KeyPath, item: Any) -> str:
    return f"{key(path)} = {value(item)}"


def section(path: KeyPath, table: Table) -> str:
    return f"[{key(path)}]\n" + "".join(f"{pair((name,), item)}\n" for name, item in table.items())
