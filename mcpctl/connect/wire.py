"""JSON-RPC messages as bytes. Servers bend the format, and one odd character must not cost a message."""

import json
import re
from typing import Any

from mcpctl.formats.values import Table

MAX_MESSAGE_BYTES = 64 * 2**20
CHUNK_BYTES = 2**16
TOO_BIG = "sent a message over the limit of 64 MiB"

# An escaped backslash, a whole surrogate pair, or the half that JavaScript leaves when it cuts an emoji.
_ESCAPE = re.compile(r"\\(?:\\|u[dD][89abAB]..\\u[dD][c-fC-F]..|(u[dD][89a-fA-F]..))")
_DECODER = json.JSONDecoder(strict=False)
_ENCODER = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, allow_nan=False)


def readable(content: bytes | bytearray) -> str:
    """JSON text in which whatever is no character has become U+FFFD, since strict parsers refuse it."""
    text = content.decode(errors="replace").removeprefix("\ufeff")
    return _ESCAPE.sub(lambda found: "\ufffd" if found[1] else found[0], text)


def decode(line: bytes | bytearray) -> list[Table]:
    """Empty for a line that is no message. A batch has several."""
    if b'"jsonrpc"' not in line:
        return []
    try:
        data = _DECODER.decode(readable(line))
    except (ValueError, RecursionError):
        return []
    found = data if isinstance(data, list) else [data]
    return [each for each in found if isinstance(each, dict) and "jsonrpc" in each]


def encode(message: Any) -> bytes:
    try:
        text = _ENCODER.encode(message)
    except ValueError:  # NaN and infinity are no JSON. JavaScript writes null for them too.
        text = _ENCODER.encode(json.loads(json.dumps(message), parse_constant=lambda _: None))
    return text.encode(errors="backslashreplace") + b"\n"
