"""Reads a FILE argument, which may be a pipe, UTF-16, or a fenced block from a README."""

import re
import sys

from mcpctl.cli import output
from mcpctl.config.paths import absolute
from mcpctl.errors import Failed, NotFound
from mcpctl.formats.documents import decode, read_stream
from mcpctl.formats.syntax import Syntax
from mcpctl.state.state import State
from mcpctl.system.terminal import END_OF_INPUT, is_terminal

_FENCE = re.compile(r"(?m)^[ \t]*```\w*[ \t\r]*$")


def read_argument(file: str, state: State, syntax: Syntax) -> tuple[str, str]:
    """The text, and what to call it in a message."""
    label = "stdin" if file == "-" else file
    if file == "-" and is_terminal(sys.stdin):
        output.note(f"Paste it here, then press {END_OF_INPUT}.")
    try:
        if file == "-":
            content = read_stream(sys.stdin.buffer, label, syntax)
        else:
            with open(absolute(file, state.paths.start), "rb") as stream:
                content = read_stream(stream, label, syntax)
    except FileNotFoundError:
        raise NotFound(f"no such file: {file}") from None
    except OSError as error:
        raise Failed(f"cannot read {label}: {error.strerror}") from None
    return _unfenced(decode(content, label, any_unicode=True)), label


def _unfenced(text: str) -> str:
    """The one fenced block, at its own line numbers. A multi-line TOML string may hold fences of its own."""
    parts = _FENCE.split(text)
    if len(parts) != 3 or '"""' in parts[0] or "'''" in parts[0]:
        return text
    return "\n" * parts[0].count("\n") + parts[1]
