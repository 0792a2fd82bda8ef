"""What a client's settings take from a server, outside its entry."""

import re
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from mcpctl.clients.settings import Settings, SettingsFile, names_at
from mcpctl.config.scopes import Scope
from mcpctl.formats.values import KeyPath
from mcpctl.policy.tool_rules import UNUSABLE

Rule = tuple[str, Any]  # A pattern for tools, as the client names them, and `allow`, `deny` or `ask`.


class Limit(NamedTuple):
    scope: Scope  # Of the file that has it.
    label: str
    denied: tuple[str, ...] = ()
    allowed: tuple[str, ...] | None = None  # It denies all others.
    is_beyond_us: bool = False  # It denies something that no list of tools can say.

    @property
    def withholds(self) -> bool:
        return bool(self.denied) or self.allowed is not None or self.is_beyond_us


def tool_prefix(pattern: str, name: str) -> str:
    """Clients put a _ for each character that a model's API refuses."""
    return pattern.format(UNUSABLE.sub("_", name))


def limits_of(scope: Scope, setting: str, prefix: str, rules: Iterable[Rule]) -> Iterator[Limit]:
    """Of several rules for one tool, the last counts."""
    by_default, tools, patterns = True, dict[str, bool](), list[str]()
    for pattern, action in rules:
        stem, allows = re.split(r"[*?]", pattern)[0], action != "deny"
        if action not in ("allow", "deny") and stem.startswith(prefix):
            yield Limit(scope, f"{pattern} in {setting}")
        if pattern.endswith("*") and fnmatchcase(prefix, pattern):
            by_default, tools, patterns = allows, {}, []
        elif stem == pattern and stem.startswith(prefix):
            tools[pattern.removeprefix(prefix)] = allows
        elif stem != pattern and (stem.startswith(prefix) or prefix.startswith(stem)):
            tools |= {tool: allows for tool in tools if fnmatchcase(prefix + tool, pattern)}
            patterns += [pattern] * (allows != by_default)
    denied, allowed = (tuple(tool for tool in tools if tools[tool] is verdict) for verdict in (False, True))
    if patterns:
        yield Limit(scope, f"{', '.join(patterns)} in {setting}", denied, is_beyond_us=True)
    elif denied or not by_default:
        yield Limit(scope, setting, denied, None if by_default else allowed)


def listed_as(action: str, files: Iterable[SettingsFile], key: KeyPath, prefix: str) -> Iterator[Limit]:
    """For a setting that is one list of patterns. A server's bare name there stands for all its tools."""
    for file in files:
        patterns = [
            f"{prefix}*" if each == prefix.rstrip("_") else str(each) for each in names_at(file, *key)
        ]
        yield from limits_of(file.scope, ".".join(key), prefix, [(each, action) for each in patterns])


def denied_at(key: KeyPath, pattern: str) -> Callable[[Settings, str], Iterator[Limit]]:
    """The `limits` of a client whose files have one list of denied tools."""
    return lambda settings, name: listed_as("deny", settings.files, key, tool_prefix(pattern, name))
