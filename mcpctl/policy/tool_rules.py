"""Which of a server's tools are offered, and under which names."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from mcpctl.config.model import Server, asks_approval
from mcpctl.errors import Refused
from mcpctl.formats.values import Table, digest, table_at

# The gateway's own.
STATUS_TOOL, SEARCH_TOOL = "mcpctl", "search_tools"
CALL_READ_ONLY_TOOL, CALL_TOOL = "call_read_only_tool", "call_tool"
OWN_TOOLS_OF_A_SEARCH = (STATUS_TOOL, SEARCH_TOOL, CALL_READ_ONLY_TOOL, CALL_TOOL)

MAX_NAME_LENGTH = 64
UNUSABLE = re.compile(r"[^A-Za-z0-9_-]")  # MCP allows dots too, which several model APIs refuse.
_HASH_LENGTH = 8
_STEM_LENGTH = MAX_NAME_LENGTH - _HASH_LENGTH - 1


@dataclass(frozen=True, eq=False, repr=False)
class ToolRules:
    name: str
    server: Server
    patterns: list[str]  # The `[mcpctl] disabled_tools` setting.

    @property
    def prefixes(self) -> list[str]:
        """The last one is in use. Patterns match both, so that a project's prefix cannot lift them."""
        own = self.server.tool_name_prefix
        return [f"{self.name}__", *([f"{own}_"] if own else [])]

    def full_name(self, tool: str) -> str:
        return self.prefixes[-1] + tool

    def could_serve(self, name: str) -> bool:
        return name.startswith(UNUSABLE.sub("_", self.prefixes[-1])[:_STEM_LENGTH])

    def refusal(self, tool: str) -> Refused | None:
        rule = self._blocking_rule(tool)
        return Refused(f"the tool '{tool}' is withheld by {rule}") if rule else None

    def restricts(self, tool: str) -> bool:
        return bool(self._blocking_rule(tool)) or asks_approval(self.server.approval_mode(tool))

    @cached_property
    def may_need_approval(self) -> bool:
        modes = [self.server.default_tools_approval_mode, *map(self.server.approval_mode, self.server.tools)]
        return any(map(asks_approval, modes))

    def _blocking_rule(self, tool: str) -> str | None:
        if not self.server.offers(tool):
            return "disabled_tools" if tool in self.server.disabled_tools else "enabled_tools"
        if not self.patterns:
            return None
        names = [tool, *(prefix + tool for prefix in self.prefixes)]
        names += [UNUSABLE.sub("_", name) for name in names] + [hashed_name(self, tool)]
        blocked = any(fnmatchcase(name, pattern) for name in names for pattern in self.patterns)
        return "[mcpctl] disabled_tools" if blocked else None

    @property
    def may_match_patterns(self) -> bool:
        """Whether a pattern could apply, without knowing the tools."""
        prefixes = [*self.prefixes, *(UNUSABLE.sub("_", prefix) for prefix in self.prefixes)]
        starts = [re.split(r"[*?\[]", pattern)[0] for pattern in self.patterns]
        return any(
            "__" not in start or any(map(start.startswith, prefixes)) or _leads(start, prefixes)
            for start in starts
        )

    @property
    def need_a_bridge(self) -> bool:
        return self.server.has_tool_rules or bool(self.server.tool_timeout_sec) or self.may_match_patterns


def is_read_only(tool: Table) -> bool:
    """One that does not say so may destroy things, by the specification."""
    return table_at(tool, ("annotations",)).get("readOnlyHint") is True


def _leads(start: str, prefixes: list[str]) -> bool:
    return any(prefix.startswith(start) for prefix in prefixes)


def hashed_name(rules: ToolRules, tool: str) -> str:
    stem = UNUSABLE.sub("_", rules.full_name(tool))[:_STEM_LENGTH]
    return f"{stem}_{digest([rules.name, tool])[:_HASH_LENGTH]}"


def served_names(tools: Iterable[tuple[ToolRules, str]], reserved: Iterable[str] = ()) -> list[str]:
    """Unique names in any order of arrival: all that clash or are too long get a hash."""
    tools = list(tools)
    plain = [UNUSABLE.sub("_", rules.full_name(tool)) for rules, tool in tools]
    uses = Counter([*plain, *reserved])
    return [
        name if uses[name] == 1 and len(name) <= MAX_NAME_LENGTH else hashed_name(*tool)
        for name, tool in zip(plain, tools, strict=True)
    ]
