"""The examples of one page of the manual."""

import difflib
import importlib
import importlib.util
import re
from dataclasses import dataclass

from support.machine import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
_STEP = re.compile(r"(?ms)^```console\n(?P<block>.*?)^```|^<!-- meanwhile: (?P<event>\w+) -->")
_COMMAND = re.compile(
    r"""(?mx) ^\$[ ](?P<text> (?:.*\\\n)* (?: .*<<[ ]?'?(?P<end>\w+)'?.*\n (?:.*\n)*? (?P=end) | .* ) )\n
    (?P<output> (?: (?!\$[ ]) .*\n )* )"""
)
_VARYING = {
    r"\b\d{4}-?\d\d-?\d\d[T ]\d\d:?\d\d(:?\d\d(\.\d+)?)?|\b\d{4}-\d\d-\d\d\b": "<date>",
    r"\b\d+\.\d+ s\b|(?<=\"duration_ms\": )[\d.]+": "<duration>",
    r"(?:(?<=127\.0\.0\.1)|(?<=localhost))(:|%3A)\d{5}\b": "<port>",
}


@dataclass
class Command:
    text: str
    output: list
    line: int
    output_span: tuple

    @property
    def code(self):
        noted = re.match(r".*# .*exits with (\d+)", self.text)
        return int(noted[1]) if noted else 0

    def shows(self, output):
        shown, real = _comparable(self.output, output)
        pattern = "".join(r"(?:.*\n)*" if line.strip() == "..." else re.escape(line) + "\n" for line in shown)
        return bool(re.fullmatch(pattern, "".join(f"{line}\n" for line in real)))

    def difference(self, output):
        return "\n".join(difflib.unified_diff(*_comparable(self.output, output), "page", "real", lineterm=""))


def _comparable(*outputs):
    texts = ["\n".join(lines) for lines in outputs]
    for pattern, mark in _VARYING.items():
        texts = [re.sub(pattern, mark, text) for text in texts]
    if "<duration>" in texts[0]:  # A longer one moves the columns after it.
        texts = [re.sub(r"(?<=\S)  +", "  ", text) for text in texts]
    return [text.splitlines() for text in texts]


class Page:
    def __init__(self, path):
        self.path, self.text = path, path.read_text(encoding="utf-8")
        self.steps = [step for found in _STEP.finditer(self.text) for step in self._steps_of(found)]
        self.commands = [step for step in self.steps if isinstance(step, Command)]

    def _steps_of(self, found):
        if found["event"]:
            yield lambda computer: getattr(self._module(), found["event"])(computer)
            return
        for each in _COMMAND.finditer(self.text, *found.span("block")):
            line = self.text.count("\n", 0, each.start()) + 1
            yield Command(each["text"], each["output"].splitlines(), line, each.span("output"))

    def _module(self):
        name = f"support.manual.pages.{self.path.stem.lower()}"
        return importlib.util.find_spec(name) and importlib.import_module(name)

    def set_up(self, computer):
        if hasattr(module := self._module(), "set_up"):
            module.set_up(computer)

    def save(self):
        assert self.path.read_text(encoding="utf-8") == self.text, "the page was edited while it ran"
        text = self.text
        for command in reversed(self.commands):
            start, end = command.output_span
            text = text[:start] + "".join(f"{line}\n" for line in command.output) + text[end:]
        self.path.write_text(text, encoding="utf-8")
