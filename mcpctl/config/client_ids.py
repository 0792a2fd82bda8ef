"""The ids of the clients, which a config file may name. Each has an adapter of that name."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from mcpctl.errors import did_you_mean

CLIENT_IDS = (
    *("amp", "antigravity", "claude-code", "claude-desktop", "cline", "codex", "copilot", "cursor"),
    *("droid", "gemini", "goose", "kilo", "kimi", "kiro", "opencode", "pi", "prx", "qwen", "vibe"),
    *("vscode", "windsurf", "zed"),
)

# Another id is valid too, since a teammate's later version may know it.
ClientId = Annotated[str, Field(json_schema_extra={"enum": list(CLIENT_IDS)})]


def unknown_clients(ids: object) -> Iterator[str]:
    """Warnings for a list of ids, or a table by them."""
    for each in ids if isinstance(ids, list | dict) else ():
        if isinstance(each, str) and each not in CLIENT_IDS:
            yield f"this version knows no client '{each}'. {did_you_mean(each, CLIENT_IDS) or ''}".strip(". ")
