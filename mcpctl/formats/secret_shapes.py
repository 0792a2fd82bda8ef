"""Recognises secrets in text, by the name that they go under and by their shape."""

import re
from collections.abc import Iterator
from functools import lru_cache

from mcpctl.formats.placeholders import is_placeholder

Span = tuple[int, int]

HOLE = "\ufffc"  # Stands for a reference while the text around it is looked at.

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORD = re.compile(
    r".*(?:token|secret|passw(?:or)?d|passphrase|credential|cookie|authorization|"
    r"(?:api|access|private|secret|license|master|app)key)s?|key|keys|pass|pwd|pat|auth|bearer|jwt|sig|signature"
)
_PASSWORD_WORD = re.compile(r"(?i)pass|pwd|secret")
_HARMLESS_LAST_WORD = re.compile(
    "files?|path|dir|directory|folder|url|uri|endpoint|host|port|id|names?|vars?|env|type|mode|method|"
    "provider|count|limit|length|size|ttl|timeout|expiry|lifetime|enabled|required|prefix|scopes?|store|"
    "source|command|cmd|user|username|email|region|domain|issuer|audience|server"
)
_HARMLESS_FIRST_WORD = re.compile("max|min|num|no|use|enable|disable|skip|allow|require|public|sort")
_NOT_A_SECRET = re.compile(
    r"(?i)|true|false|yes|no|on|off|none|null|oauth2?|basic|bearer|auto|"
    r"(?:bearer )?(?:(?-i:\$[A-Z_][A-Z0-9_]*)|%\w+%|\$\{[\w.:]+\}|\{(?:env|file):[^}]+\})|op://.*"
)
_PATH = re.compile(rf"(?:~|\.\.?|[A-Za-z]:|{HOLE})[/\\].*|/[\w.@ /-]*")
_RANDOM_LOOKING = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)(?:[A-Za-z0-9/]{20,}|/[\w-]{12,})")
_NEEDS_A_LOOK = re.compile(r"[=:\s]|[\w-]{16}")

_VENDOR = re.compile(
    r"(?<![A-Za-z0-9])(?:gh[pousr]_[A-Za-z0-9]{16,}|github_pat_\w{16,}|glpat-[\w-]{16,}|"
    r"sk-(?=[\w-]{0,60}[0-9A-Z])[\w-]{16,}|[sr]k_(?:live|test)_\w{10,}|xox[abeprs]-[\w-]{10,}|xapp-[\w-]{10,}|"
    r"A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|(?:hf|npm|ntn|sbp|gsk|lin_api)_[A-Za-z0-9]{20,}|"
    r"(?:pypi|tvly|pplx|ctx7sk)-[\w-]{24,}|sntry[su]_\S{20,}|figd_[\w-]{20,}|"
    r"(?<![_-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)|-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----(?s:.*)"
)
_URL_PASSWORD = re.compile(r"://[^/\s:@]{0,200}:((?!\d*[/?#]|\ufffc/)[^\s]{1,500}?)@(?![^/\s]{0,200}@)")
_URL_TOKEN = re.compile(r"://([\w-]{24,})@")
_BEARER = re.compile(r"\bBearer ([\w.~+/=-]{8,})")
_NAMED = re.compile(
    r"""(?<![\w.-])(?P<name>-{0,2}[A-Za-z][\w.-]{0,80})"""
    r"""(?P<sign>["']?[ \t]*=[ \t]*|["']:[ \t]*|:[ \t]+|:(?!//)|[ \t]+)"""
)
_VALUE = re.compile(r""""((?:[^"\\\n]|\\.)*)|'([^'\n]*)|((?:(?i:bearer|basic|token) +)?[^\s"'&;,]+)""")
_QUOTED_PAIR = re.compile(r"""(?<![\w-])([\w-]{1,80})["']? ?= ?["']([^"']{1,500})""")
_AROUND_REFERENCES = re.compile(rf"^[\w-]+ |[\w-]+=|[\s:;,/{HOLE}]")


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    words = [word.lower() for word in _WORDS.findall(name[:200])]
    if not words or name in ("PWD", "OLDPWD", "SSH_AUTH_SOCK"):
        return False
    if _HARMLESS_LAST_WORD.fullmatch(words[-1]) or _HARMLESS_FIRST_WORD.fullmatch(words[0]):
        return False
    return any(map(_SECRET_WORD.fullmatch, words))


def _could_be_secret(name: str, value: str) -> bool:
    if _NOT_A_SECRET.fullmatch(value) or (_PATH.fullmatch(value) and not _RANDOM_LOOKING.fullmatch(value)):
        return False
    is_count = value.isdigit() and len(value) < 10
    return not is_count or bool(_PASSWORD_WORD.search(name))


def secret_spans(text: str, name: str = "") -> list[Span]:
    """`name` is what the whole text goes under: a key, a header, or the flag before it."""
    return [(start, end) for start, end in _suspect_spans(text, name) if not is_placeholder(text[start:end])]


def _suspect_spans(text: str, name: str) -> list[Span]:
    if is_secret_name(name) and _could_be_secret(name, text):
        return [(0, len(text))]
    if not _NEEDS_A_LOOK.search(text):
        return []
    spans = [match.span() for match in _VENDOR.finditer(text)]
    for pattern in (_URL_PASSWORD, _URL_TOKEN, _BEARER):
        spans += [match.span(1) for match in pattern.finditer(text) if not _NOT_A_SECRET.fullmatch(match[1])]
    merged: list[Span] = []
    for start, end in sorted([*spans, *_named_values(text)]):
        if merged and start <= merged[-1][1]:
            start, end = merged[-1][0], max(end, merged.pop()[1])
        merged.append((start, end))
    return merged


def _named_values(text: str) -> Iterator[Span]:
    covered = 0
    for match in _NAMED.finditer(text):
        name, sign = match["name"], match["sign"]
        if match.start() < covered or not is_secret_name(name):
            continue
        is_header = name.lower().startswith(("x-", "authorization", "cookie", "api"))
        if (sign.isspace() and not name.startswith("--")) or (sign == ":" and not is_header):
            continue
        if not (value := _VALUE.match(text, match.end())):
            continue
        start, end = value.span(value.lastindex or 0)
        whole_text = match.start() == 0 and value[3] and (sign == "=" or is_header) and "\n" not in text
        end = len(text) if whole_text else end
        covered = end
        if _could_be_secret(name, text[start:end]) and not (sign.isspace() and text[start] == "-"):
            yield start, end


def holds_literal(secret: str) -> bool:
    """False for references with mere framing, as in `Bearer ${TOKEN}`."""
    return HOLE not in secret or any(len(rest) >= 6 for rest in _AROUND_REFERENCES.split(secret))


def has_secret_in_comment(toml: str) -> bool:
    """By shape, or as commented-out TOML. In prose, "token: see the wiki" is no secret."""
    for comment in filter(None, (line.partition("#")[2] for line in toml.split("\n"))):
        outline = re.sub(r"\$[{<][^\s\"']{0,200}", HOLE + "@", comment)
        values = [match[1] for match in _URL_PASSWORD.finditer(outline)]
        values += [
            value
            for name, value in _QUOTED_PAIR.findall(outline)
            if secret_spans(value, name) == [(0, len(value))]
        ]
        if _VENDOR.search(comment) or any(map(holds_literal, values)):
            return True
    return False
