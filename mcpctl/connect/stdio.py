"""The stdio transport. Unlike the SDK's it bounds what it reads, and ends the child's whole process group."""

import asyncio
import signal
import time
from collections import deque
from contextlib import AsyncExitStack, suppress

from mcpctl.connect.channel import Caller, Channel
from mcpctl.connect.denied import explanation
from mcpctl.connect.pin_failures import with_its_cause
from mcpctl.connect.prepared import Prepared
from mcpctl.connect.runtime import first_of, in_background, signalled
from mcpctl.connect.wire import CHUNK_BYTES, MAX_MESSAGE_BYTES, TOO_BIG, decode, encode, salvage
from mcpctl.errors import Failed
from mcpctl.formats.text import without_colours
from mcpctl.formats.values import Table
from mcpctl.problem import Problem
from mcpctl.system.processes import ProcessGroup, Start

_MAX_NOISE_BYTES = 2**20  # Between two messages.
_MAX_STDERR_BYTES, _STDERR_WINDOW_SECONDS = 32 * 2**20, 10
_GRACE_SECONDS = 1.0
_SHUTDOWN_SECONDS = 2  # After its stdin has closed, as the SDKs' clients allow.
_TAIL_BYTES, _TAIL_LINES, _LONGEST_LINE = 16 * 1024, 10, 300
_RECENT_MESSAGES = 16
# Of a program that handles SIGHUP, SIGINT or SIGTERM, of one that does not, and of a shell above that.
_CODES_AFTER_A_SIGNAL = (0, -1, -2, -15, 129, 130, 143)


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


class _Lines:
    """Of a line that is longer than a chunk, only the start is given."""

    def __init__(self) -> None:
        self._pending, self._is_skipping = b"", False

    @property
    def is_in_a_line(self) -> bool:
        return bool(self._pending)

    def completed_by(self, chunk: bytes) -> bytes:
        if self._is_skipping:
            _, line_end, chunk = chunk.partition(b"\n")
            self._is_skipping = not line_end
        lines, line_end, self._pending = (self._pending + chunk).rpartition(b"\n")
        if len(self._pending) > CHUNK_BYTES:
            lines, line_end = lines + line_end + self._pending, b"\n"
            self._pending, self._is_skipping = b"", True
        return lines + line_end


class Stdio(Channel):
    def __init__(self, prepared: Prepared, caller: Caller) -> None:
        self._child, self._group = _Child(), ProcessGroup()
        self._stderr_tail = b""
        self._noise: str | None = None  # About the first line on stdout that was no message.
        self._cut_off: str | None = None  # Why mcpctl stopped reading.
        self._sent: deque[Table] = deque(maxlen=_RECENT_MESSAGES)
        self._stderr_lines = _Lines()
        super().__init__(prepared, caller)

    def send(self, message: Table) -> None:
        stdin = self._child.stdin
        if stdin and not stdin.is_closing():  # The reader reports a dead child.
            stdin.write(encode(message))
            self._sent.append(message)

    async def _live(self) -> None:
        if self.prepared.confinement is None:
            await self._talk_to(self.prepared.start())
            return
        from mcpctl.sandbox.box import Box
        from mcpctl.sandbox.installed import InstallFailed

        self.box = Box(self.prepared.confinement, self._on_denial)
        async with AsyncExitStack() as stack:
            building = asyncio.create_task(stack.enter_async_context(self.box.around(self.prepared.start())))
            try:
                await first_of(building, self.closing.wait())  # An installation may take minutes.
                await asyncio.wait([building])
            except InstallFailed as error:
                self._pass_on(error.stderr)
                self._stderr_tail = error.stderr
                raise await self._with_the_sandbox_as_cause(self._failure(error.message)) from None
            except OSError as error:
                raise Failed(f"cannot make its sandbox: {error}", code="no-sandbox") from None
            if not building.cancelled():
                await self._talk_to(building.result())

    def _on_denial(self, denial: Problem) -> None:
        self.warnings[self.prepared.redactor.known(denial.in_full)] = None
        self.caller.on_denial(denial)

    async def _with_the_sandbox_as_cause(self, error: Failed) -> Failed:
        if self.box is None or self.version or error.hint:
            return error
        if failure := await in_background(self.box.engines_failure):
            return failure
        if cause := self.box.cause_of_no_start(self._stderr_tail.decode(errors="replace")):
            return error.but(hint=explanation(cause, self.prepared), fix=cause.fix, code=cause.code)
        return error

    async def _talk_to(self, start: Start) -> None:
        process = await self._start(start)
        self.opened.set()
        stdout, stderr = asyncio.create_task(self._read_stdout()), asyncio.create_task(self._read_stderr())
        try:
            await first_of(self.closing.wait(), self.over.wait(), self._child.exited.wait())
            self.over.set()
            if stdout.done() or self._cut_off or self._child.exited.is_set():
                error = await self._with_the_sandbox_as_cause(
                    await self._why_it_ended(process, [stdout, stderr])
                )
                self.peer.close(error)
                raise error
        finally:
            await self._stop()
            await asyncio.wait([stderr], timeout=0.1)  # For its last words.
            for reader in (stdout, stderr):
                reader.cancel()
            self._pass_on(b"\n" * self._stderr_lines.is_in_a_line)
            process.close()

    async def _start(self, start: Start) -> asyncio.SubprocessTransport:
        try:
            process = await self._group.start(start, self._child)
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
        messages = decode(line) or self._salvaged(line)
        for message in messages:
            await self.peer.receive(message)
        return bool(messages)

    def _salvaged(self, line: bytearray) -> list[Table]:
        messages, text, damaged = salvage(line)
        if damaged and ("method" not in damaged or line.startswith(b"{")):
            self.peer.receive_damaged(damaged)
        if text := text.strip():
            self.caller.on_noise(text)
            if not self._noise:
                first = "".join(self._quoted(text[:_TAIL_BYTES].encode(errors="replace"))[:1])[:80]
                self._noise = f"wrote text to stdout that is not an MCP message: '{first}'"
                self.warnings[self._noise] = None
        with suppress(RecursionError):  # A server may print what it has received.
            return [each for each in messages if each not in self._sent]
        return messages

    def _pass_on(self, stderr: bytes) -> None:
        if lines := self._stderr_lines.completed_by(stderr):
            self.caller.on_stderr(lines)

    async def _read_stderr(self) -> None:
        assert self._child.stderr
        window_start, volume = time.monotonic(), 0
        while chunk := await self._child.stderr.read(CHUNK_BYTES):
            self._pass_on(chunk)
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
        self.has_exited, self.was_told_to_end = True, code in _CODES_AFTER_A_SIGNAL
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
        text = redactor.known(without_colours(content.decode(errors="replace")))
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
