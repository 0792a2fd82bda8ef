"""Which servers may run new code at each start, and which have tools that the gateway withholds."""

from collections.abc import Iterator

from mcpctl import shell
from mcpctl.config.entries import Entry
from mcpctl.config.lock import package_to_pin
from mcpctl.doctor.finding import Finding
from mcpctl.errors import McpctlError
from mcpctl.policy.tool_lock import ToolLock, WithheldToolLog
from mcpctl.state.state import State


def findings(state: State) -> Iterator[Finding]:
    for entry in [each for each in state.entries() if state.is_in_use(each) and not each.defects]:
        if entry.has_outgrown_its_lock:
            yield Finding("warning", entry.name, None, "it has changed since it was locked", "mcpctl lock")
        elif package_to_pin(entry.config) and not entry.is_locked:
            message = "not locked, so a new release can change what runs"
            yield Finding("warning", entry.name, None, message, shell.in_turn("mcpctl lock", "mcpctl sync"))
        if entry.is_guarded:
            yield from _withheld(state, entry)


def _withheld(state: State, entry: Entry) -> Iterator[Finding]:
    try:
        seen = WithheldToolLog(state.paths.state_folder).of(entry)
    except McpctlError as error:
        yield Finding("error", None, None, error.with_hint(), "mcpctl check")
        return
    if tools := ", ".join(each.tool for each in ToolLock(entry).still_unaccepted(seen)):
        message = f"tools that differ from the lock are withheld ({tools})"
        yield Finding("error", entry.name, None, message, f"mcpctl update {shell.quote(entry.name)}")
