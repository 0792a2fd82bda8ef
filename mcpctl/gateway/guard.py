"""Withholds each tool of a locked server that is not as a person accepted it."""

from collections.abc import Callable
from contextlib import suppress

from mcpctl.config.entries import Entry
from mcpctl.connect.prepare import Preparer
from mcpctl.connect.prepared import Prepared
from mcpctl.errors import McpctlError, Refused
from mcpctl.formats.values import Table
from mcpctl.policy.tool_lock import ToolLock, WithheldToolLog, how_to_accept
from mcpctl.state.state import State


class Guard:
    def __init__(self, entry: Entry, preparer: Preparer, warn: Callable[[str], None]) -> None:
        self._entry, self._paths, self._warn = entry, preparer.state.paths, warn
        self._rules, self._up_to = preparer.rules(entry), preparer.up_to
        self._lock = ToolLock(entry)
        self._listed: list[Table] | None = None
        self._allowed: set[str] = set()
        self.withheld: dict[str, str] = {}  # Whether each is new or changed.

    def review(self, tools: list[Table], prepared: Prepared) -> None:
        """Call with each list that the server gives, before any of it is shown."""
        if tools == self._listed and not self.withheld:
            return
        normaliser = prepared.normaliser()
        if found := self._lock.unaccepted(tools, normaliser):
            self._read_lock_again()
            found = self._lock.unaccepted(tools, normaliser)
        self._listed, self._allowed = tools, {tool["name"] for tool in tools} - found.keys()
        found = {name: each for name, each in found.items() if not self._rules.refusal(name)}
        if news := ", ".join(each.tool for name, each in found.items() if name not in self.withheld):
            name = self._entry.name
            self._warn(f"{name}: withheld tools that differ from the lock ({news}). {how_to_accept(name)}")
        self.withheld = {name: each.kind for name, each in found.items()}
        WithheldToolLog(self._paths.state_folder).note(
            self._entry, {d.tool: d.after or {} for d in found.values()}
        )

    def _read_lock_again(self) -> None:
        """The user may have accepted them since. A record of another pin is not for this process."""
        with suppress(McpctlError):
            entry = State(self._paths).find(self._entry.name, self._up_to)
            if (
                entry
                and entry.is_guarded
                and (entry.base.path, entry.pin) == (self._entry.base.path, self._entry.pin)
            ):
                self._lock = ToolLock(entry)

    def refusal(self, tool: str) -> Refused | None:
        if tool in self._allowed:
            return None
        if tool not in self.withheld:
            return Refused(f"the server does not list the tool '{tool}', so the lock cannot check it")
        state = "is not in the lock" if self.withheld[tool] == "new" else "has changed since it was locked"
        return Refused(
            f"the tool '{tool}' {state}, and is withheld", f"Tell the user. {how_to_accept(self._entry.name)}"
        )
