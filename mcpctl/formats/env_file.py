"""Reads a dotenv file. A `$` in it is plain text, as in the clients that read such files."""

import io
from pathlib import Path

from mcpctl.errors import InvalidFile
from mcpctl.formats import documents
from mcpctl.formats.toml import TOML


def load(path: Path) -> dict[str, str] | None:
    """None when there is no file. A line that the library would pass over is an error."""
    from dotenv.parser import parse_stream

    content = documents.read_bytes(path, TOML)  # With the size limit of our own files.
    if content is None:
        return None
    variables = {}
    text = documents.decode(content, str(path), any_unicode=True)
    for name, value, original, is_malformed in parse_stream(io.StringIO(text, newline=None)):
        if is_malformed or "\0" in original.string or (name and "=" in name):
            blank = original.string[: len(original.string) - len(original.string.lstrip())]
            hint = "Write NAME=value. Close each quote, and put a \\ before one of its kind inside the value."
            raise InvalidFile(path, "this is no variable", hint, original.line + blank.count("\n"))
        if name and value is not None:
            variables[name] = value
    return variables
