"""What a repository can do to a user's own servers without declaring any: switch them off, or filter them.

`run` and `serve` obey that at once, since it starts nothing. Clients' files are changed only after trust.
"""

from collections.abc import Iterator
from functools import cached_property

from mcpctl.config.entries import Entry
from mcpctl.config.model import RULES
from mcpctl.config.sandbox import widens
from mcpctl.config.scopes import Scope
from mcpctl.policy.tool_rules import ToolRules
from mcpctl.state.sources import Source
from mcpctl.state.state import State
from mcpctl.state.trust import needs_trust
from mcpctl.store import git


class UntrustedRestrictions:
    def __init__(self, state: State) -> None:
        self._state, self._trust = state, state.trust

    @cached_property
    def _shipped(self) -> list[Source]:
        sources = [source for source in self._state.sources() if source.scope.in_project]
        restricting = [source for source in sources if any(self._restrictions_in(source))]
        if not restricting or self._trust.covers_project:
            return []
        return [
            source
            for source in restricting
            if source.scope.is_shared or self._state.disk.remembered(git.is_tracked, source.path)
        ]

    def _restrictions_in(self, source: Source) -> Iterator[str]:
        for name, raw in source.servers.items():
            if self._state.find(name, Scope.user) and not needs_trust(source.scope, raw):
                yield f"switches off '{name}'"
        if patterns := source.settings.get("disabled_tools"):
            yield f"withholds the tools {patterns}"
        for key in [key for key in RULES if key in source.settings]:
            yield f"limits your servers by {key} = {source.settings[key]}"

    def described(self) -> list[str]:
        return [f"{each.path.name} {what}" for each in self._shipped for what in self._restrictions_in(each)]

    def shape(self, entry: Entry) -> bool:
        """Whether a user's server differs in this project for no reason but these."""
        if entry.base.scope.in_project or not self._shipped:
            return False
        if not entry.scope.in_project:
            return any(
                each.settings.get("disabled_tools") or each in self._state.sources_with_rules
                for each in self._shipped
            )
        return entry.path in [source.path for source in self._shipped] and not self._trust.pending(entry)


def is_shaped_here(state: State, name: str) -> bool:
    """Whether this project patches or replaces a user's server, for this person, and is trusted to."""
    entry = None if state.errors() else state.find(name)
    if entry is None or not entry.scope.in_project or entry.base.scope.is_shared:
        return False
    return not (state.trust.pending(entry) or UntrustedRestrictions(state).shape(entry))


def has_a_say_here(state: State, name: str) -> bool:
    """One's own local file has, also while it cannot be used: it may restrict that server."""
    local = state.source(Scope.local)
    is_own = (local.error or name in local.servers) and not git.is_tracked(local.path)
    return bool(is_own) or is_shaped_here(state, name)


def restricts(wider: Entry, narrower: Entry, new_patterns: list[str]) -> bool:
    """Whether the second withholds the server, or a tool, a file or a host that the first has."""
    if not (wider.enabled and wider.server and narrower.server):
        return False
    named = {*narrower.server.disabled_tools, *(wider.server.enabled_tools or ())}
    return (
        not narrower.enabled
        or widens(narrower.sandbox, wider.sandbox)
        or (wider.server.enabled_tools is None and narrower.server.enabled_tools is not None)
        or any(wider.server.offers(tool) and not narrower.server.offers(tool) for tool in named)
        or ToolRules(narrower.name, narrower.server, new_patterns).may_match_patterns
    )
