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
from mcpctl.problem import Code
from mcpctl.secrets.detect import has_secret, name_of
from mcpctl.system.programs import which

_SHELL_SYNTAX = re.compile(r"[|;`]|&&|\$\(|\s(?:\d?>|< )")

# A password may hold %WORD% anywhere, and as a whole word it is also a pattern in SQL.
_AFTER_A_VARIABLE = r"$|[\\/;\s]" if sys.platform == "win32" else r"[\\/]"
PERCENT_VARIABLE = rf"(?<![^\s=;])%(?P<percent>[A-Z][A-Z0-9_]+)%(?={_AFTER_A_VARIABLE})"
LEADING_TILDE = r"(?:--?[\w-]+=)?~(?:/|$)"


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
        if isinstance(part, str) and (spans := placeholder_spans(part)):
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


def looks_like_sse(url: object) -> bool:
    return isinstance(url, str) and bool(re.match(r"[^?#]*[^/]/sse/*(?:[?#]|$)", url))


class Pitfall(NamedTuple):
    code: Code
    sentence: str  # With {} for the entry.
    command: tuple[str, ...] = ()  # One of ours that follows the sentence, and its arguments after the name.
    is_certain: bool = False  # Otherwise the author may mean it.


_PLACEHOLDER = Pitfall(
    "placeholder",
    "there is still a placeholder in {}. Put your own value there with set, or:",
    ("edit",),
    True,
)
_COMMAND_LINE = Pitfall(
    "command-line",
    "the command of {} is a whole line, and no shell runs it. Give the program alone, then args.",
    is_certain=True,
)
_NOT_FOR_A_SHELL = Pitfall(
    "plain-text",
    "a shell runs the header command of {}, and knows no such reference. "
    "For a secret: $(mcpctl secret get X)",
    is_certain=True,
)
_TILDE = Pitfall(
    "plain-text", "~ is plain text in {}. Unless the server expands it by itself, write ${HOME} in its place."
)
_PERCENT = Pitfall("plain-text", "%NAME% is plain text in {}. For a variable, write ${NAME} in its place.")
_ESCAPE = Pitfall(
    "backslash",
    "a backslash was read as an escape in a path of {}. Write each one twice, or use forward slashes.",
)
_SSE = Pitfall(
    "sse-url", "the url of {} ends in /sse, and is taken for HTTP. For an SSE server:", ("set", "type=sse")
)
_IN_ARGS = Pitfall(
    "exposed-secret",
    "other users can see a secret in the args of {} in the process list. If the server can, give it in env.",
)


def pitfalls_in(config: Table) -> Iterator[tuple[Pitfall, str]]:
    """Each with the part of the entry that has it."""
    yield from ((_PLACEHOLDER, f"{word} in {text.field}") for text, word in placeholders(config))
    for text in texts_of(config):
        if text.path[0] in ("args", "env") and re.match(LEADING_TILDE, text.value):
            yield _TILDE, text.field
        if text.expands and re.search(PERCENT_VARIABLE, text.value) and "/c" not in config.get("args", []):
            yield _PERCENT, text.field
        if re.search(r"(?:^|=)[A-Za-z]:[\b\f\n\r\t]", text.value):
            yield _ESCAPE, text.field
    yield from ((_NOT_FOR_A_SHELL, reference) for reference in references_in_header_command(config))
    if holds_a_command_line(config.get("command")):
        yield _COMMAND_LINE, ""
    if looks_like_sse(config.get("url")) and "type" not in config:
        yield _SSE, ""
    if "command" in config and has_secret({"args": config.get("args", [])}):
        yield _IN_ARGS, ""


def references_in_header_command(config: Table) -> list[str]:
    """Those of ours that its shell does not know."""
    line = str(config.get("http_headers_helper", ""))
    return re.findall(rf"\$\{{(?:(?:secret|env):[\w.-]+|{WORKSPACE})\}}", line)
