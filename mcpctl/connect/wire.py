"""JSON-RPC messages as bytes. Servers bend the format, and one odd character must not cost a message."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from mcpctl.formats.values import Table

MAX_MESSAGE_BYTES = 64 * 2**20
CHUNK_BYTES = 2**16
TOO_BIG = "sent a message over the limit of 64 MiB"

# An escaped backslash, a whole surrogate pair, or the half that JavaScript leaves when it cuts an emoji.
_ESCAPE = re.compile(r"\\(?:\\|u[dD][89abAB]..\\u[dD][c-fC-F]..|(u[dD][89a-fA-F]..))")
_MOST_ON_A_LINE = 100
_MESSAGE_START = re.compile(r'\{\s*"(?:jsonrpc|id|method|params|result|error)"\s*:')
_ID_AT_THE_END, _LONGEST_END = re.compile(r'"jsonrpc"\s*:\s*"2.0"\s*,\s*"id"\s*:\s*(\d+)\s*\}\s*$'), 100
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_TOKEN = re.compile(
    rf'"(?P<key>jsonrpc|id|method)"\s*:\s*(?P<value>-?\d+(?=\s*[,}}])|{_STRING})|{_STRING}'
    r"|(?P<opening>[\[{]+)|(?P<closing>[\]}]+)"
)
_DECODER = json.JSONDecoder(strict=False)
_ENCODER = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, allow_nan=False)


def readable(content: bytes | bytearray) -> str:
    """JSON text in which whatever is no character has become U+FFFD, since strict parsers refuse it."""
    text = content.decode(errors="replace").removeprefix("\ufeff")
    return _ESCAPE.sub(lambda found: "\ufffd" if found[1] else found[0], text)


def decode(line: bytes | bytearray) -> list[Table]:
    """Empty for a line that is not a message as a whole. A batch has several."""
    if b'"jsonrpc"' not in line:
        return []
    try:
        return _messages_in(_DECODER.decode(readable(line)))
    except (ValueError, RecursionError):
        return []


def _messages_in(data: Any) -> list[Table]:
    found = data if isinstance(data, list) else [data]
    return [each for each in found if isinstance(each, dict) and "jsonrpc" in each]


class Salvage(NamedTuple):
    messages: list[Table]
    text: str  # All else.
    damaged: Table | None  # The `id` and `method` of a message that cannot be parsed, if it has them.


def salvage(line: bytes | bytearray) -> Salvage:
    """For a line that `decode` refused. A print without a line end puts text before the next message."""
    text, position, messages, others = readable(line), 0, list[Table](), list[str]()
    for _ in range(_MOST_ON_A_LINE):
        if not (found := _MESSAGE_START.search(text, position)):
            break
        try:
            data, end = _DECODER.raw_decode(text, found.start())
        except (ValueError, RecursionError):
            return Salvage(messages, "".join(others) + text[position:], _envelope_of(text, found.start()))
        if "jsonrpc" not in data and "id" in data and data.keys() & {"result", "error"}:
            return Salvage(messages, "".join(others) + text[position:], {"id": data["id"]})
        messages += (whole := _messages_in(data))
        others.append(text[position : found.start() if whole else end])
        position = end
    return Salvage(messages, "".join(others) + text[position:], None)


def _envelope_of(text: str, start: int) -> Table | None:
    """Counts brackets, which needs neither a stack nor the message's end."""
    envelope, depth = {}, 0
    for token in _TOKEN.finditer(text, start):
        depth += len(token["opening"] or "") - len(token["closing"] or "")
        if depth == 1 and token["key"]:
            with suppress(ValueError):
                envelope[token["key"]] = json.loads(token["value"])
    if found := _ID_AT_THE_END.search(text[-_LONGEST_END:]):  # A stray quote before it spoils the count.
        envelope |= {"jsonrpc": "2.0", "id": int(found[1])}
    return envelope if "jsonrpc" in envelope else None


def encode(message: Any) -> bytes:
    try:
        text = _ENCODER.encode(message)
    except ValueError:  # NaN and infinity are no JSON. JavaScript writes null for them too.
        text = _ENCODER.encode(json.loads(json.dumps(message), parse_constant=lambda _: None))
    return text.encode(errors="backslashreplace") + b"\n"
