"""Strategies that damage a valid sample: in its text, in its bytes, or in its structure."""

import copy
import json
import re

from hypothesis import settings
from hypothesis import strategies as st

# For a property that runs whole commands.
fewer_examples = settings(max_examples=max(1, settings().max_examples // 6))

SIGNS = [
    *"\n\r\t \"'\\#:=,.-+*&!|>?%@$`~^/[]{}()<;\0\x1b\x85\xa0\u2028\ufeffé²😀",
    *["\r\n", "\n  ", '"""', "'''", "${", "${A}", "$$", "...", "---", "<<", "//", "/*", "\\ud800", "\\u0000"],
    *["null", "true", "nan", "-1", "1e999", "9" * 5000, "[" * 2000, "x" * 300],
]
ODD_VALUES = [
    *[None, True, False, 0, -1, 2, 1.5, 10**30, float("inf"), float("nan")],
    *["", " ", "x", "x" * 300, "-", "${", "${A}", "{a}", "[", "a\nb", "\0", "\x1b[31m", "\ud800", "é²"],
    *[[], [[]], [None], [1], ["x"], [{}], {}, {"x": None}, {"x": 1}, {"x": "y"}, {"x": {}}, {"x": [{}]}],
]


def _place_in(draw, sequence):
    """Hypothesis' own integers favour the start."""
    return draw(st.sampled_from(range(len(sequence))))


@st.composite
def texts_like(draw, *samples):
    pieces = re.findall(r"(?s)\w+|.", draw(st.sampled_from(samples)))
    for _ in range(draw(st.integers(1, 3))):
        start, source = _place_in(draw, [*pieces, ""]), _place_in(draw, [*pieces, ""])
        removed = draw(st.sampled_from([0, 0, 0, 1, 1, 1, 3, 12, len(pieces)]))
        added = [[], [draw(st.sampled_from(SIGNS))], pieces[source : source + draw(st.integers(1, 12))]]
        pieces[start : start + removed] = draw(st.sampled_from(added))
    return "".join(pieces)


@st.composite
def bytes_like(draw, *samples):
    text = draw(texts_like(*samples))
    content = text.encode(draw(st.sampled_from([*["utf-8"] * 6, "utf-8-sig", "utf-16", "cp1252"])), "replace")
    at = _place_in(draw, content + b".")
    return content[:at] + draw(st.sampled_from([*[b""] * 8, b"\xff", b"\xed\xa0\x80"])) + content[at:]


def _members(value):
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from _members(value[key])


@st.composite
def data_like(draw, *samples):
    """A member goes, or gets another name, an odd value, a damaged text, or the value of another."""
    data = copy.deepcopy(draw(st.sampled_from(samples)))
    for _ in range(draw(st.integers(1, 2))):
        if not (members := list(_members(data))):
            break
        (parent, key), (other, other_key) = (members[_place_in(draw, members)] for _ in range(2))
        change = draw(st.sampled_from(["odd", "odd", "text", "other", "name", "gone"]))
        if change == "gone":
            del parent[key]
        elif change == "name" and isinstance(parent, dict):
            parent[draw(texts_like(key))] = parent.pop(key)
        elif change == "text" and isinstance(parent[key], str):
            parent[key] = draw(texts_like(parent[key]))
        else:
            value = other[other_key] if change == "other" else draw(st.sampled_from(ODD_VALUES))
            parent[key] = copy.deepcopy(value)
    return data


def json_like(*samples):
    """Bytes. Most of them still parse, and so get beyond the parser."""
    changed = data_like(*samples).map(lambda data: json.dumps(data).encode())
    as_bytes = bytes_like(*(json.dumps(sample, indent=1) for sample in samples))
    return st.sampled_from([changed, changed, changed, as_bytes]).flatmap(lambda strategy: strategy)


def toml_of(data):
    """What TOML cannot spell makes the text invalid, which is a case too."""

    def spelt(value):
        if isinstance(value, dict):
            return "{" + ", ".join(pairs(value)) + "}"
        if isinstance(value, list):
            return "[" + ", ".join(map(spelt, value)) + "]"
        return repr(value) if isinstance(value, float) else json.dumps(value)

    def pairs(table):
        return [f"{json.dumps(key)} = {spelt(value)}" for key, value in table.items()]

    return "\n".join(pairs(data)).encode()


def looks_without_harm(mcpctl, *commands, may_fail_with):
    """Each command works, or says why not and exits with one of these codes. None changes a file."""
    before = mcpctl.snapshot()
    results = [mcpctl(*command.split(), code=None) for command in commands]
    for result in results:
        assert result.code in (0, *may_fail_with), result.text
        assert bool(result.code) == bool(re.search("(?m)^error", result.text)), result.text
        assert "\x1b" not in result.text
    assert mcpctl.snapshot() == before
    return results
