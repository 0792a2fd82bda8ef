"""Recognises what a README writes where its reader's own value belongs."""

import re
from collections.abc import Iterator

from mcpctl.formats.text import skip

_THING = r"(?:key|token|secret|password|id|path|url)"
# Compiled at first use: that takes milliseconds, and most commands never ask.
_ANYWHERE = rf"""(?ix)
    (?<![?\w]) < [a-z][a-z0-9 _./'-]{{1,60}} >                           # <token>
    | \{{\{{ (?-i:[A-Z][A-Z0-9_]+) \}}\}}                                # {{{{ROOT}}}}
    | (?<![\w/\\-]) (?:[a-z]:)? [/\\]? (?:(?:absolute|full)[/\\])? path[/\\]to[/\\] [^\s:;,]*
    | (?:(?<=users[/\\])|(?<=/home/)) username (?![\w.-])
    | \[your\ [a-z ]{{1,30}}\]
    | (?<![\w-]) [\[{{]? (?:
        your[_-][a-z][a-z_-]* (?:\d[a-z_-]+)?                            # YOUR_API_KEY
        | your(?:api|user|pass|key|token|secret|domain|company|name)[a-z]*
        | [a-z_-]{{1,20}}[_-]your[_-][a-z_-]{{0,30}}{_THING} (?:[_-]here)?   # sk-your-key
        | [a-z_-]{{0,40}}{_THING} (?:[_-]goes)? [_-]here
        | replace[_-](?:me|with[a-z_-]*)
        | [a-z]{{2,10}}(?:[_-][a-z]{{2,10}})?[_-] x{{3,}}[x_-]*              # ghp_xxxx
    ) (?![\w-]) (?:(?<=\w)[\]}}](?![\]}}]))?
    """
_ALONE = (
    rf"(?i)x{{3,}}[x-]*|(?:[a-z]{{2,10}}[_-])?(?:\*{{3,}}|\.\.\.|…)|your [a-z ]{{0,30}}{_THING}(?: here)?"
)
_SIGNS = ("<", "{{", "path", "username", "your", "here", "replace", "xxx", "***", "...", "…")  # Each has one.
_SCHEME = re.compile(r"(?i)(?:(?:bearer|basic|token) +)?")


def placeholder_spans(text: str) -> Iterator[tuple[int, int]]:
    folded = text.casefold()
    if not any(sign in folded for sign in _SIGNS):
        return
    start = skip(_SCHEME, text, 0)
    if re.fullmatch(_ALONE, text[start:]):
        yield start, len(text)
    elif "</" not in text:  # Else it is markup.
        yield from (match.span() for match in re.finditer(_ANYWHERE, text))


def is_placeholder(text: str) -> bool:
    """As a whole. A secret that merely has such a word in it is still a secret."""
    return next(placeholder_spans(text), None) == (skip(_SCHEME, text, 0), len(text))
