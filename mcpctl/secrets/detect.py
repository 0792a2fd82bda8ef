"""Finds the secrets in an entry: the literal ones, and those that its references lead to."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from mcpctl.config.model import keys_where
from mcpctl.config.references import (
    BadReference,
    Parts,
    Reference,
    Text,
    Values,
    parse_leniently,
    references_in,
    texts_of,
)
from mcpctl.formats.secret_names import HOLE, is_secret_name
from mcpctl.formats.secret_shapes import holds_literal, secret_spans
from mcpctl.formats.values import Table

_HOLDS_NAMES = keys_where(holds_names=True, with_aliases=True)


class Piece(NamedTuple):
    parts: Parts
    is_secret: bool
    is_literal: bool = False


class LiteralSecret(NamedTuple):
    field: str
    value: str
    variable: str  # A good name for a variable to hold it.


def name_of(text: Text) -> str:
    if text.path and text.path[-1] in ("args", "command"):
        is_flag = text.previous.startswith("-") and "=" not in text.previous
        return text.previous if is_flag and not text.value.startswith("--") else ""
    return "" if not text.path or text.path[0] in _HOLDS_NAMES else text.path[-1]


def pieces_of(parts: Parts, name: str) -> Iterator[Piece]:
    outline = "".join(part.replace(HOLE, "?") if isinstance(part, str) else HOLE for part in parts)
    spans = secret_spans(outline, name)
    if not spans:
        yield Piece(parts, is_secret=False)
        return
    units = [unit for part in parts for unit in (part if isinstance(part, str) else [part])]
    position = 0
    for start, end in spans:
        yield Piece(_joined(units[position:start]), is_secret=False)
        yield Piece(_joined(units[start:end]), True, holds_literal(outline[start:end]))
        position = end
    yield Piece(_joined(units[position:]), is_secret=False)


def _joined(units: list[str | Reference]) -> Parts:
    parts: list[str | Reference] = []
    start = 0
    for index, unit in enumerate(units):
        if isinstance(unit, Reference):
            parts += ["".join(map(str, units[start:index])), unit]
            start = index + 1
    return tuple(part for part in (*parts, "".join(map(str, units[start:]))) if part)


def parts_of(text: Text) -> Parts:
    return parse_leniently(text.value) if text.path and text.expands else (text.value,)


def default_name(reference: Reference, piece: Piece) -> str:
    return "secret" if piece.is_secret else reference.name


def literals_in(parts: Parts, name: str) -> Iterator[str]:
    for piece in pieces_of(parts, name):
        for part in piece.parts:
            if isinstance(part, Reference):
                yield from literals_in(part.default or (), default_name(part, piece))
            elif piece.is_literal:
                yield part


@lru_cache(1024)  # All launchers of a client forward the same fifty variables.
def _literals_of(value: str, name: str, expands: bool) -> tuple[str, ...]:
    return tuple(literals_in(parse_leniently(value) if expands else (value,), name))


def literal_secrets(config: Table) -> list[LiteralSecret]:
    found = []
    for text in texts_of(config):
        name = name_of(text)
        for value in _literals_of(text.value, name, text.expands):
            before = re.search(r"([\w-]+)\W{1,4}$", text.value[: text.value.find(value)][-100:])
            label = next((n for n in (name, before[1] if before else "") if is_secret_name(n)), name)
            label = label if text.path[0] == "env" or is_secret_name(label) else "token"
            variable = re.sub(r"\W+", "_", label, flags=re.ASCII).strip("_").upper()
            variable = "TOKEN" if variable in ("", "AUTHORIZATION") or variable[0].isdigit() else variable
            found.append(LiteralSecret(text.field, without_scheme(value), variable))
    return found


def has_secret(config: Table) -> bool:
    """A literal one, or a reference that will bring one."""
    return bool(literal_secrets(config)) or any(
        piece.is_secret or reference.kind == "secret" or is_secret_name(reference.name)
        for text in texts_of(config)
        for piece in pieces_of(parts_of(text), name_of(text))
        for reference in references_in(piece.parts)
    )


def without_scheme(secret: str) -> str:
    return re.sub(r"(?i)^(?:bearer|basic|token) +(?=\S)", "", secret)


def secret_values(config: Table, values: Values) -> set[str]:
    """Every secret that the entry holds or refers to, to be hidden in what a server says."""
    found = {secret.value for secret in literal_secrets(config)}
    for text in texts_of(config):
        for piece in pieces_of(parts_of(text), name_of(text)):
            for reference in references_in(piece.parts):
                with suppress(BadReference):
                    value = values.expand((reference,))
                    is_secret = piece.is_secret or reference.kind == "secret"
                    found |= secrets_in(value, reference.name) | secrets_in(value, name_of(text))
                    found |= {without_scheme(value)} if is_secret else set()
    return found


def secrets_in(value: str, name: str = "") -> set[str]:
    """A server may print just a part of a secret, such as the password of a URL."""
    spans = [*secret_spans(value, name), *secret_spans(value)]
    return {without_scheme(value[start:end]) for start, end in spans}
