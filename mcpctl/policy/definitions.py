"""A tool as a lock holds it: all that it tells the model, and nothing that differs between teammates."""

import inspect
import json
import re
from collections.abc import Callable, Iterable
from typing import Any

from mcpctl.formats.documents import MAX_NESTING
from mcpctl.formats.text import visible
from mcpctl.formats.values import Table, deeper_than, digest, without
from mcpctl.secrets.mask import Redactor

Definition = dict[str, str]
Definitions = dict[str, Definition]  # By the tool's name.

UNMASKED = "unmasked_hash"
_TEXTS = ("title", "description")
_DATA = {"inputSchema": "input_schema", "outputSchema": "output_schema", "annotations": "annotations"}
_UNORDERED = ("required", "enum", "type")
_LONGEST_WORD, _SHORTEST_VALUE = 10, 6
_PLACE = re.compile(r"(?:/|[A-Za-z]:[/\\]|\w+://)[^\n]{2,}")


def _is_plain_word(text: str) -> bool:
    """To mask a password such as "postgres" wherever that word stands would give it away."""
    return text.isalpha() and len(text) <= _LONGEST_WORD


class Normaliser:
    def __init__(self, secrets: Iterable[str], variables: Iterable[str], words: Iterable[str]) -> None:
        """`variables` are their values. Of the other `words` of a launch, only paths and addresses count."""
        self._secrets = Redactor(secret for secret in secrets if not _is_plain_word(secret))
        values = [each for each in variables if len(each) >= _SHORTEST_VALUE and not _is_plain_word(each)]
        self._stand_ins = dict.fromkeys(values, "<value>")
        self._stand_ins |= {
            each.rstrip("/\\"): "<path>" for each in [*values, *words] if _PLACE.fullmatch(each)
        }
        own = "|".join(map(re.escape, sorted(filter(None, self._stand_ins), key=len, reverse=True)))
        self._own = re.compile(rf"(?<![\w/.-])(?:{own or '(?!)'})(?![\w-])")

    def finds_a_secret(self, text: str) -> bool:
        return self._secrets.known(text) != text

    def name(self, tool: Table) -> str:
        return _encodable(self._secrets.known(tool["name"]))

    def definition(self, tool: Table) -> Definition:
        """A value such as /app or us-east-1 may be an example, in a text that is the same for everyone.

        So where one is masked, a hash of the text as it was goes along.
        """
        masked = self._definition(tool, lambda text: self._own.sub(lambda m: self._stand_ins[m[0]], text))
        whole = self._definition(tool, str)
        return masked if masked == whole else masked | {UNMASKED: digest(whole)}

    def _definition(self, tool: Table, mask: Callable[[str], str]) -> Definition:
        def clean(text: str) -> str:
            text = mask(self._secrets.known(text))
            # Python 3.13 takes the indentation out of a docstring, and earlier versions leave it in.
            return _encodable(inspect.cleandoc("\n".join(line.rstrip(" \t\r") for line in text.split("\n"))))

        def plain(value: Any, key: str = "") -> Any:
            if isinstance(value, dict):
                return {clean(name): plain(child, name) for name, child in value.items()}
            if isinstance(value, list):
                items = [plain(item) for item in value]
                return sorted(items, key=repr) if key in _UNORDERED else items
            if isinstance(value, float) and value.is_integer():
                return int(value)
            return clean(value) if isinstance(value, str) else value

        found = {key: clean(tool.get(key, "")) for key in _TEXTS}
        for theirs, ours in _DATA.items():
            data = {key: value for key, value in tool.get(theirs, {}).items() if value is not None}
            if deeper_than(MAX_NESTING, data):
                found[ours] = f"nested too deeply to show, with the hash {digest(data)}"
            elif data:
                text = json.dumps(plain(data), indent=2, sort_keys=True, ensure_ascii=False)
                found[ours] = visible(text, keep="\n")
        return {key: text for key, text in found.items() if text}


def shown_part(definition: Definition) -> Definition:
    return without(definition, UNMASKED)


def is_same(left: Definition, right: Definition) -> bool:
    if shown_part(left) == shown_part(right):
        return True
    return left.get(UNMASKED, digest(left)) == right.get(UNMASKED, digest(right))


def _encodable(text: str) -> str:
    """JSON can hold half a character, and no file can."""
    return text.encode(errors="backslashreplace").decode()
