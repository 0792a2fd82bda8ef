"""Fills in the inputs of a `server.json`, from what the user gave or is asked for."""

import re
from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

from mcpctl.config.references import escape
from mcpctl.errors import BadUsage, did_you_mean
from mcpctl.formats.secret_names import is_secret_name
from mcpctl.formats.secret_shapes import secret_spans
from mcpctl.packages.registry.server_json import Input


class Question(NamedTuple):
    key: str  # As --input takes it.
    input: Input
    is_secret: bool


class _Piece(NamedTuple):
    text: str
    is_reference: bool = False  # The user's own, or one to the secret store.


# As {key}, {{key}} and ${KEY}. The braces of JSON have quotes or spaces inside.
_BLANK = r"\$?\{+([A-Za-z_][\w.-]*)\}+"

Ask = Callable[[Question], str | None]
Store = Callable[[str, str], str]  # Takes a secret and its key, and returns a reference to it.


def key_of(spec: Input) -> str:
    return spec.name.lstrip("-") or spec.value_hint or "argument"


def suffixes_of(inputs: list[Input]) -> list[str]:
    """For their keys. Of two that ask under one key, such as two volumes or tokens, the second gets `-2`."""

    def clash(one: Input, other: Input) -> bool:
        if one.value is None or other.value is None:
            return one.value == other.value and key_of(one) == key_of(other)
        differing = [spec for key, spec in one.variables.items() if other.variables.get(key, spec) != spec]
        return any(one.name == other.name or one.is_secret or spec.is_secret for spec in differing)

    specs = list(map(with_blanks_declared, inputs))
    earlier = [sum(clash(spec, each) for each in specs[:at]) for at, spec in enumerate(specs)]
    return [f"-{count + 1}" if count else "" for count in earlier]


def with_blanks_declared(spec: Input) -> Input:
    """Braces that are left in a required or secret value are a question, and never the value."""
    if not (spec.is_required or spec.is_secret):
        return spec
    if spec.value is None:
        is_a_pattern = re.search(_BLANK, spec.default or "")
        return (
            spec.model_copy(update={"default": None, "placeholder": spec.default}) if is_a_pattern else spec
        )
    blanks = {key: Input(description=spec.description) for key in re.findall(_BLANK, spec.value)}
    value = re.sub(
        _BLANK, lambda found: found[0] if found[1] in spec.variables else f"{{{found[1]}}}", spec.value
    )
    return spec.model_copy(update={"value": value, "variables": blanks | spec.variables})


class Answers:
    """Each method gives text for an entry, in which no word of the publisher's is a reference."""

    def __init__(self, given: dict[str, list[str]], ask: Ask, store: Store) -> None:
        self._given, self._ask, self._store = dict(given), ask, store
        self.keys: dict[str, bool] = {}  # Each that could be given, and whether it is required.
        self.missing: list[Question] = []
        self._repeated: set[str] = set()

    def has(self, key: str) -> bool:
        return key in self._given

    def has_any_of(self, spec: Input, suffix: str) -> bool:
        return any(self.has(key + suffix) for key in [spec.name, *with_blanks_declared(spec).variables])

    def texts(self, spec: Input, *, scheme: str = "", suffix: str = "") -> list[str]:
        """None for an optional input that was not given. `scheme` goes before a bare token."""
        spec = with_blanks_declared(spec)
        if spec.value is None:
            answers = self._answers(key_of(spec) + suffix, spec, is_needed=spec.is_required, scheme=scheme)
            return list(map(_joined, answers))
        return self._filled(spec.value, spec, suffix)

    def _filled(self, template: str, around: Input, suffix: str) -> list[str]:
        """Braces around anything but one of its variables are plain text."""
        parts = re.split(r"\{([^{}]+)\}", template)
        used = {key: around.variables[key] for key in parts[1::2] if key in around.variables}
        # What is optional as a whole asks for nothing, until the user begins to fill it in.
        is_wanted = around.is_required or any(
            each.is_required or self.has(key + suffix) for key, each in used.items()
        )
        values = {}
        for key, each in used.items():
            is_secret = each.is_secret or (around.is_secret and len(used) == 1)
            spec = each.model_copy(update={"is_secret": is_secret, "is_repeated": around.is_repeated})
            fixed = [[_Piece(each.value)]] if each.value is not None else None
            default = [[_Piece(each.default)]] if each.default is not None else []
            is_needed = each.is_required or (is_wanted and not default)
            values[key] = fixed or self._answers(key + suffix, spec, is_needed=is_needed) or default
        if not all(values.values()):
            return []
        rounds = max(map(len, values.values()), default=1) if around.is_repeated else 1

        def pieces(index: int, part: str, turn: int) -> list[_Piece]:
            if index % 2 and part in values:
                return values[part][min(turn, len(values[part]) - 1)]
            return [_Piece(f"{{{part}}}" if index % 2 else part)]

        return [
            _joined([piece for index, part in enumerate(parts) for piece in pieces(index, part, turn)])
            for turn in range(rounds)
        ]

    def _answers(self, key: str, spec: Input, *, is_needed: bool, scheme: str = "") -> list[list[_Piece]]:
        self.keys[key] = is_needed or self.keys.get(key, False)
        self._repeated.update([key] * spec.is_repeated)
        is_plain = bool(spec.choices) or spec.format in ("boolean", "number", "filepath")
        question = Question(key, spec, spec.is_secret or (is_secret_name(key) and not is_plain))
        if is_needed and key not in self._given and all(key != each.key for each in self.missing):
            if answer := self._ask(question):
                self._given[key] = [answer]
            elif spec.default is not None:
                return [[_Piece(spec.default)]]
            else:
                self.missing.append(question)
        return [self._as_pieces(question, answer, scheme) for answer in self._given.get(key, [])]

    def _as_pieces(self, question: Question, answer: str, scheme: str) -> list[_Piece]:
        lead = ""
        if scheme:
            lead, _, answer = answer.rpartition(" ")
            lead = f"{lead or scheme} "
        if re.match(r"\$\{.*\}", answer):
            return [_Piece(lead), _Piece(answer, is_reference=True)]
        _check(question, answer)
        if answer and (question.is_secret or secret_spans(answer)):
            return [_Piece(lead), _Piece(self._store(answer, question.key), is_reference=True)]
        return [_Piece(lead + answer)]

    def require_all(self) -> None:
        known = f"It takes: {', '.join(self.keys)}." if self.keys else "It takes none."
        for key, answers in self._given.items():
            if key not in self.keys:
                raise BadUsage(f"the server has no input '{key}'", did_you_mean(key, self.keys) or known)
            if answers[1:] and key not in self._repeated:
                raise BadUsage(f"the server takes the input '{key}' only once", known)
        if self.missing:
            lines = [f"  {each.key}  {each.input.description}".rstrip() for each in self.missing]
            flags = " ".join(f"--input {each.key}=VALUE" for each in self.missing)
            raise BadUsage("\n".join(["the server needs these inputs:", *lines]), f"Add {flags}")


def _check(question: Question, answer: str) -> None:
    spec, key = question.input, question.key
    choices = spec.choices or (["true", "false"] if spec.format == "boolean" else [])
    if choices and answer not in choices:
        raise BadUsage(f"the input '{key}' must be one of: {', '.join(choices)}")
    if spec.format == "number" and not re.fullmatch(r"-?\d+(?:\.\d+)?", answer):
        raise BadUsage(f"the input '{key}' must be a number")


def _joined(pieces: list[_Piece]) -> str:
    """Plain pieces are escaped together, since two of them could make a reference."""
    runs = groupby([piece for piece in pieces if piece.text], key=lambda piece: piece.is_reference)
    texts = [(is_reference, "".join(piece.text for piece in run)) for is_reference, run in runs]
    return "".join(text if is_reference else escape(text) for is_reference, text in texts)
