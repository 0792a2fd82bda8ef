"""References in a server's text: `${VAR}`, `${VAR:-default}`, `${workspaceFolder}` and `${secret:NAME}`."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from mcpctl.config.model import keys_where
from mcpctl.formats.documents import MAX_NESTING
from mcpctl.formats.values import KeyPath, Table
from mcpctl.system.variables import value_of

EXPANDING_KEYS = frozenset(keys_where(expands=True))
VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
SECRET_NAME = re.compile(r"[A-Za-z0-9_.-]+")
HOME_FOLDER = "${HOME:-${USERPROFILE}}"  # On every system.
WORKSPACE = "workspaceFolder"

_TOKEN = re.compile(
    rf"\$\$[{{<]|\$(?P<open>[{{<])(?:secret:(?!-)(?P<secret>{SECRET_NAME.pattern})|"
    rf"(?P<variable>{VARIABLE_NAME.pattern})(?P<default>:-)?)?|[}}>]"
)
_CLOSER = {"{": "}", "<": ">"}


@dataclass(frozen=True, slots=True)
class Reference:
    kind: Literal["variable", "secret", "workspace"]
    name: str
    default: "Parts | None"
    written: str


Parts = tuple[str | Reference, ...]


class BadReference(ValueError):
    """Its text says what is wrong, and quotes no value."""


class UnsetVariable(BadReference):
    def __init__(self, name: str) -> None:
        super().__init__(f"needs the variable {name}, which is not set")
        self.name = name


_MALFORMED = "has a '${' that starts no reference; write ${VAR} or ${VAR:-default}, or $${ for plain text"


@lru_cache(1024)  # A sync reads each text once for every client.
def parse(text: str) -> Parts:
    if "$" not in text:
        return (text,) if text else ()
    return _Parser(text).parts(0, None, 0)[0]


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.unclosed: set[int] = set()  # Remembered, or nested `$<A:-` would take exponential time.

    def parts(self, position: int, closer: str | None, depth: int) -> tuple[Parts, int | None]:
        """Up to `closer`. The position after it is None when it never comes."""
        if depth > MAX_NESTING:
            raise BadReference(f"has references over the nesting limit of {MAX_NESTING} levels")
        text, parts, plain = self.text, list[str | Reference](), list[str]()
        end: int | None = None
        while token := _TOKEN.search(text, position):
            plain.append(text[position : token.start()])
            position = token.end()
            if token[0] == closer:
                end = position
                break
            if not token["open"]:
                plain.append(token[0][1:] or token[0])
            elif found := self._reference(token, depth):
                parts += ["".join(plain), found[0]]
                plain, position = [], found[1]
            elif token["open"] == "{":
                raise BadReference(_MALFORMED)
            else:
                plain.append(token[0])
        else:
            plain.append(text[position:])
        return tuple(part for part in (*parts, "".join(plain)) if part), end

    def _reference(self, token: re.Match[str], depth: int) -> tuple[Reference, int] | None:
        name, closer = token["secret"] or token["variable"], _CLOSER[token["open"]]
        default, end = None, token.end() + 1 if self.text.startswith(closer, token.end()) else None
        if token["default"] and token.start() not in self.unclosed:
            default, end = self.parts(token.end(), closer, depth + 1)
        if not name or end is None:
            self.unclosed.add(token.start())
            return None
        kind: Any = "secret" if token["secret"] else "workspace" if name == WORKSPACE else "variable"
        return Reference(kind, name, default, self.text[token.start() : end]), end


def parse_leniently(text: str) -> Parts:
    try:
        return parse(text)
    except BadReference:
        return (text,)


def escape(plain: str) -> str:
    """Text that expands to `plain`."""
    return re.sub(r"\$(?=\{|<[A-Za-z_])|(?<=\$)\$(?=<)", "$$", plain)


def references_in(parts: Parts) -> Iterator[Reference]:
    for part in parts:
        if isinstance(part, Reference):
            yield part
            yield from references_in(part.default or ())


@dataclass(frozen=True, eq=False, repr=False)
class Values:
    variables: Mapping[str, str]
    root: Path
    secret: Callable[[str], str] | None = None  # Without it, a stored secret stays as written.

    def expand(self, parts: Parts) -> str:
        return "".join(part if isinstance(part, str) else self._value_of(part) for part in parts)

    def _value_of(self, reference: Reference) -> str:
        if reference.kind == "workspace":
            return str(self.root)
        if reference.kind == "secret":
            return self.secret(reference.name) if self.secret else reference.written
        value = value_of(self.variables, reference.name)
        if not value and reference.default is not None:
            return self.expand(reference.default)
        if value is None:
            raise UnsetVariable(reference.name)
        return value


@dataclass(slots=True)
class Text:
    """One string of an entry."""

    path: KeyPath
    value: str
    previous: str = ""  # The item before it in a list.

    @property
    def field(self) -> str:
        return ".".join(self.path)

    @property
    def expands(self) -> bool:
        return self.path[0] in EXPANDING_KEYS


def map_texts(value: Any, change: Callable[[Text], str], path: KeyPath = (), previous: Any = "") -> Any:
    if isinstance(value, str):
        return change(Text(path, value, previous if isinstance(previous, str) else ""))
    if isinstance(value, dict):
        return {key: map_texts(child, change, (*path, key)) for key, child in value.items()}
    if isinstance(value, list):
        return [
            map_texts(item, change, path, before) for before, item in zip(["", *value], value, strict=False)
        ]
    return value


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """Quicker than `map_texts`, where a string's place does not matter."""
    if isinstance(value, dict):
        return {key: map_strings(child, change) for key, child in value.items()}
    if isinstance(value, list):
        return [map_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def texts_of(config: Table) -> list[Text]:
    found = []

    def note(text: Text) -> str:
        found.append(text)
        return ""

    map_texts(config, note)
    return found


def references_of(config: Table) -> Iterator[Reference]:
    for text in texts_of(config):
        if text.expands:
            yield from references_in(parse_leniently(text.value))


def reference_problems(config: Table, values: Values | None) -> list[str]:
    """Without `values`, only what is wrong on every machine."""
    return list(_bad_references(config, values))


def unset_variables(config: Table, values: Values) -> dict[str, str]:
    """Their names, by the message for each."""
    found = _bad_references(config, values)
    return {message: error.name for message, error in found.items() if isinstance(error, UnsetVariable)}


def _bad_references(config: Table, values: Values | None) -> dict[str, BadReference]:
    found = {}
    for text in texts_of(config):
        if text.expands and "$" in text.value:
            try:
                parts = parse(text.value)
                if values:
                    values.expand(parts)
            except BadReference as error:
                found[f"{text.field} {error}"] = error
    return found


def expanded(config: Table, values: Values) -> Table:
    return dict(map_texts(config, lambda t: values.expand(parse(t.value)) if t.expands else t.value))
