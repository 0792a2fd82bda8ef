"""The commands and their flags as plain data, which scripts/generate.py derives from the commands."""

import json
import os
from typing import TypedDict

FILE = os.path.join(os.path.dirname(__file__), "outline.json")

PATHS = ":paths"  # Tells a shell's script to complete file names itself.
SERVERS, PROFILES, SECRETS = ":servers", ":profiles", ":secrets"

Values = list[str] | str  # The choices, or one of the four kinds above.


class CommandOutline(TypedDict):
    commands: list[str]
    flags: dict[str, Values | None]  # None for a flag that takes no value.
    arguments: list[Values]
    last_repeats: bool


def read_outline() -> dict[str, CommandOutline]:
    """By the words that lead to each command, such as `mcpctl secret set`."""
    with open(FILE, encoding="utf-8") as file:
        outline: dict[str, CommandOutline] = json.load(file)
    return outline
