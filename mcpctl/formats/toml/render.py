"""New keys, values and tables, as tomlkit renders them: TOML 1.0, and each value on one line."""

import re
from functools import lru_cache
from typing import Any

import tomlkit
from tomlkit.items import Item

from mcpctl.errors import Invalid
from mcpctl.formats.values import KeyPath, Table

# A backslash or a quote, and nothing that a literal string cannot hold. So a Windows path reads as typed.
_BETTER_LITERAL = re.compile(r"""(?=.*["\\])[^\x00-\x1f\x7f']*""")


def item(value: Any) -> Item:
    if value is None:
        raise Invalid("an entry holds a null, which TOML cannot express")
    if isinstance(value, dict):
        return _inline_table(value)
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(item, value))
        return array
    if isinstance(value, str):
        return tomlkit.string(value, literal=bool(_BETTER_LITERAL.fullmatch(value)))
    rendered: Item = tomlkit.item(value)
    return rendered


def _inline_table(table: Table) -> Item:
    inline = tomlkit.inline_table()
    if table:
        inline.add(tomlkit.ws(" "))
        for name, value in table.items():
            inline.append(name, item(value))
        inline.add(tomlkit.ws(" "))
    return inline


def key(path: KeyPath) -> str:
    return tomlkit.key(path).as_string()


def pair(path: KeyPath, value: Any) -> str:
    return f"{key(path)} = {item(value).as_string()}"


def section(path: KeyPath, table: Table) -> str:
    return f"[{key(path)}]\n" + "".join(f"{_line(name, value)}\n" for name, value in table.items())


def _line(name: str, value: Any) -> str:
    is_words = isinstance(value, list) and all(isinstance(each, str) for each in value)
    return _line_of_words(name, *value) if is_words else pair((name,), value)


@lru_cache(64)  # All launchers of a client list the same fifty variables.
def _line_of_words(name: str, *words: str) -> str:
    return pair((name,), list(words))
