"""Hides secrets in all that mcpctl shows: a reference stays as written, and a literal becomes `***`."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from mcpctl.config.references import (
    BadReference,
    Parts,
    Reference,
    Text,
    Values,
    map_texts,
    references_in,
)
from mcpctl.formats.secret_names import is_secret_name
from mcpctl.formats.secret_shapes import secret_spans
from mcpctl.formats.values import Table
from mcpctl.secrets.detect import Piece, default_name, literals_in, name_of, parts_of, pieces_of

MASK = "***"
_QUOTED_FLAG = re.compile(r"""(["'](--[\w-]+)["']\s*,\s*["'])(?!--)([^"']+)""")
_SHORTEST_KNOWN = 4  # Replacing anything shorter everywhere would shred the text around it.
_STARTS_AN_ESCAPE = re.compile(r"""[\\%&'"+]""")
_LONGEST_ESCAPE = 24  # An emoji's four bytes, escaped twice.
# In {"name": "API_KEY", "value": ...}, the name stands beside the value.
_NAMING_KEYS, _VALUE_KEYS = ("name", "key", "variable", "header", "field"), ("value", "values", "val")


def _masked(parts: Parts, name: str, values: Values | None) -> str:
    shown = []
    for piece in pieces_of(parts, name):
        for part in piece.parts:
            if isinstance(part, str):
                shown.append(MASK if piece.is_literal else part)
            else:
                shown.append(_shown_reference(part, piece, name, values))
    return "".join(shown)


def _shown_reference(reference: Reference, piece: Piece, under: str, values: Values | None) -> str:
    if values and not piece.is_secret:
        with suppress(BadReference):
            value = values.expand((reference,))
            names = [under, *(inner.name for inner in references_in((reference,)))]
            if not any(secret_spans(value, name) for name in names):
                return value
    name = default_name(reference, piece)
    if reference.default and any(literals_in(reference.default, name)):
        opening = reference.written[: reference.written.index(":-") + 2]
        return opening + _masked(reference.default, name, None) + reference.written[-1]
    return reference.written


def shown(config: Table, values: Values | None, *, show_secrets: bool = False) -> Table:
    """The entry for display: expanded with `values`, or as written without."""

    def show(text: Text) -> str:
        parts, name = parts_of(text), name_of(text)
        if values is None:
            is_plain = show_secrets or not any(literals_in(parts, name))
            return text.value if is_plain else _masked(parts, name, None)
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


def shown_data(data: Any, name: str = "", previous: Any = "") -> Any:
    """Any JSON, such as a tool's arguments. All that stands under a secret's name is masked, however deep."""
    if isinstance(data, list):
        return [shown_data(item, name, before) for before, item in zip(["", *data], data, strict=False)]
    if isinstance(data, dict):
        beside = next((data[key] for key in data if key.lower() in _NAMING_KEYS), "")
        return {key: shown_data(value, _name_for(key, name, str(beside))) for key, value in data.items()}
    is_pair = isinstance(previous, str) and " " not in previous and is_secret_name(previous)
    name = previous if is_pair and not is_secret_name(name) else name
    if isinstance(data, str):
        return _masked((data,), name, None)
    return MASK if type(data) in (int, float) and secret_spans(str(data), name) else data


def _name_for(key: str, above: str, beside: str) -> str:
    if is_secret_name(above):
        return "password"  # Which no value is too plain or too short for.
    if key.lower() in _VALUE_KEYS:
        return beside
    return "" if key.lower() in _NAMING_KEYS and is_secret_name(beside) and beside.isupper() else key


def shown_arguments(arguments: list[str]) -> list[str]:
    """A command line's words. A value that is joined to its flag is judged as if it stood alone."""
    words, previous = [], ""
    for word in arguments:
        joined = re.fullmatch(r"(?s)(args[+-]?=|--[\w-]+=|-[A-Za-z](?=.*[=:]))(.+)", word)
        prefix, value = joined.groups() if joined else ("", word)
        is_flag = prefix.startswith("-")
        words.append(prefix + _shown_argument(prefix.rstrip("=") if is_flag else previous, value))
        previous = word if is_flag else value
    return words


def _shown_argument(flag: str, value: str) -> str:
    """In JSON, a flag and its secret are two strings."""
    masked: str = shown({"args": [flag, value]}, None)["args"][1]
    return _QUOTED_FLAG.sub(lambda match: match[1] + _shown_argument(match[2], match[3]), masked)


class Redactor:
    """Masks free text: the secrets that it was told of, and whatever else looks like one."""

    def __init__(self, known: Iterable[str] = (), *, active: bool = True) -> None:
        self.forms: list[str] = []  # Of the secrets that it knows, longest first.
        self._active = active
        self.learn(known)

    def learn(self, secrets: Iterable[str]) -> None:
        if new := set(secrets).difference(self.forms):
            forms = {form for secret in new for form in written_forms(secret)}
            self.forms = sorted({*self.forms, *forms}, key=len, reverse=True)

    def learn_from(self, other: "Redactor") -> None:
        self.forms = Redactor.of_all([self, other]).forms

    @classmethod
    def of_all(cls, redactors: Iterable["Redactor"]) -> "Redactor":
        """Always active, since it is for what is stored, where --show-secrets has no say."""
        joint = cls()
        joint.forms = sorted({form for each in redactors for form in each.forms}, key=len, reverse=True)
        return joint

    def known(self, text: str) -> str:
        for secret in self.forms if self._active else ():
            text = text.replace(secret, MASK)
        for secret in self.forms if self._active and _STARTS_AN_ESCAPE.search(text) else ():
            longest_word, least_length, pattern = _escaped(secret)
            if pattern and len(text) >= least_length and longest_word in text:  # Compiling is slow.
                text = re.sub(pattern, MASK, text)
        return text

    def text(self, text: str) -> str:
        if not self._active:
            return text
        lines = self.known(text).split("\n")
        return "\n".join(shown({"args": [line]}, None)["args"][0] for line in lines)

    def known_in_data(self, data: Any) -> Any:
        return map_texts(data, lambda text: self.known(text.value))


def written_forms(secret: str) -> Iterator[str]:
    """A secret as it may stand in a file or a message: escaped, URL-encoded, or line by line."""
    import json
    from urllib.parse import quote

    forms = [secret, json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]]
    forms += [quote(secret, safe="", errors="replace"), *map(str.strip, secret.splitlines())]
    return (form for form in forms if len(form) >= _SHORTEST_KNOWN)


@lru_cache(maxsize=1024)
def _escaped(secret: str) -> tuple[str, int, str | None]:
    """A pattern for the secret in any language's quoting: all leave letters and digits as they are."""
    pieces = re.split(r"([A-Za-z0-9]+)", secret)
    words, gaps = pieces[1::2], pieces[2:-1:2]
    if (least_length := sum(map(len, words))) < _SHORTEST_KNOWN + 2 or words == [secret]:
        return "", 0, None
    parts = [words[0]]
    for gap, word in zip(gaps, words[1:], strict=True):
        has_escape = rf"(?=[^A-Za-z0-9]{{0,{len(gap)}}}{_STARTS_AN_ESCAPE.pattern})"
        escaped = rf"{has_escape}.{{1,{_LONGEST_ESCAPE * len(gap)}}}?"
        # Atomic, or a text that nearly fits would take exponential time.
        parts.append(rf"(?>(?:{re.escape(gap)}|{escaped}){word}(?![A-Za-z0-9]))")
    return max(words, key=len), least_length, "".join(parts)
