"""Finds the secrets in a text: by their shape, and by the names that they go under."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from mcpctl.formats.placeholders import Span, is_placeholder, placeholder_spans
from mcpctl.formats.secret_names import HOLE, NOT_A_SECRET, is_secret_under, likelihood_of, looks_random

_NEEDS_A_LOOK = re.compile(r"[=:@\s]|[\w-]{16}")

_VENDOR = re.compile(
    r"(?<![A-Za-z0-9])(?:gh[pousr]_[A-Za-z0-9]{16,}|github_pat_\w{16,}|glpat-[\w-]{16,}|"
    r"sk-(?=[\w-]{0,60}[0-9A-Z])[\w-]{16,}|[sr]k_(?:live|test)_\w{10,}|xox[abeprs]-[\w-]{10,}|xapp-[\w-]{10,}|"
    r"A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|(?:hf|npm|ntn|sbp|gsk|lin_api)_[A-Za-z0-9]{20,}|"
    r"(?:sk|r8|phx|ops|glsa|secret|shpat|dop_v1|mdb_sa_sk)_[A-Za-z0-9][\w-]{29,}(?<![a-z_]{12})|hvs\.[\w-]{20,}|"
    r"(?:PMAK-|GOCSPX-|ATATT|SG\.[\w-]{22}\.|dt0[cs]\d\d\.\w+\.|pat\w{14}\.)[\w=-]{24,}|\d{8,10}:AA[\w-]{30,}|"
    r"(?:xai|fc)-[A-Za-z0-9]{32,}|"
    r"(?:pypi|tvly|pplx|ctx7sk)-[\w-]{24,}|sntry[su]_\S{20,}|figd_[\w-]{20,}|"
    r"(?<![_-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)|-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----(?s:.*)"
)
_URL_PASSWORD = r"://[^/\s:@]{0,200}:((?!\d*[/?#]|\ufffc/)[^\s]{1,500}?)@(?![^/\s]{0,200}@)"
# What stands around a secret. Each is compiled only for a text that has its sign.
_FRAMES = (
    ("@", _URL_PASSWORD),
    ("@", r"://([\w-]{24,})@"),
    # The data sources of Go and Oracle, which have no scheme. What follows the @ is no package's version.
    (
        "@",
        r"""(?:^|[\s="']|thin:|oci:)[\w.$-]{1,100}[:/](?!//)([^\s"']{1,200}?)"""
        r"@(?=tcp\(|unix\(|\(|//|(?!sha\d+:)[\w.-]{1,200}:\d{2,5}(?:$|[\s/:?\"']))",
    ),
    (
        "curl",
        r"""\bcurl\b[^|;&\n]{0,300}? (?:-[A-Za-z]{0,8}u ?|--user[ =])["']?[^\s:"']{0,200}:((?!\$)[^\s"']+)""",
    ),
    ("Bearer ", r"\bBearer ([\w.~+/=-]{8,})"),
    # Addresses that are their own credential.
    ("hooks", r"(?:hooks\.slack\.com/services/\w+/\w+|discord(?:app)?\.com/api/webhooks/\d+)/([\w-]{20,})"),
    ("zapier", r"zapier\.com/api/mcp/s/([\w=-]{20,})"),
)
_URL_PATH = r"""https?://([^/\s"'?#]{1,300})(/[^\s"'?#]{16,2000})"""
# There, and after these words, a random segment says which thing is meant, and opens nothing.
_HOSTS_OF_IDS = (
    r"(?:^|\.)(?:github\w*|gitlab|bitbucket|microsoftonline|notion|figma|(?:docs|drive)\.google)\.\w+$"
)
_NAMES_AN_ID = (
    r"(?i)(?:account|tenant|org|organi[sz]ation|project|workspace|subscription|database|package|commit)s?|"
    r"blob|tree|raw|archive|spaces"
)
_JSON_IN_BASE64 = r"(?<![\w-])eyJ[\w-]{16,}"
_LONGEST_TO_LOOK_INTO = 500  # Of a value under a secret's name, for further names. That is quadratic.
_HEADER_FLAGS = ("-H", "--header", "--headers")
_SCRIPT_FLAGS = ("-c", "-lc", "-ic", "-ec")
# JSON inside a string has its quotes escaped, once or more.
_NAMED = re.compile(
    r"""(?<![\w.-])(?P<name>-{0,2}[A-Za-z][\w.-]{0,80})"""
    r"""(?P<sign>["']?[ \t]*=[ \t]*|\\{0,7}["'][ \t]*:\s*|:[ \t]+|:(?!//)|[ \t]+)"""
)
_VALUE = re.compile(
    r""""((?:[^"\\\n]|\\.)*)|'([^'\n]*)|\\{1,7}"([^"\\\n]*)|"""
    r"""(?P<bare>(?:(?i:bearer|basic|token) +)?[^\s"'&;,]+)"""
)
_QUOTED_PAIR = re.compile(r"""(?<![\w-])([\w-]{1,80})["']? ?= ?["']([^"']{1,500})""")
_AROUND_REFERENCES = re.compile(rf"^[\w-]+ |[\w-]+=|[\s:;,/{HOLE}]")


def secret_spans(text: str, name: str = "") -> list[Span]:
    """`name` is what the whole text goes under: a key, a header, or the flag before it."""
    return [(start, end) for start, end in _suspect_spans(text, name) if not is_placeholder(text[start:end])]


def _suspect_spans(text: str, name: str) -> list[Span]:
    if is_secret_under(name, text) and not _is_a_form(text):
        return [(0, len(text))]
    if not _NEEDS_A_LOOK.search(text):
        return []
    merged: list[Span] = []
    for start, end in sorted([*_shaped_values(text), *_named_values(text, name)]):
        if merged and start <= merged[-1][1]:
            start, end = merged[-1][0], max(end, merged.pop()[1])
        merged.append((start, end))
    return merged


def _is_a_form(text: str) -> bool:
    """JSON that is still to be filled in. Its values are judged one by one."""
    is_json = text.startswith("{") and '"' in text
    return is_json and bool(placeholder_spans(text)) and not any(map(looks_random, text.split('"')))


def _shaped_values(text: str) -> Iterator[Span]:
    yield from (match.span() for match in _VENDOR.finditer(text))
    for sign, pattern in _FRAMES:
        for match in re.finditer(pattern, text) if sign in text else ():
            if not NOT_A_SECRET.fullmatch(match[1]):
                yield match.span(1)
    for match in re.finditer(_URL_PATH, text) if "://" in text else ():
        yield from () if re.search(_HOSTS_OF_IDS, match[1]) else _keys_in_path(match)
    for match in re.finditer(_JSON_IN_BASE64, text) if "eyJ" in text else ():
        with suppress(ValueError):
            if any(_named_values(base64.urlsafe_b64decode(match[0] + "==").decode())):
                yield match.span()


def _keys_in_path(url: re.Match[str]) -> Iterator[Span]:
    start = url.start(2)
    for before, segment in pairwise(url[2].split("/")):
        start += len(before) + 1
        is_key = (
            re.fullmatch(r"[\w=~-]{16,}", segment) and re.search(r"\d", segment) and looks_random(segment)
        )
        if is_key and not re.fullmatch(_NAMES_AN_ID, before):
            yield start, start + len(segment)


def _named_values(text: str, flag: str = "") -> Iterator[Span]:
    covered, is_header = 0, flag in _HEADER_FLAGS
    is_one_value = "\n" not in text and flag not in _SCRIPT_FLAGS  # In a script, a command may follow it.
    for match in _NAMED.finditer(text):
        name, sign = match["name"], match["sign"]
        if (
            match.start() < covered
            or not likelihood_of(name)
            or (sign.isspace() and not name.startswith("--"))
        ):
            continue
        if not (value := _VALUE.match(text, match.end())):
            continue
        start, end = value.span(value.lastindex or 0)
        if end - start > _LONGEST_TO_LOOK_INTO:
            covered = end
        names_a_header = is_header or name.lower().startswith(("x-", "authorization", "cookie", "api"))
        # Or it would be an image's tag, as in mcp/auth:latest.
        is_tag = text[match.start() - 1 : match.start()] == "/" or not looks_random(text[start:end])
        if sign == ":" and is_tag and not names_a_header:
            continue
        if match.start() == 0 and value["bare"] and (sign == "=" or names_a_header) and is_one_value:
            end = len(text) if is_secret_under(name, text[start:]) else end
        if is_secret_under(name, text[start:end]) and not (sign.isspace() and text[start] == "-"):
            covered = end
            yield start, end


def holds_literal(secret: str) -> bool:
    """False for references with mere framing, as in `Bearer ${TOKEN}`."""
    return HOLE not in secret or any(len(rest) >= 6 for rest in _AROUND_REFERENCES.split(secret))


def has_secret_in_comment(toml: str) -> bool:
    """By shape, or as commented-out TOML. In prose, "token: see the wiki" is no secret."""
    for comment in filter(None, (line.partition("#")[2] for line in toml.split("\n"))):
        outline = re.sub(r"\$[{<][^\s\"']{0,200}", HOLE + "@", comment)
        values = [match[1] for match in re.finditer(_URL_PASSWORD, outline)]
        values += [
            value
            for name, value in _QUOTED_PAIR.findall(outline)
            if secret_spans(value, name) == [(0, len(value))]
        ]
        if _VENDOR.search(comment) or any(map(holds_literal, values)):
            return True
    return False
