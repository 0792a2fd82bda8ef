"""Hides secrets in all that mcpctl shows: a reference stays as written, and a literal becomes `***`."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from mcpctl.config.references import (
    BadReference,
    Parts,
    Reference,
    Text,
    Values,
    map_texts,
    parse_leniently,
    references_in,
    texts_of,
)
from mcpctl.config.secret_shapes import HOLE, holds_literal, is_secret_name, secret_spans
from mcpctl.files.values import Table

MASK = "***"
_HOLDS_NAMES = (
    "env_vars",
    "env_http_headers",
    "enabled_tools",
    "disabled_tools",
    "allow_tools",
    "deny_tools",
)
_SHORTEST_KNOWN = 4  # Replacing anything shorter everywhere would shred the text around it.


@dataclass(frozen=True, slots=True)
class _Piece:
    parts: Parts
    is_secret: bool
    is_literal: bool = False


@dataclass(frozen=True)
class LiteralSecret:
    field: str
    value: str
    variable: str  # A good name for a variable to hold it.


def _name_of(text: Text) -> str:
    if text.path and text.path[-1] in ("args", "command"):
        is_flag = text.previous.startswith("-") and "=" not in text.previous
        return text.previous if is_flag and not text.value.startswith("--") else ""
    return "" if not text.path or text.path[0] in _HOLDS_NAMES else text.path[-1]


def _pieces(parts: Parts, name: str) -> Iterator[_Piece]:
    outline = "".join(part.replace(HOLE, "?") if isinstance(part, str) else HOLE for part in parts)
    spans = secret_spans(outline, name)
    if not spans:
        yield _Piece(parts, is_secret=False)
        return
    units = [unit for part in parts for unit in (part if isinstance(part, str) else [part])]
    position = 0
    for start, end in spans:
        yield _Piece(_joined(units[position:start]), is_secret=False)
        yield _Piece(_joined(units[start:end]), True, holds_literal(outline[start:end]))
        position = end
    yield _Piece(_joined(units[position:]), is_secret=False)


def _joined(units: list[str | Reference]) -> Parts:
    parts: list[str | Reference] = []
    start = 0
    for index, unit in enumerate(units):
        if isinstance(unit, Reference):
            parts += ["".join(map(str, units[start:index])), unit]
            start = index + 1
    return tuple(part for part in (*parts, "".join(map(str, units[start:]))) if part)


def _parts(text: Text) -> Parts:
    return parse_leniently(text.value) if text.path and text.expands else (text.value,)


def _default_name(reference: Reference, piece: _Piece) -> str:
    return "secret" if piece.is_secret else reference.name


def _literals(parts: Parts, name: str) -> Iterator[str]:
    for piece in _pieces(parts, name):
        for part in piece.parts:
            if isinstance(part, Reference):
                yield from _literals(part.default or (), _default_name(part, piece))
            elif piece.is_literal:
                yield part


def _masked(parts: Parts, name: str, values: Values | None) -> str:
    shown = []
    for piece in _pieces(parts, name):
        for part in piece.parts:
            if isinstance(part, str):
                shown.append(MASK if piece.is_literal else part)
            else:
                shown.append(_shown_reference(part, piece, values))
    return "".join(shown)


def _shown_reference(reference: Reference, piece: _Piece, values: Values | None) -> str:
    if values and not piece.is_secret:
        with suppress(BadReference):
            value = values.expand((reference,))
            if not any(secret_spans(value, inner.name) for inner in references_in((reference,))):
                return value
    name = _default_name(reference, piece)
    if reference.default and any(_literals(reference.default, name)):
        opening = reference.written[: reference.written.index(":-") + 2]
        return opening + _masked(reference.default, name, None) + reference.written[-1]
    return reference.written


def shown(config: Table, values: Values | None, *, show_secrets: bool = False) -> Table:
    """The entry for display: expanded with `values`, or as written without."""

    def show(text: Text) -> str:
        parts, name = _parts(text), _name_of(text)
        if values is None:
            return (
                text.value if show_secrets or not any(_literals(parts, name)) else _masked(parts, name, None)
            )
        if not show_secrets:
            return _masked(parts, name, values)
        try:
            return values.expand(parts)
        except BadReference:
            return text.value

    if isinstance(args := config.get("args"), list) and not show_secrets:  # Invalid, and still a secret.
        config = config | {"args": [str(item) if type(item) is int else item for item in args]}
    result = dict(map_texts(config, show))
    for key, value in config.items():  # A number is no text, and can still be a password.
        if not show_secrets and type(value) is int and secret_spans(str(value), key):
            result[key] = MASK
    return result


def literal_secrets(config: Table) -> list[LiteralSecret]:
    found = []
    for text in texts_of(config):
        name = _name_of(text)
        for value in _literals(_parts(text), name):
            before = re.search(r"([\w-]+)\W{1,4}$", text.value[: text.value.find(value)][-100:])
            label = next((n for n in (name, before[1] if before else "") if is_secret_name(n)), name)
            label = label if text.path[0] == "env" or is_secret_name(label) else "token"
            variable = re.sub(r"\W+", "_", label, flags=re.ASCII).strip("_").upper()
            variable = "TOKEN" if variable in ("", "AUTHORIZATION") or variable[0].isdigit() else variable
            found.append(LiteralSecret(text.field, without_scheme(value), variable))
    return found


def without_scheme(secret: str) -> str:
    return re.sub(r"(?i)^(?:bearer|basic|token) +(?=\S)", "", secret)


def secret_values(config: Table, values: Values) -> set[str]:
    """Every secret that the entry holds or refers to, to be hidden in what a server says."""
    found = {secret.value for secret in literal_secrets(config)}
    for text in texts_of(config):
        for piece in _pieces(_parts(text), _name_of(text)):
            for reference in references_in(piece.parts):
                with suppress(BadReference):
                    value = values.expand((reference,))
                    is_secret = piece.is_secret or reference.kind == "secret"
                    spans = [(0, len(value))] if is_secret else secret_spans(value, reference.name)
                    found.update(without_scheme(value[start:end]) for start, end in spans)
    return found


class Redactor:
    """Masks free text: the secrets that it was told of, and whatever else looks like one."""

    def __init__(self, known: Iterable[str] = (), *, active: bool = True) -> None:
        self._known: list[str] = []
        self._active = active
        self.learn(known)

    def learn(self, secrets: Iterable[str]) -> None:
        if new := set(secrets).difference(self._known):
            forms = {form for secret in new for form in _written_forms(secret)}
            self._known = sorted({*self._known, *forms}, key=len, reverse=True)

    @classmethod
    def of_all(cls, redactors: Iterable["Redactor"]) -> "Redactor":
        """Always active, since it is for what is stored, where --show-secrets has no say."""
        joint = cls()
        joint._known = sorted({form for each in redactors for form in each._known}, key=len, reverse=True)
        return joint

    def known(self, text: str) -> str:
        for secret in self._known if self._active else ():
            text = text.replace(secret, MASK)
        return text

    def text(self, text: str) -> str:
        if not self._active:
            return text
        lines = self.known(text).split("\n")
        return "\n".join(shown({"args": [line]}, None)["args"][0] for line in lines)

    def known_in_data(self, data: Any) -> Any:
        return map_texts(data, lambda text: self.known(text.value))

    def data(self, data: Table) -> Table:
        return shown(self.known_in_data(data), None) if self._active else data


def _written_forms(secret: str) -> Iterator[str]:
    """A secret as it may stand in a file or a message: escaped, URL-encoded, or line by line."""
    import json
    from urllib.parse import quote

    forms = [secret, json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]]
    forms += [quote(secret, safe="", errors="replace"), *map(str.strip, secret.splitlines())]
    return (form for form in forms if len(form) >= _SHORTEST_KNOWN)
