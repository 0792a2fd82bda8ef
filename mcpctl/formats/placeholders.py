"""Recognises what a README writes where its reader's own value belongs."""

import re

from mcpctl.formats.text import skip

_THING = r"(?:key|token|secret|password|id|path|url)"
# Compiled at first use: that takes milliseconds, and most commands never ask.
_ANYWHERE = rf"""(?ix)
    (?<![?\w]) < [a-z][a-z0-9 _./'-]{{1,60}} >                           # <token>
    | (?<=\{{\{{) (?-i:[A-Z][A-Z0-9_]+) (?=\}}\}})                       # {{{{ROOT}}}}
    | (?<![\w/\\-]) (?:[a-z]:)? [/\\]? (?:(?:absolute|full)[/\\])? path[/\\]to[/\\] [^\s:;,]*
    | (?:(?<=users[/\\])|(?<=/home/)) username (?![\w.-])
    | (?<![\w-]) (?:
        your[_-][a-z][a-z_-]* (?:\d[a-z_-]+)?                            # YOUR_API_KEY
        | your(?:api|user|pass|key|token|secret|domain|company|name)[a-z]*
        | [a-z_-]{{1,20}}[_-]your[_-][a-z_-]{{0,30}}{_THING} (?:[_-]here)?   # sk-your-key
        | [a-z_-]{{0,40}}{_THING} (?:[_-]goes)? [_-]here
        | (?:paste|insert|enter)[_-][a-z_-]{{0,30}}{_THING}
        | replace[_-](?:me|with[a-z_-]*)
        | [a-z]{{2,10}}(?:[_-][a-z]{{2,10}})?[_-] x{{3,}}[x_-]*              # ghp_xxxx
    ) (?![\w-])
    """
# These words are one only between marks. A single star would be a glob's, and `${` begins a reference.
_MARKED = r"""(?ix) (?<![\w$]) (?:[\[{(«]{1,4}|\*{2,4}|_{2,4}) \ ? (
        (?:your|insert|enter|paste) [ _-] [a-z][a-z _-]{0,40}?
        | (?:[a-z][a-z _-]{0,30}?)? (?:key|token|secret|password) (?:[ _-]here)?
    ) \ ? (?:[\]})»]|\*\*|__)"""
_MARKS = ("[]", "{}", "()", "<>", "«»", "**", "__", "%%")
_QUOTED = r'(?<=")[^"\\]{1,200}(?=\\*")'
_AROUND = r"(?:[A-Za-z]{1,10}[ _.:-]){0,3}\0(?:[ _.:/-]\0)*"  # As in sk-<key> and <user>:<password>.
_ALONE = (
    rf"(?i)x{{3,}}[x-]*|(?:[a-z]{{2,10}}[_-])?(?:\*{{3,}}|\.\.\.|…)|your [a-z ]{{0,30}}{_THING}(?: here)?"
)
_SIGNS = (
    "your",
    "here",
    "replace",
    "paste",
    "insert",
    "enter",
    "xxx",
    "path",
    "username",
    "...",
    "**",
    "__",
    *"<[{(«…",
)  # Each has one.
_SCHEME = re.compile(r"(?i)(?:(?:bearer|basic|token) +)?")

Span = tuple[int, int]


def placeholder_spans(text: str) -> list[Span]:
    folded = text.casefold()
    if not any(sign in folded for sign in _SIGNS):
        return []
    values = [(0, len(text)), *(match.span() for match in re.finditer(_QUOTED, text))]  # JSON has several.
    found = [(skip(_SCHEME, text, start), end) for start, end in values]
    found = [(start, end) for start, end in found if re.fullmatch(_ALONE, text[start:end])]
    if "</" not in text:  # Else it is markup.
        found += [match.span() for match in re.finditer(_ANYWHERE, text)]
        found += [match.span(1) for match in re.finditer(_MARKED, text)]
    spans: list[Span] = []
    for start, end in sorted(
        (_with_marks(text, *each) for each in found), key=lambda span: (span[0], -span[1])
    ):
        if not spans or start >= spans[-1][1]:
            spans.append((start, end))
    return spans


def _with_marks(text: str, start: int, end: int) -> Span:
    """With the brackets or stars around it, and the spaces inside those."""
    gap = int(text[start - 1 : start] == text[end : end + 1] == " ")
    while start > gap and text[start - gap - 1] + text[end + gap : end + gap + 1] in _MARKS:
        start, end, gap = start - gap - 1, end + gap + 1, 0
    return start, end


def is_placeholder(text: str) -> bool:
    """As a whole. A secret that merely has such a word in it is still a secret."""
    spans = placeholder_spans(text)
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    around = "\0".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return bool(spans and re.fullmatch(_AROUND, around))
