"""The log of tool calls: JSON Lines, private, bounded, and shared by all mcpctl processes."""

import asyncio
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from mcpctl.config.references import map_texts
from mcpctl.connect.protocol import needs_input
from mcpctl.errors import McpctlError, Refused
from mcpctl.formats.values import Table
from mcpctl.secrets.mask import Redactor, shown_data
from mcpctl.state.state import State
from mcpctl.store.access import hand_over
from mcpctl.store.atomic import PRIVATE
from mcpctl.store.locks import file_lock
from mcpctl.store.state_folder import make_state_folder

MAX_BYTES = 5 * 2**20  # Then it becomes `audit.1.jsonl`, in place of the one before.
_LONGEST_TEXT = 1000
_LONGEST_ARGUMENTS = 16_000


@dataclass
class Call:
    server: str | None
    tool: str
    arguments: Table
    redactors: Callable[[], list[Redactor]] = list  # They learn secrets while the call runs.
    outcome: str = "ok"
    _last_masking: tuple[object, Table] | None = None  # From what, and the result.

    def masked_arguments(self) -> Table:
        redactors = self.redactors()
        inputs = self.arguments, [each.forms for each in redactors]
        if not self._last_masking or self._last_masking[0] != inputs:
            self._last_masking = inputs, _masked(self.arguments, Redactor.of_all(redactors))
        return self._last_masking[1]

    def ends_with(self, result: Table) -> None:
        if needs_input(result):
            self.outcome = "input-required"
        elif result.get("isError"):
            self.outcome = "tool-error"


class AuditLog:
    def __init__(self, state: State, via: str, warn: Callable[[str], None]) -> None:
        self._path = state.paths.state_folder / "audit.jsonl"
        self._enabled = state.user_settings.audit_log
        self._via, self._warn, self._has_warned = via, warn, False

    @contextmanager
    def recording(self, server: str | None, tool: str, arguments: Table) -> Iterator[Call]:
        call, started, clock = Call(server, tool, arguments), datetime.now(UTC), time.monotonic()
        if self._enabled:  # While the server works, so that its answer need not wait for it.
            asyncio.get_running_loop().call_soon(call.masked_arguments)
        try:
            yield call
        except BaseException as error:
            failed = "failed" if isinstance(error, Exception) else "cancelled"
            call.outcome = "refused" if isinstance(error, Refused) else failed
            raise
        finally:
            if self._enabled:
                self._append(
                    {
                        "time": started.isoformat(timespec="milliseconds"),
                        "via": self._via,
                        "server": call.server,
                        "tool": call.tool[:_LONGEST_TEXT],
                        "arguments": call.masked_arguments(),
                        "outcome": call.outcome,
                        "duration_ms": round((time.monotonic() - clock) * 1000, 1),
                    }
                )

    def _append(self, record: Table) -> None:
        try:
            if self._write(json.dumps(record).encode() + b"\n") > MAX_BYTES:
                with file_lock(self._path.with_suffix(".lock")):
                    if self._path.exists() and self._path.stat().st_size > MAX_BYTES:
                        os.replace(self._path, self._path.with_suffix(".1.jsonl"))
        except (OSError, McpctlError) as error:
            if not self._has_warned:
                self._warn(f"cannot write the audit log {self._path}: {error}")
            self._has_warned = True

    def _write(self, line: bytes) -> int:
        """One appending write, so that the lines of several processes never mix."""
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
        try:
            descriptor = os.open(self._path, flags, PRIVATE)
        except FileNotFoundError:
            make_state_folder(self._path.parent)
            descriptor = os.open(self._path, flags, PRIVATE)
        try:
            os.write(descriptor, line)
            size = os.lseek(descriptor, 0, os.SEEK_CUR)
            if size == len(line):  # The file is new.
                hand_over(self._path)
            return size
        finally:
            os.close(descriptor)


def _masked(arguments: Table, redactor: Redactor) -> Table:
    short = map_texts(arguments, lambda text: redactor.known(text.value)[: _LONGEST_TEXT * 2])
    if len(json.dumps(short)) > _LONGEST_ARGUMENTS:
        return {"(too long to log)": [key[:100] for key in list(short)[:50]]}
    return dict(map_texts(shown_data(short), lambda text: text.value[:_LONGEST_TEXT]))
