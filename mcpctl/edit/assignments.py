"""Reads the `KEY=VALUE` words of `set`. The model says which keys there are, and what type each has."""

import re
from types import UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from pydantic import BaseModel

from mcpctl import shell
from mcpctl.config.aliases import main_spelling, tidy_number
from mcpctl.config.model import ALIASES, SANDBOX, SANDBOXED, Server
from mcpctl.config.sandbox import PATH_KEYS
from mcpctl.errors import BadUsage, Invalid, did_you_mean
from mcpctl.formats import documents
from mcpctl.formats.toml import TOML
from mcpctl.formats.values import MISSING, KeyPath, lookup, nested

_WORD = re.compile(r"(?s)([^=]+?)([+-]?=)(.*)")
_BOOLEANS = {"true": True, "false": False}


class Assignment(NamedTuple):
    path: KeyPath  # In the main spelling.
    sign: str  # =, += or -=
    value: Any  # MISSING unsets the key. For += and -= it is a list.

    @property
    def key(self) -> str:
        return ".".join(self.path)


def read_assignments(words: list[str]) -> list[Assignment]:
    """Neighbouring `args+=` become one, since a flag and its value belong together."""
    found: list[Assignment] = []
    for new in map(_read, words):
        if found and (found[-1].path, found[-1].sign) == (new.path, new.sign) and new.sign == "+=":
            new = Assignment(new.path, new.sign, found.pop().value + new.value)
        found.append(new)
    return found


def unsetting(key: str, raw: Any) -> Assignment:
    """A key that the model lacks can be taken out too, if the entry has it."""
    try:
        path, _ = _resolve(key)
    except BadUsage:
        if lookup(raw, path := tuple(key.split("."))) is MISSING:
            raise
    return Assignment(_in_main_spelling(path), "=", MISSING)


def _read(word: str) -> Assignment:
    if not (match := _WORD.fullmatch(word)):  # The word is not repeated, since it may be a secret.
        raise BadUsage(
            "each change is KEY=VALUE, KEY+=ITEM or KEY-=ITEM", "To take a key out, use --unset KEY."
        )
    key, sign, text = match.groups()
    path, kind = _resolve(key)
    if sign != "=" and get_origin(kind) is not list:
        raise BadUsage(f"{key} is not a list, so it takes = and not {sign}")
    if (path, text) == (("type",), SANDBOXED):  # It has no main spelling of its own.
        return Assignment(path, sign, text)
    is_a_path = path[0] == SANDBOX and path[-1] in PATH_KEYS and text[:1] not in ("[", "")
    value = [text] if is_a_path or (sign != "=" and path == ("args",)) else _typed(key, text, kind)
    main = _in_main_spelling(path)
    return Assignment(main, sign, lookup(main_spelling(nested(path, value)), main) if sign == "=" else value)


def _in_main_spelling(path: KeyPath) -> KeyPath:
    return ALIASES.get(path[0], path[0]), *path[1:]


def _resolve(key: str) -> tuple[KeyPath, Any]:
    """Its path and its type. The name of a variable, a header or a tool may have dots of its own."""
    path: KeyPath = ()
    kind: Any = Server
    rest: str | None = key
    while rest is not None:
        if _is_model(kind):
            name, dot, after = rest.partition(".")
            field = kind.model_fields.get(name if path else ALIASES.get(name, name))
            if field is None:
                raise _no_such_key(path, name, kind)
            kind, rest = _bare(field.annotation), after if dot else None
        elif get_origin(kind) is dict and rest:
            kind = get_args(kind)[1]
            name, rest = rest.rsplit(".", 1) if _is_model(kind) and "." in rest else (rest, None)
        else:
            raise BadUsage(f"a server has no key '{key}'")
        path = (*path, name.strip('"'))
    return path, kind


def _no_such_key(above: KeyPath, name: str, model: Any) -> BadUsage:
    if not above and name.isupper():
        hint = f"For a variable, write env.{name}."
    else:
        hint = did_you_mean(name, model.model_fields) or f"The keys are: {', '.join(model.model_fields)}"
    return BadUsage(f"a server has no key '{'.'.join([*above, name])}'", hint)


def _is_model(kind: Any) -> bool:
    return get_origin(kind) is None and issubclass(kind, BaseModel)


def _bare(annotation: Any) -> Any:
    """Without `| None` and without its constraints."""
    is_wrapped = get_origin(annotation) in (Union, UnionType, Annotated)
    return _bare(get_args(annotation)[0]) if is_wrapped else annotation


def _typed(key: str, text: str, kind: Any) -> Any:
    if kind is str or get_origin(kind) is Literal:
        return text
    try:
        if kind is bool:
            return _BOOLEANS[text.lower()]
        if kind in (int, float):
            return tidy_number(float(text))
        if get_origin(kind) is list and not text.lstrip().startswith("["):
            return shell.split(text) if key == "args" else text.replace(",", " ").split()
        return documents.parse(f"value = {text}", key, TOML)["value"]
    except (KeyError, ValueError, Invalid):
        expected = {
            bool: "true or false",
            int: "a whole number",
            float: "a number",
            list: 'words, or a list such as ["a", "b"]',
        }.get(get_origin(kind) or kind, f"its keys one by one, as in {key}.NAME=VALUE")
        raise BadUsage(f"{key} takes {expected}") from None
