"""What servers say, and what becomes of them. It goes to the client's stderr and into the logs, masked."""

import io
import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from mcpctl.connect.wire import CHUNK_BYTES
from mcpctl.errors import Declined, McpctlError
from mcpctl.formats.text import without_colours
from mcpctl.formats.values import Table
from mcpctl.gateway.pipes import Output, Worker
from mcpctl.secrets.mask import Redactor
from mcpctl.state.logs import FOLDER, Event, Subject, log_if_possible
from mcpctl.store.state_folder import delete_old_files

_LONGEST_LINE = CHUNK_BYTES // 2  # So that a secret which the reader's limit cut in two is not shown.
_LONGEST_NOISE = 300  # It may be a damaged result, and results are not logged.
_INTRODUCTION_SECONDS, _LAST_WRITES_SECONDS = 1, 10
_RECORD_BYTES = 200  # Beside its message.


class Voice(NamedTuple):
    """How the command line says things on stderr."""

    failure: Callable[[McpctlError], None]
    warning: Callable[[str], None]


class Log(io.TextIOBase):
    """It also stands in for sys.stderr. Neither masking, the disk nor a stalled client holds the relay up."""

    def __init__(self, state_folder: Path, stderr: Output) -> None:
        self._state_folder, self._stderr, self._worker = state_folder, stderr, Worker()
        self._client: str | None = None
        self._is_introduced = threading.Event()
        self._worker.add(0, lambda: delete_old_files(state_folder / FOLDER))
        self._worker.add(0, lambda: self._is_introduced.wait(_INTRODUCTION_SECONDS))

    def name_client(self, name: str | None) -> None:
        self._client = name
        self._is_introduced.set()

    def write(self, text: str) -> int:
        self._worker.add(len(text), lambda: self._show(text))
        return len(text)

    def add(self, record: Table, mask: Callable[[str], str], label: str | None = None) -> None:
        """With a `label`, its lines go to stderr too. Of a flood, what the thread cannot take is lost."""

        def keep() -> None:
            message = mask(record["message"])
            log_if_possible(self._state_folder, record | {"message": message, "client": self._client})
            if label is not None:
                self._show("".join(f"{label}{line}\n" for line in message.split("\n")))

        if label is None or not self._worker.is_full:
            self._worker.add(len(record["message"]) + _RECORD_BYTES, keep)

    def later(self, job: Callable[[], None]) -> None:
        self._worker.add(0, job)

    def _show(self, text: str) -> None:
        if not self._stderr.is_full:
            self._stderr.write(text.encode(errors="replace"))

    def close(self) -> None:
        self._is_introduced.set()
        self._worker.close(_LAST_WRITES_SECONDS)


class ServerLog:
    def __init__(self, log: Log, voice: Voice, subject: Subject, *, merged: bool) -> None:
        self.subject, self.redactor = subject, Redactor()
        self._log, self._voice, self._label = log, voice, f"[{subject.server}] " if merged else ""
        self._last_failure: str | None = None
        self.later = log.later

    def record(self, event: Event, message: str) -> None:
        self._log.add(self.subject.record(event, message), self.redactor.known)
        if event == "ready":
            self._last_failure = None

    def stderr(self, lines: bytes) -> None:
        text = lines.decode(errors="replace").removesuffix("\n")
        self._log.add(self.subject.record("stderr", text), self._masking(_LONGEST_LINE), self._label)

    def noise(self, line: str) -> None:
        record = self.subject.record("noise", line[:CHUNK_BYTES])
        self._log.add(record, self._masking(_LONGEST_NOISE), f"{self._label}not an MCP message: ")

    def _masking(self, longest: int) -> Callable[[str], str]:
        redactor = self.redactor
        return lambda text: "\n".join(
            each[:longest] for each in redactor.text(without_colours(text)).split("\n")
        )

    def warn(self, message: str, event: Event = "error") -> None:
        self.record(event, message)
        self._voice.warning(f"{self.subject.server}: {message}")

    def failure(self, event: Event, error: McpctlError) -> None:
        """The server's own stderr has been passed on, so only that of a secret's command is quoted."""
        shown = error.about(self.subject.server)
        shown.quoted = error.quoted if isinstance(error, Declined) else []
        self.record(event, "\n".join([error.problem.in_full, *shown.quoted]))
        if error.message != self._last_failure:
            self._voice.failure(shown)
        self._last_failure = error.message
