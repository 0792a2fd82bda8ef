"""What is valid, and still keeps a server from working as its author meant."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from typing import NamedTuple

from mcpctl.config.references import WORKSPACE, Text, parse_leniently, texts_of
from mcpctl.formats.placeholders import placeholder_spans
from mcpctl.formats.secret_shapes import secret_spans
from mcpctl.formats.values import Table
from mcpctl.secrets.detect import name_of
from mcpctl.system.programs import which

_SHELL_SYNTAX = re.compile(r"[|;`]|&&|\$\(|\s(?:\d?>|< )")

# A password may hold %WORD% anywhere, and as a whole word it is also a pattern in SQL.
_AFTER_A_VARIABLE = r"$|[\\/;\s]" if sys.platform == "win32" else r"[\\/]"
PERCENT_VARIABLE = rf"(?<![^\s=;])%(?P<percent>[A-Z][A-Z0-9_]+)%(?={_AFTER_A_VARIABLE})"


class Placeholder(NamedTuple):
    text: Text
    word: str


def placeholders(config: Table) -> list[Placeholder]:
    return [
        Placeholder(text, word)
        for text in texts_of(config)
        if text.expands
        for word in dict.fromkeys(_placeholders_in(text))
    ]


def _placeholders_in(text: Text) -> Iterator[str]:
    for part in parse_leniently(text.value):
        if isinstance(part, str) and (spans := list(placeholder_spans(part))):
            secrets = secret_spans(part, name_of(text) if part == text.value else "")
            yield from (
                part[start:end]
                for start, end in spans
                if not any(first < end and start < last for first, last in secrets)
            )


def holds_a_command_line(command: object) -> bool:
    """A path may have spaces too, and be that of another machine."""
    parts = parse_leniently(command) if isinstance(command, str) else ()
    words = "".join(part if isinstance(part, str) else "/" for part in parts).split()
    if len(words) < 2 or which(str(command)):
        return False
    return not re.search(r"[/\\]", words[0]) or words[1].startswith("-") or os.path.isfile(words[0])


def words_of(line: str) -> list[str] | None:
    """None for a line that only a shell can run. A backslash is taken for part of a Windows path."""
    if _SHELL_SYNTAX.search(line) or re.search(r"\$\{[^}]*\s", line):
        return None
    try:
        return shlex.split(line.replace("\\", "\\\\") if "'" not in line else line)
    except ValueError:
        return None


def unexpanded_tildes(config: Table) -> list[str]:
    texts = [text for text in texts_of(config) if text.path[0] in ("args", "env")]
    return [text.field for text in texts if re.match(r"(?:--?[\w-]+=)?~(?:/|$)", text.value)]


def percent_variables(config: Table) -> list[str]:
    texts = [] if "/c" in config.get("args", []) else texts_of(config)
    return [text.field for text in texts if text.expands and re.search(PERCENT_VARIABLE, text.value)]


def escapes_in_paths(config: Table) -> list[str]:
    """Where a backslash of a Windows path was read as an escape."""
    return [text.field for text in texts_of(config) if re.search(r"(?:^|=)[A-Za-z]:[\b\f\n\r\t]", text.value)]


def references_in_header_command(config: Table) -> list[str]:
    """Those of ours that its shell does not know."""
    line = str(config.get("http_headers_helper", ""))
    return re.findall(rf"\$\{{(?:(?:secret|env):[\w.-]+|{WORKSPACE})\}}", line)


def looks_like_sse(url: object) -> bool:
    return isinstance(url, str) and bool(re.match(r"[^?#]*[^/]/sse/*(?:[?#]|$)", url))
