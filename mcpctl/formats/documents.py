"""From a file's bytes to its data, within the limits, with errors that say where and why."""

import codecs
import json
import os
import stat
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

from mcpctl.errors import Failed, InvalidFile
from mcpctl.formats.syntax import Malformed, Syntax
from mcpctl.formats.values import Table, deeper_than, digest_of_bytes
from mcpctl.system.files import when_free

MAX_NESTING = 100
CONFLICT = "That line is a merge conflict marker. Resolve the conflict."


@dataclass(frozen=True)
class Document:
    content: bytes | None  # None when there is no file.
    text: str
    data: Table

    @cached_property
    def digest(self) -> str | None:
        return None if self.content is None else digest_of_bytes(self.content)

    @property
    def has_bom(self) -> bool:
        return (self.content or b"").startswith(codecs.BOM_UTF8)


NO_FILE = Document(None, "", {})


def read_stream(stream: IO[bytes], label: str, syntax: Syntax) -> bytes:
    content = stream.read(syntax.max_bytes + 1)
    check_size(content, label, syntax)
    return content


def check_size(content: bytes, label: str, syntax: Syntax) -> None:
    if len(content) > syntax.max_bytes:
        raise InvalidFile(label, f"over the size limit of {syntax.max_mebibytes} MiB for {syntax.name}")


def read_bytes(path: Path, syntax: Syntax) -> bytes | None:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):  # Opening a pipe would hang.
            raise InvalidFile(path, "not a regular file")
        with when_free(lambda: open(path, "rb")) as stream:
            return read_stream(stream, str(path), syntax)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise Failed(f"cannot read {path}: {error.strerror}", code="unreadable", file=path) from error


def decode(content: bytes, label: str, *, any_unicode: bool = False) -> str:
    """Files that get edited must be UTF-8. Input that is only read may be UTF-16 too."""
    encoding = json.detect_encoding(content)
    name, hint = encoding.removesuffix("-sig").upper(), "Save it again as UTF-8."
    if name != "UTF-8" and not any_unicode:
        raise InvalidFile(
            label, f"the file is {name}, as Windows PowerShell writes it, and must be UTF-8", hint
        )
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidFile(label, f"not valid {name}", hint, line) from None


def parse(text: str, label: str, syntax: Syntax, *, check_nesting: bool = True) -> Table:
    """No error quotes the text, which may hold secrets."""
    too_deep = InvalidFile(label, f"over the nesting limit of {MAX_NESTING} levels")
    try:
        data = syntax.parse(text)
    except Malformed as error:
        problem = f"invalid {syntax.name}: {error.problem}"
        raise InvalidFile(label, problem, _likely_cause(error), error.line, error.column) from None
    except RecursionError:
        raise too_deep from None
    except ValueError:
        raise InvalidFile(label, f"invalid {syntax.name}: a number is too long") from None
    if not isinstance(data, dict):
        raise InvalidFile(label, f"expected a {syntax.name} object at the top")
    if check_nesting and deeper_than(MAX_NESTING, data):
        raise too_deep
    return data


def _likely_cause(error: Malformed) -> str:
    message, rest, here = error.problem, error.rest, error.rest[:1]
    if rest.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        return CONFLICT
    if rest.startswith("```"):
        return "That line is a Markdown fence. Delete it."
    if here == "\r":
        return "A line ends in a lone CR. Save the file with LF or CRLF line endings."
    if here == "\t":
        return "That is a tab. Type spaces instead."
    if here and here in "\u201c\u201d\u2018\u2019":
        return "That is a typographic quote. Type a plain one."
    if here and not here.isascii() and not here.isprintable():
        return f"That is the invisible character U+{ord(here):04X}. Delete it, or type a plain space."
    if "escape" in message.lower() or "hex" in message:
        return "Inside double quotes, write each backslash twice."
    if not rest.strip():
        return "The file ends too early. Look for a bracket or a quote that is not closed."
    if message == "Invalid value" and here.isalpha():
        return "Text must be in quotes."
    return "Fix that line, then run the command again."


def load(path: Path, syntax: Syntax) -> Document:
    content = read_bytes(path, syntax)
    return NO_FILE if content is None else from_bytes(content, str(path), syntax)


def from_bytes(content: bytes, label: str, syntax: Syntax) -> Document:
    check_size(content, label, syntax)
    text = decode(content, label)
    return Document(content, text, parse(text, label, syntax))
