"""Records each tool call in the audit log."""

import asyncio
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from mcpctl.config.references import map_strings
from mcpctl.connect.denied import denial_in
from mcpctl.connect.protocol import needs_input
from mcpctl.connect.rpc import RpcError
from mcpctl.errors import McpctlError, Refused
from mcpctl.formats.values import Table
from mcpctl.secrets.mask import Redactor, shown_data
from mcpctl.state.logs import audit_journal
from mcpctl.store.journal import now

_LONGEST_TEXT = 1000
_LONGEST_ARGUMENTS = 16_000


@dataclass
class Call:
    server: str | None
    tool: str
    arguments: Table
    redactors: Callable[[], list[Redactor]] = list  # They learn secrets while the call runs.
    outcome: str = "ok"
    client: str | None = None
    project: str | None = None
    denial: str | None = None  # By its sandbox.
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
            self.outcome, self.denial = "tool-error", denial_in(result)


class AuditLog:
    def __init__(self, state_folder: Path, via: str, warn: Callable[[str], None]) -> None:
        self._journal, self.is_enabled = audit_journal(state_folder), True
        self._via, self._warn, self._has_warned = via, warn, False

    @contextmanager
    def recording(self, server: str | None, tool: str, arguments: Table) -> Iterator[Call]:
        call, started, clock = Call(server, tool, arguments), now(), time.monotonic()
        if self.is_enabled:  # While the server works, so that its answer need not wait for it.
            asyncio.get_running_loop().call_soon(call.masked_arguments)
        reason = None
        try:
            yield call
        except BaseException as error:
            failed = "failed" if isinstance(error, Exception) else "cancelled"
            call.outcome = "refused" if isinstance(error, Refused) else failed
            if isinstance(error, McpctlError | RpcError):
                reason = Redactor.of_all(call.redactors()).text(str(error)[: _LONGEST_TEXT * 2])[
                    :_LONGEST_TEXT
                ]
            raise
        finally:
            if self.is_enabled:
                self._append(
                    {
                        "time": started,
                        "via": self._via,
                        "server": call.server,
                        "tool": call.tool[:_LONGEST_TEXT],
                        "arguments": call.masked_arguments(),
                        "outcome": call.outcome,
                        "reason": reason or call.denial,
                        "duration_ms": round((time.monotonic() - clock) * 1000, 1),
                        "client": call.client,
                        "project": call.project,
                        "pid": os.getpid(),
                    }
                )

    def _append(self, record: Table) -> None:
        try:
            self._journal.append(record)
        except (OSError, McpctlError) as error:
            if not self._has_warned:
                self._warn(f"cannot write the audit log {self._journal.path}: {error}")
            self._has_warned = True


def _masked(arguments: Table, redactor: Redactor) -> Table:
    with suppress(RecursionError):
        short = map_strings(arguments, lambda text: redactor.known(text)[: _LONGEST_TEXT * 2])
        if (size := len(json.dumps(short))) <= _LONGEST_TEXT:
            return dict(shown_data(short))
        if size <= _LONGEST_ARGUMENTS:
            return dict(map_strings(shown_data(short), lambda text: text[:_LONGEST_TEXT]))
    return {"(too long to log)": [redactor.known(key)[:100] for key in list(arguments)[:50]]}
