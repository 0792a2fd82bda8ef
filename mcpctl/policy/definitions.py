"""A tool as a lock holds it: all that it tells the model, and nothing that differs between teammates."""

import inspect
import json
import re
from collections.abc import Iterable
from typing import Any

from mcpctl.formats.documents import MAX_NESTING
from mcpctl.formats.text import visible
from mcpctl.formats.values import Table, deeper_than, digest
from mcpctl.secrets.mask import Redactor

Definition = dict[str, str]
Definitions = dict[str, Definition]  # By the tool's name.

PATH = "<path>"
_TEXTS = ("title", "description")
_DATA = {"inputSchema": "input_schema", "outputSchema": "output_schema", "annotations": "annotations"}
_UNORDERED = ("required", "enum", "type")
_LONGEST_WORD = 10
_PLACE = re.compile(r"(?:/|[A-Za-z]:[/\\]|\w+://)[^\n]{2,}")


class Normaliser:
    def __init__(self, secrets: Iterable[str], values: Iterable[str]) -> None:
        """Those of `values` that are paths or addresses are taken for this machine's."""
        # To mask a password such as "postgres" wherever that word stands would give it away.
        self._secrets = Redactor(s for s in secrets if not (s.isalpha() and len(s) <= _LONGEST_WORD))
        places = sorted({each.rstrip("/\\") for each in values if _PLACE.fullmatch(each)}, key=len)[::-1]
        self._places = re.compile(rf"(?<![\w/.-])(?:{'|'.join(map(re.escape, places)) or '(?!)'})(?![\w-])")

    def name(self, tool: Table) -> str:
        return _encodable(self._secrets.known(tool["name"]))

    def definition(self, tool: Table, *, keep_paths: bool = False) -> Definition:
        def clean(text: str) -> str:
            text = self._secrets.known(text if keep_paths else self._places.sub(PATH, text))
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


def _encodable(text: str) -> str:
    """JSON can hold half a character, and no file can."""
    return text.encode(errors="backslashreplace").decode()
