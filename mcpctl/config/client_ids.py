"""The ids of the clients, which a config file may name. Each has an adapter of that name."""

from collections.abc import Collection, Iterator
from typing import Annotated

from pydantic import Field

from mcpctl.errors import BadUsage, did_you_mean

CLIENT_IDS = (
    *("amp", "antigravity", "claude-code", "claude-desktop", "cline", "codex", "copilot", "cursor"),
    *("droid", "gemini", "goose", "kilo", "kimi", "kiro", "opencode", "pi", "prx", "qwen", "vibe"),
    *("vscode", "windsurf", "zed"),
)

# Another id is valid too, since a teammate's later version may know it.
ClientId = Annotated[str, Field(json_schema_extra={"enum": list(CLIENT_IDS)})]

# In an entry's `clients`. An older version finds no id there, and so errs towards no client at all.
_NOT = "!"
ClientChoice = Annotated[
    str, Field(json_schema_extra={"enum": [*CLIENT_IDS, *(_NOT + each for each in CLIENT_IDS)]})
]


def no_such_client(client: str) -> BadUsage:
    hint = f"{did_you_mean(client, CLIENT_IDS) or ''} The clients are: {', '.join(CLIENT_IDS)}"
    return BadUsage(f"no client named '{client}'", hint.strip())


def _only_excludes(listed: list[str] | None) -> bool:
    return listed is None or (bool(listed) and all(str(each).startswith(_NOT) for each in listed))


def is_chosen(client: str, listed: list[str] | None) -> bool:
    """By an entry's `clients`."""
    return listed is None or (_NOT + client not in listed and (client in listed or _only_excludes(listed)))


def choosing(clients: Collection[str], listed: list[str] | None) -> list[str] | None:
    """None is for all clients."""
    kept = [each for each in listed or [] if each not in [_NOT + client for client in clients]]
    return kept or None if _only_excludes(listed) else list(dict.fromkeys([*kept, *clients]))


def excluding(clients: Collection[str], listed: list[str] | None) -> list[str]:
    if _only_excludes(listed):
        return list(dict.fromkeys([*(listed or []), *(_NOT + each for each in clients)]))
    named = [each for each in listed or [] if not str(each).startswith(_NOT)]
    return [each for each in named if each not in clients and is_chosen(str(each), listed)]


def unknown_choices(listed: object) -> Iterator[str]:
    ids = listed if isinstance(listed, list) else []
    return unknown_clients([each.removeprefix(_NOT) for each in ids if isinstance(each, str)])


def unknown_clients(ids: object) -> Iterator[str]:
    """Warnings for a list of ids, or a table by them."""
    for each in ids if isinstance(ids, list | dict) else ():
        if isinstance(each, str) and each not in CLIENT_IDS:
            yield f"this version knows no client '{each}'. {did_you_mean(each, CLIENT_IDS) or ''}".strip(". ")
