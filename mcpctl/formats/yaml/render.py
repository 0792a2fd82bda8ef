"""New keys and values, each scalar on one line, and so that readers of YAML 1.1 and 1.2 agree on it."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

import yaml
from yaml.representer import SafeRepresenter
from yaml.resolver import Resolver

from mcpctl.errors import Invalid
from mcpctl.formats.changes import NewMember
from mcpctl.formats.values import KeyPath

# Numbers in either version, and the booleans of 1.1 that PyYAML leaves out.
_MAY_BE_NO_TEXT = re.compile(r"[-+]?[._]*[0-9]|[-+]?\.(?:nan)?\Z|[yn]\Z", re.IGNORECASE)
_NO_LINE_LIMIT = -1


class Indents(NamedTuple):
    """How far the members of a map and of a list stand in from their key."""

    map: int
    list: int


def members_of(value: Any) -> list[NewMember]:
    if isinstance(value, dict):
        return [((key,), each) for key, each in value.items()]
    return [((), each) for each in value] if isinstance(value, list) else []


def block_lines(members: list[NewMember], indents: Indents, texts: Mapping[int, str]) -> Iterator[str]:
    """`texts` has the lines of some members, by the ids of their values."""
    for key, value in members:
        if id(value) in texts:
            yield from texts[id(value)].removesuffix("\n").split("\n")
            continue
        head = f"{inline(key[0])}:" if key else "-"
        below = list(block_lines(members_of(value), indents, texts))
        if not below:
            yield f"{head} {inline(value)}"
        elif key:
            indent = " " * (indents.map if isinstance(value, dict) else indents.list)
            yield head
            yield from (indent + line for line in below)
        else:
            yield f"{head} {below[0]}"
            yield from ("  " + line for line in below[1:])


def flow_member(key: KeyPath, value: Any, *, like_json: bool) -> str:
    parts = (*key, value)
    return ": ".join(inline(part, in_flow=True, like_json=like_json) for part in parts)


def inline(value: Any, *, in_flow: bool = False, like_json: bool = False) -> str:
    if isinstance(value, dict | list):
        members = ", ".join(flow_member(*member, like_json=like_json) for member in members_of(value))
        return f"{{{members}}}" if isinstance(value, dict) else f"[{members}]"
    if isinstance(value, str):
        return _string(value, in_flow, like_json)
    return str(SafeRepresenter().represent_data(value).value)


@cache
def _string(value: str, in_flow: bool, like_json: bool) -> str:
    """libyaml picks the quotes and escapes, given the string as the one item of a list."""
    tag = Resolver().resolve(yaml.ScalarNode, value, (True, False))  # type: ignore[no-untyped-call]
    may_be_plain = tag == Resolver.DEFAULT_SCALAR_TAG and not _MAY_BE_NO_TEXT.match(value)
    style = '"' if like_json or not value.isprintable() else None
    events = [
        yaml.StreamStartEvent(),
        yaml.DocumentStartEvent(),
        yaml.SequenceStartEvent(None, None, True, flow_style=in_flow),
        yaml.ScalarEvent(None, None, (may_be_plain, True), value, style=style),
        yaml.SequenceEndEvent(),
        yaml.DocumentEndEvent(),
        yaml.StreamEndEvent(),
    ]
    try:
        line: str = yaml.emit(events, Dumper=yaml.CSafeDumper, width=_NO_LINE_LIMIT, allow_unicode=True)
    except UnicodeEncodeError:
        raise Invalid("a value is not valid Unicode text, so nothing was written") from None
    return line[len("[") : -len("]\n")] if in_flow else line[len("- ") : -len("\n")]
