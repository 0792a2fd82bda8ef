"""What launchers have recorded of each server: its starts, exits and stderr, and the calls of its tools."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal, NamedTuple

from mcpctl.config.entries import Entry
from mcpctl.errors import McpctlError
from mcpctl.formats.values import Table, digest
from mcpctl.state.state import State
from mcpctl.store.journal import Journal, Reader, now
from mcpctl.store.state_folder import file_stem, make_passing_folder, make_state_folder

FOLDER = "logs"
_MAX_AUDIT_BYTES, _MAX_SERVER_BYTES = 5 * 2**20, 2**20
_LONGEST_ARGUMENTS = 200
_CRASHES = 3  # From this many on, it keeps crashing.

Event = Literal[
    "start", "ready", "stderr", "noise", "error", "exit", "failure", "refusal", "stop", "handover", "denied"
]


def audit_journal(state_folder: Path) -> Journal:
    return Journal(state_folder / "audit.jsonl", _MAX_AUDIT_BYTES, make_state_folder)


def server_journal(state_folder: Path, name: str) -> Journal:
    """Each name has its own, so that a talkative server pushes out no other's records."""
    return Journal(
        state_folder / FOLDER / f"{file_stem(name, name)}.jsonl", _MAX_SERVER_BYTES, make_passing_folder
    )


def log_if_possible(state_folder: Path, record: Table) -> None:
    """A server works without its log."""
    with suppress(OSError, McpctlError):
        server_journal(state_folder, record["server"]).append(record)


def project_of(state: State, entry: Entry) -> str | None:
    """It tells the servers of one name apart."""
    return str(state.paths.root) if entry.base.scope.in_project else None


class Subject(NamedTuple):
    """Whom a record is about."""

    server: str
    project: str | None = None
    entry: str | None = None  # A digest, by which `doctor` knows that it has been edited since.

    @classmethod
    def of(cls, state: State, entry: Entry) -> "Subject":
        return cls(entry.name, project_of(state, entry), digest(entry.pinned_config)[:12])

    def record(self, event: Event, message: str) -> Table:
        said = {"time": now(), "event": event, "message": message, "client": None, "pid": os.getpid()}
        return said | self._asdict()


class Line(NamedTuple):
    """One line of what `logs` shows."""

    time: str
    server: str
    client: str | None
    event: str
    message: str
    pid: int | None  # Of mcpctl, which tells a client's sessions apart.
    call: Table | None  # The record of the audit log.


class LogReader:
    def __init__(self, state_folder: Path, names: list[str], project: Path | None) -> None:
        """Without `names` it reads all. With a `project`, it passes over the servers of other projects."""
        self._folder, self._names, self._project, self._reader = state_folder, names, project, Reader()

    def new_lines(self) -> list[Line]:
        """In the order of time."""
        if self._names:
            files = [file for name in self._names for file in server_journal(self._folder, name).files]
        else:
            files = sorted((self._folder / FOLDER).glob("*.jsonl"))
        records = self._reader.new_records([*audit_journal(self._folder).files, *files])
        lines = [line for each in records if self._is_wanted(each) for line in _lines_of(each)]
        return sorted(lines, key=lambda line: line.time)

    def _is_wanted(self, record: Table) -> bool:
        if not all(isinstance(record.get(key), str) for key in ("time", "server")):
            return False
        is_here = self._project is None or record.get("project") in (None, str(self._project))
        return is_here and (not self._names or record["server"] in self._names)


def _lines_of(record: Table) -> Iterator[Line]:
    when, event, message, call = record["time"], record.get("event"), str(record.get("message")), None
    if "tool" in record:
        call = {key: record.get(key) for key in ("tool", "arguments", "outcome", "reason", "duration_ms")}
        arguments = json.dumps(call["arguments"], ensure_ascii=False)[:_LONGEST_ARGUMENTS]
        event, message = (
            "call",
            f"{call['tool']} {arguments}: {call['outcome']} after {call['duration_ms']} ms",
        )
        message += f" ({' '.join(str(call['reason']).split())})" if call["reason"] else ""
        with suppress(ValueError, TypeError, OverflowError):  # Its outcome belongs after what led to it.
            end = datetime.fromisoformat(when) + timedelta(milliseconds=record.get("duration_ms", 0))
            when = end.isoformat(timespec="milliseconds")
    for line in message.splitlines() or [""]:
        yield Line(when, record["server"], record.get("client"), str(event), line, record.get("pid"), call)


def keeps_crashing(state: State, entry: Entry) -> bool:
    """It has died three times within the last hour, or failed in its last three starts of the last day."""
    files = list(filter(os.path.exists, server_journal(state.paths.state_folder, entry.name).files))
    if not files:
        return False
    subject, moment = Subject.of(state, entry)._asdict().items(), datetime.now(UTC)
    an_hour_ago, a_day_ago = ((moment - timedelta(hours=hours)).isoformat() for hours in (1, 24))
    with suppress(OSError):
        records = Reader().new_records(files)
        events = [(str(each.get("time")), each.get("event")) for each in records if subject <= each.items()]
        exits = [event for when, event in events if event == "exit" and when > an_hour_ago]
        starts = [event for when, event in events if event in ("ready", "failure") and when > a_day_ago]
        return len(exits) >= _CRASHES or starts[-_CRASHES:] == ["failure"] * _CRASHES
    return False
