"""A shell's script. It knows the commands and flags, and starts mcpctl only for other words."""

import re
from collections.abc import Iterator
from pathlib import Path

from mcpctl.cli.completion.outline import CommandOutline, read_outline

_TEMPLATES = Path(__file__).with_name("templates")


def script_for(shell: str) -> str:
    outline = read_outline()
    # The value of one of these may stand before the command. The template gives the separator.
    takes_value = [flag for flag, values in outline["mcpctl"]["flags"].items() if values is not None]
    template = (_TEMPLATES / f"{shell}.txt").read_text(encoding="utf-8")
    template = re.sub("@VALUE_FLAGS(.)@", lambda mark: mark[1].join(takes_value), template)
    return "\n".join(filled for line in template.splitlines() for filled in _filled(line, outline))


def _filled(line: str, outline: dict[str, CommandOutline]) -> Iterator[str]:
    """A line with @PATH@ is repeated for each command that has the words it asks for."""
    if "@PATH@" not in line:
        yield line
        return
    for path, command in outline.items():
        if words := " ".join(command["flags"] if "@FLAGS@" in line else command["commands"]):
            yield re.sub("@FLAGS@|@COMMANDS@", words, line.replace("@PATH@", path))
