"""From a file's bytes to its data, within the limits, with errors that say where and why."""

import codecs
import json
import os
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import tomli

from mcpctl.errors import Failed, Invalid
from mcpctl.formats.values import Table, deeper_than

MAX_NESTING = 100
_WIDE_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}


@dataclass(frozen=True)
class Syntax:
    name: str
    max_mebibytes: int

    @property
    def max_bytes(self) -> int:
        return self.max_mebibytes * 2**20


TOML = Syntax("TOML", 4)
JSON = Syntax("JSON", 64)


@dataclass(frozen=True)
class Document:
    content: bytes | None  # None when there is no file.
    text: str
    data: Table

    @property
    def has_bom(self) -> bool:
        return (self.content or b"").startswith(codecs.BOM_UTF8)


def read_stream(stream: IO[bytes], label: str, syntax: Syntax) -> bytes:
    content = stream.read(syntax.max_bytes + 1)
    check_size(content, label, syntax)
    return content


def check_size(content: bytes, label: str, syntax: Syntax) -> None:
    if len(content) > syntax.max_bytes:
        raise Invalid(f"{label}: over the size limit of {syntax.max_mebibytes} MiB for {syntax.name}")


def read_bytes(path: Path, syntax: Syntax) -> bytes | None:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):  # Opening a pipe would hang.
            raise Invalid(f"{path}: not a regular file")
        with open(path, "rb") as stream:
            return read_stream(stream, str(path), syntax)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise Failed(f"cannot read {path}: {error.strerror}") from error


def decode(content: bytes, label: str, *, any_unicode: bool = False) -> str:
    """Files that get edited must be UTF-8. Input that is only read may be UTF-16 too."""
    wide = next((name for mark, name in _WIDE_MARKS.items() if content.startswith(mark)), None)
    if wide is None and b"\0" in content[:2] and content[:2].strip(b"\0"):
        wide = "UTF-16BE" if content[0] == 0 else "UTF-16LE"
    if wide and not any_unicode:
        raise Invalid(
            f"{label}: the file is {wide}, as Windows PowerShell writes it, and must be UTF-8",
            "Save it again as UTF-8.",
        )
    try:
        return content.decode(wide or "utf-8").removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Invalid(f"{label}:{line}: not valid {wide or 'UTF-8'}", "Save it again as UTF-8.") from None


def parse(text: str, label: str, syntax: Syntax, *, check_nesting: bool = True) -> Table:
    """No error quotes the text, which may hold secrets."""
    too_deep = Invalid(f"{label}: over the nesting limit of {MAX_NESTING} levels")
    try:
        data = _loads(text, syntax)
    except (tomli.TOMLDecodeError, json.JSONDecodeError) as error:
        raise Invalid(
            f"{label}:{error.lineno}:{error.colno}: invalid {syntax.name}: {error.msg.removesuffix(' at')}",
            _likely_cause(text, error.pos, error.msg),
        ) from None
    except RecursionError:
        raise too_deep from None
    except ValueError:
        raise Invalid(f"{label}: invalid {syntax.name}: a number is too long") from None
    if not isinstance(data, dict):
        raise Invalid(f"{label}: expected a JSON object at the top")
    if check_nesting and deeper_than(MAX_NESTING, data):
        raise too_deep
    return data


def _loads(text: str, syntax: Syntax) -> Any:
    if syntax is TOML:
        return tomli.loads(text)
    from mcpctl.formats import jsonc

    return jsonc.parse(text)


def _likely_cause(text: str, position: int, message: str) -> str:
    here = text[position : position + 1]
    if text.startswith(("<<<<<<<", "=======", ">>>>>>>"), position):
        return "That line is a merge conflict marker. Resolve the conflict."
    if text.startswith("```", position):
        return "That line is a Markdown fence. Delete it."
    if here == "\r":
        return "A line ends in a lone CR. Save the file with LF or CRLF line endings."
    if here and here in "\u201c\u201d\u2018\u2019":
        return "That is a typographic quote. Type a plain one."
    if here and not here.isascii() and not here.isprintable():
        return f"That is the invisible character U+{ord(here):04X}. Delete it, or type a plain space."
    if "escape" in message.lower() or "hex value" in message:
        return "Inside double quotes, write each backslash twice."
    if not text[position:].strip():
        return "The file ends too early. Look for a bracket or a quote that is not closed."
    if message == "Invalid value" and here.isalpha():
        return "Text must be in quotes."
    return "Fix that line, then run the command again."


def load(path: Path, syntax: Syntax) -> Document:
    content = read_bytes(path, syntax)
    if content is None:
        return Document(None, "", {})
    text = decode(content, str(path))
    return Document(content, text, parse(text, str(path), syntax))
