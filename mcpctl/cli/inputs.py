"""Reads a FILE argument, which may be a pipe, UTF-16, or a fenced block from a README."""

import re
import sys

from mcpctl.cli import output
from mcpctl.config.places import absolute
from mcpctl.config.workspace import Workspace
from mcpctl.errors import Failed, NotFound
from mcpctl.files.documents import Syntax, decode, read_stream

_FENCED = re.compile(r"\A\s*```\w*[ \t]*\r?\n(.*)```\s*\Z", re.DOTALL)


def read_argument(file: str, workspace: Workspace, syntax: Syntax) -> tuple[str, str]:
    """The text, and what to call it in a message."""
    label = "stdin" if file == "-" else file
    if file == "-" and sys.stdin.isatty():
        output.note("Paste it here, then press Ctrl-D.")
    try:
        if file == "-":
            content = read_stream(sys.stdin.buffer, label, syntax)
        else:
            with open(absolute(file, workspace.places.start), "rb") as stream:
                content = read_stream(stream, label, syntax)
    except FileNotFoundError:
        raise NotFound(f"no such file: {file}") from None
    except OSError as error:
        raise Failed(f"cannot read {label}: {error.strerror}") from None
    return _FENCED.sub(r"\n\1", decode(content, label, any_unicode=True)), label
