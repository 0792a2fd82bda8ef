"""Withholds each tool of a locked server that is not as a person accepted it."""

from collections.abc import Callable

from mcpctl.errors import Refused
from mcpctl.formats.values import Table
from mcpctl.gateway.live_config import Setup
from mcpctl.policy.definitions import Normaliser
from mcpctl.policy.tool_lock import ToolLock, WithheldToolLog, how_to_accept


class Guard:
    def __init__(self, setup: Setup, warn: Callable[[str], None], earlier: "Guard | None") -> None:
        self._entry, self._rules, self._warn = setup.entry, setup.preparer.rules(setup.entry), warn
        self._lock, self._log = (
            ToolLock(setup.entry),
            WithheldToolLog(setup.preparer.state.paths.state_folder),
        )
        self._listed: list[Table] | None = None
        self._allowed: set[str] = set()
        self.withheld: dict[str, str] = earlier.withheld if earlier else {}  # Whether each is new or changed.

    def accepts(self, tools: list[Table], normaliser: Normaliser) -> bool:
        return all(map(self._rules.refusal, self._lock.unaccepted(tools, normaliser)))

    def review(self, tools: list[Table], normaliser: Callable[[], Normaliser]) -> None:
        if tools == self._listed and not self.withheld:
            return
        found = self._lock.unaccepted(tools, normaliser())
        self._listed, self._allowed = tools, {tool["name"] for tool in tools} - found.keys()
        found = {name: each for name, each in found.items() if not self._rules.refusal(name)}
        if news := ", ".join(each.tool for name, each in found.items() if name not in self.withheld):
            self._warn(
                f"withheld tools that differ from the lock ({news}). {how_to_accept(self._entry.name)}"
            )
        self.withheld = {name: each.kind for name, each in found.items()}
        self._log.note(self._entry, {each.tool: each.after or {} for each in found.values()})

    def refusal(self, tool: str) -> Refused | None:
        if tool in self._allowed:
            return None
        if tool not in self.withheld:
            return Refused(f"the server does not list the tool '{tool}', so the lock cannot check it")
        state = "is not in the lock" if self.withheld[tool] == "new" else "has changed since it was locked"
        return Refused(
            f"the tool '{tool}' {state}, and is withheld", f"Tell the user. {how_to_accept(self._entry.name)}"
        )
