"""What a repository can do to a user's own servers without declaring any: switch them off, or filter them.

`run` and `serve` obey that at once, since it starts nothing. Clients' files are changed only after trust.
"""

from collections.abc import Iterator
from functools import cached_property

from mcpctl.config.entries import Entry
from mcpctl.config.scopes import Scope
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

    def described(self) -> list[str]:
        return [f"{each.path.name} {what}" for each in self._shipped for what in self._restrictions_in(each)]

    def shape(self, entry: Entry) -> bool:
        """Whether a user's server differs in this project for no reason but these."""
        if entry.base.scope.in_project or not self._shipped:
            return False
        if not entry.scope.in_project:
            return any(source.settings.get("disabled_tools") for source in self._shipped)
        return entry.path in [source.path for source in self._shipped] and not self._trust.pending(entry)
