"""Holds a server's tools to those that a person has accepted."""

from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from mcpctl.config.entries import Entry
from mcpctl.config.lock import EXTRA_TOOLS, TOOLS
from mcpctl.errors import McpctlError
from mcpctl.formats.values import Table, digest, table_at
from mcpctl.policy.definitions import Definition, Definitions, Normaliser, is_same
from mcpctl.shell import mcpctl
from mcpctl.store.state_file import StateFile


class ToolDifference(NamedTuple):
    tool: str
    before: Definition | None
    after: Definition | None
    was_running: bool = False  # Only a client's session saw it, and a fresh start does not show it.

    @property
    def kind(self) -> Literal["new", "missing", "changed"]:
        return "new" if self.before is None else "missing" if self.after is None else "changed"


def how_to_accept(name: str) -> str:
    return f"Review and accept that with: {mcpctl('update', name)}"


class ToolLock:
    def __init__(self, entry: Entry) -> None:
        records = [layer.record for layer in entry.layers] + [entry.own_record]
        self._sets: list[Definitions] = [
            each.get(key, {}) for key in (TOOLS, EXTRA_TOOLS) for each in records
        ]
        self._expected: Definitions = records[0].get(TOOLS, {})
        if entry.connection != Entry(entry.name, entry.layers[:1], ()).connection:
            self._expected = {}  # A patch may well choose fewer tools.

    def _difference(self, name: str, definition: Definition) -> ToolDifference | None:
        accepted = [each[name] for each in self._sets if name in each]
        if any(is_same(definition, each) for each in accepted):
            return None
        return ToolDifference(name, accepted[0] if accepted else None, definition)

    def unaccepted(self, tools: list[Table], normaliser: Normaliser) -> dict[str, ToolDifference]:
        """By the name that the server gives each. It may list one name twice."""
        return {
            tool["name"]: difference
            for tool in tools
            if (difference := self._difference(normaliser.name(tool), normaliser.definition(tool)))
        }

    def differences(
        self, tools: list[Table], normaliser: Normaliser, seen: Definitions
    ) -> list[ToolDifference]:
        """`seen` are those that a gateway has withheld."""
        found = {each.tool: each for each in self.still_unaccepted(seen)}
        found |= {each.tool: each for each in self.unaccepted(tools, normaliser).values()}
        for name in self._expected.keys() - set(map(normaliser.name, tools)) - found.keys():
            found[name] = ToolDifference(name, self._expected[name], None)
        return [found[name] for name in sorted(found)]

    def still_unaccepted(self, seen: Definitions) -> list[ToolDifference]:
        found = (self._difference(name, definition) for name, definition in seen.items())
        return [each._replace(was_running=True) for each in found if each]


class WithheldToolLog:
    """What a gateway withheld when it last listed a server's tools.

    A tool that changes or appears only in the course of a session could otherwise never be reviewed.
    """

    def __init__(self, state: Path) -> None:
        self._file = StateFile(state / "withheld.json", 1, _is_sound, "start your clients again")

    def of(self, entry: Entry) -> Definitions:
        return table_at(self._file.read(), ("servers", _key(entry)))

    def note(self, entry: Entry, withheld: Definitions) -> None:
        def store(stored: Table) -> None:
            servers = stored.get("servers", {}) | {_key(entry): withheld}
            stored["servers"] = {key: tools for key, tools in servers.items() if tools}

        with suppress(McpctlError):  # The tools are withheld all the same.
            if withheld != self.of(entry):
                self._file.update(store)


def _key(entry: Entry) -> str:
    return digest([str(entry.base.path), entry.name, entry.connection])


def _is_sound(stored: Table) -> bool:
    definitions = [each for tools in stored["servers"].values() for each in tools.values()]
    return all(isinstance(text, str) for each in definitions for text in each.values())
