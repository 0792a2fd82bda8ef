"""The stdio transport. Unlike the SDK's it bounds what it reads, and ends the child's whole process group."""

import asyncio
import re
import signal
import time

from mcpctl.connect.channel import Caller, Channel
from mcpctl.connect.pin_failures import with_its_cause
from mcpctl.connect.prepared import Prepared
from mcpctl.connect.runtime import first_of, signalled
from mcpctl.connect.wire import CHUNK_BYTES, MAX_MESSAGE_BYTES, TOO_BIG, decode, encode
from mcpctl.errors import Failed
from mcpctl.formats.values import Table
from mcpctl.system.processes import ProcessGroup

_MAX_NOISE_BYTES = 2**20  # Between two messages.
_MAX_STDERR_BYTES, _STDERR_WINDOW_SECONDS = 32 * 2**20, 10
_GRACE_SECONDS = 1.0
_SHUTDOWN_SECONDS = 2  # After its stdin has closed, as the SDKs' clients allow.
_TAIL_BYTES, _TAIL_LINES, _LONGEST_LINE = 16 * 1024, 10, 300
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class _Child(asyncio.subprocess.SubprocessStreamProtocol):
    """`Process.wait` waits for the pipes too, which a grandchild can keep open."""

    def __init__(self) -> None:
        super().__init__(CHUNK_BYTES, asyncio.get_running_loop())
        self.exited = asyncio.Event()

    def process_exited(self) -> None:
        super().process_exited()
        self.exited.set()

    async def wait(self) -> None:
        if not self.exited.is_set():
            await first_of(self.exited.wait(), seconds=_GRACE_SECONDS)


class Stdio(Channel):
    def __init__(self, prepared: Prepared, caller: Caller) -> None:
        self._child, self._group = _Child(), ProcessGroup()
        self._stderr_tail = b""
        self._noise: str | None = None  # About the first line on stdout that was no message.
        self._cut_off: str | None = None  # Why mcpctl stopped reading.
        super().__init__(prepared, caller)

    def send(self, message: Table) -> None:
        stdin = self._child.stdin
        if stdin and not stdin.is_closing():  # The reader reports a dead child.
            stdin.write(encode(message))

    async def _live(self) -> None:
        process = await self._start()
        self.opened.set()
        stdout, stderr = asyncio.create_task(self._read_stdout()), asyncio.create_task(self._read_stderr())
        try:
            await first_of(self.closing.wait(), self.over.wait(), self._child.exited.wait())
            self.over.set()
            if stdout.done() or self._cut_off or self._child.exited.is_set():
                error = await self._why_it_ended(process, [stdout, stderr])
                self.peer.close(error)
                raise error
        finally:
            await self._stop()
            await asyncio.wait([stderr], timeout=0.1)  # For its last words.
            for reader in (stdout, stderr):
                reader.cancel()
            self.caller.on_stderr(b"")
            process.close()

    async def _start(self) -> asyncio.SubprocessTransport:
        try:
            process = await self._group.start(self.prepared.start(), self._child)
        except OSError as error:
            raise self.prepared.cannot_start(error) from None
        # asyncio's own size is so large that each read maps and unmaps memory.
        process.get_pipe_transport(1).max_size = CHUNK_BYTES  # type: ignore[union-attr]
        return process

    async def _read_stdout(self) -> None:
        assert self._child.stdout
        pending, noise = bytearray(), 0
        try:
            while not self._cut_off and (chunk := await self._child.stdout.read(CHUNK_BYTES)):
                pending += chunk
                if b"\n" in chunk:
                    *lines, pending = pending.split(b"\n")
                    for line in lines:
                        noise = 0 if await self._take(line) else noise + len(line) + 1
                if len(pending) > MAX_MESSAGE_BYTES:
                    self._cut_off = TOO_BIG
                elif noise > _MAX_NOISE_BYTES:
                    self._cut_off = "flooded stdout with other text"
        finally:
            self.over.set()

    async def _take(self, line: bytearray) -> bool:
        messages = decode(line)
        for message in messages:
            await self.peer.receive(message)
        if not messages and not self._noise and line.strip():
            first = "".join(self._quoted(bytes(line.strip()))[:1])[:80]
            self._noise = f"wrote text to stdout that is not an MCP message: '{first}'"
            self.warnings[self._noise] = None
        return bool(messages)

    async def _read_stderr(self) -> None:
        assert self._child.stderr
        window_start, volume = time.monotonic(), 0
        while chunk := await self._child.stderr.read(CHUNK_BYTES):
            self.caller.on_stderr(chunk)
            self._stderr_tail += chunk
            if len(self._stderr_tail) > _TAIL_BYTES:
                # From a line's start, or the rest of a secret could no longer be recognised.
                self._stderr_tail = self._stderr_tail[-_TAIL_BYTES:].partition(b"\n")[2]
            if time.monotonic() - window_start > _STDERR_WINDOW_SECONDS:
                window_start, volume = time.monotonic(), 0
            volume += len(chunk)
            if volume > _MAX_STDERR_BYTES:
                self._cut_off = "flooded stderr"
                self.over.set()
                return

    async def _why_it_ended(
        self, process: asyncio.SubprocessTransport, readers: list["asyncio.Task[None]"]
    ) -> Failed:
        if self._cut_off:
            return self._failure(f"{self._cut_off}, and was cut off")
        await self._child.wait()
        await asyncio.wait(readers, timeout=_GRACE_SECONDS)  # Its last lines are still in the pipes.
        code = process.get_returncode()
        if code is None:
            return self._failure("closed the connection")
        self.has_exited = True
        how = f"exited with code {code}" if code >= 0 else f"was killed ({signal.strsignal(-code)})"
        if not self.version:
            how += " before it answered" + (f", and {self._noise}" if self._noise else "")
        return self._failure(how)

    def no_answer(self, seconds: float, setting: str) -> Failed:
        message = f"no answer within {seconds:g} s (timed out)"
        if self._noise and not self.version:
            return self._failure(f"{self._noise}, and gave {message}", "A stdio server must log to stderr.")
        return self._failure(message, f"If it is only slow, raise {setting}.")

    def _failure(self, message: str, hint: str | None = None) -> Failed:
        error = Failed(message, hint, self._quoted(self._stderr_tail))
        return with_its_cause(error, self._stderr_tail.decode(errors="replace"), self.prepared)

    def _quoted(self, content: bytes) -> list[str]:
        redactor = self.prepared.redactor
        text = redactor.known(_COLOUR.sub("", content.decode(errors="replace")))
        lines = [line.rstrip() for line in text.splitlines() if line.strip()][-_TAIL_LINES:]
        return [redactor.text(line[: _LONGEST_LINE * 4])[:_LONGEST_LINE] for line in lines]

    async def _stop(self) -> None:
        assert self._child.stdin
        self._child.stdin.close()
        if self.version and not self._cut_off:
            await first_of(self._child.exited.wait(), signalled.get().wait(), seconds=_SHUTDOWN_SECONDS)
        for by_force in (False, True):
            self._group.end(by_force=by_force)
            await self._child.wait()
