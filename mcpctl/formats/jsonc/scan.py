"""Finds the comments and trailing commas that keep a text from being strict JSON."""

import re

from mcpctl.formats.text import skip

# An open string or comment runs to the end, so that no position is tried twice.
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"?'
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|//[^\r\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_STRING_OR_TRAILING_COMMA = re.compile(rf"{_STRING}|[\[{{,]\s*,|,(?=\s*[\]}}])", re.DOTALL)
_VISIBLE = re.compile(r"[^\r\n]")
GAP = re.compile(r"(?:[ \t\r\n]+|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)


def _blank_comment(match: re.Match[str]) -> str:
    token = match.group()
    is_open_comment = token.startswith("/*") and not token[2:].endswith("*/")
    return token if token[0] == '"' or is_open_comment else _VISIBLE.sub(" ", token)


def as_strict(text: str) -> str:
    """The text with spaces for its comments and trailing commas. Every position stays."""
    text = _STRING_OR_COMMENT.sub(_blank_comment, text)
    return _STRING_OR_TRAILING_COMMA.sub(lambda match: " " if match[0] == "," else match[0], text)


def comments_in(text: str) -> list[str]:
    """With single spaces, so that one reads the same in any indentation and with any line ending."""
    return [" ".join(token.split()) for token in _STRING_OR_COMMENT.findall(text) if token[0] != '"']


def is_blank(text: str) -> bool:
    return skip(GAP, text, 0) == len(text)
