"""What a scalar without quotes means in YAML 1.2's core schema. PyYAML knows only that of 1.1."""

import math
import re
from typing import Any

_WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL"), None),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **dict.fromkeys((".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF"), math.inf),
    **dict.fromkeys(("-.inf", "-.Inf", "-.INF"), -math.inf),
}
_ZERO_PADDED = re.compile(r"[-+]?0[0-9]+")  # Text to serde_yaml, since 1.1 and 1.2 give different numbers.
_INTEGER = re.compile(r"[-+]?[0-9]+|0o[0-7]{1,64}|0x[0-9a-fA-F]{1,64}")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")


class _Spelled:
    """A number that is, as text, what its file has: a version 1.10, or a telephone number with its +."""

    spelling: str

    def __str__(self) -> str:
        return self.spelling


class _Integer(_Spelled, int):
    pass


class _Float(_Spelled, float):
    pass


def resolve(plain: str) -> Any:
    if plain in _WORDS:
        return _WORDS[plain]
    if _ZERO_PADDED.fullmatch(plain):
        return plain
    if not (_INTEGER.fullmatch(plain) or _FLOAT.fullmatch(plain)):
        return plain
    number = int(plain, 0) if _INTEGER.fullmatch(plain) else float(plain)
    if str(number) == plain:
        return number
    spelled = _Integer(number) if isinstance(number, int) else _Float(number)
    spelled.spelling = plain
    return spelled
