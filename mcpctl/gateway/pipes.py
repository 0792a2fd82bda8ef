"""The gateway's stdin, stdout and stderr. Threads serve them, so a stalled client blocks no signal."""

import asyncio
import os
import queue
import threading
from collections.abc import Callable
from contextlib import suppress

from mcpctl.connect.wire import MAX_MESSAGE_BYTES
from mcpctl.secrets.mask import Redactor

_LINES_READ_AHEAD = 64
_BACKLOG_BYTES = 4 * 2**20
_LONGEST_LOG_LINE = 2**16


class Input:
    def __init__(self) -> None:
        self._lines: asyncio.Queue[bytes] = asyncio.Queue()
        self._room = threading.Semaphore(_LINES_READ_AHEAD)
        threading.Thread(target=self._read, args=[asyncio.get_running_loop()], daemon=True).start()

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            with suppress(OSError), open(os.dup(0), "rb") as stdin:
                while line := stdin.readline(MAX_MESSAGE_BYTES):
                    self._room.acquire()
                    loop.call_soon_threadsafe(self._lines.put_nowait, line)
            loop.call_soon_threadsafe(self._lines.put_nowait, b"")

    def __aiter__(self) -> "Input":
        return self

    async def __anext__(self) -> bytes:
        line = await self._lines.get()
        self._room.release()
        if not line:
            raise StopAsyncIteration
        return line


class Output:
    def __init__(self, descriptor: int) -> None:
        self._queue: queue.SimpleQueue[tuple[bytes, Callable[[bytes], bytes]] | None] = queue.SimpleQueue()
        self._given = self._written = 0  # Bytes. Each is counted by one thread.
        self._writer = threading.Thread(target=self._write, args=[os.dup(descriptor)], daemon=True)
        self._writer.start()

    def _write(self, descriptor: int) -> None:
        with suppress(OSError), open(descriptor, "wb") as stream:
            while item := self._queue.get():
                content, finish = item
                stream.write(finish(content))
                stream.flush()
                self._written += len(content)

    def write(self, content: bytes, finish: Callable[[bytes], bytes] = bytes) -> None:
        """`finish` is for slow work on the content, which the relay should not wait for."""
        if self._writer.is_alive():
            self._given += len(content)
            self._queue.put((content, finish))

    @property
    def is_full(self) -> bool:
        return self._given - self._written > _BACKLOG_BYTES and self._writer.is_alive()

    async def drain(self) -> None:
        while self.is_full:
            await asyncio.sleep(0.01)

    def close(self) -> None:
        self._queue.put(None)
        self._writer.join(timeout=2)


class ServerLog:
    """Passes one server's stderr on, masked. That takes whole lines, and none waits for a client to read."""

    def __init__(self, output: Output, label: str) -> None:
        self._output, self._label = output, label
        self._pending = b""
        self._is_in_long_line = False

    def add(self, chunk: bytes, redactor: Redactor) -> None:
        """An empty chunk is the end."""
        if self._is_in_long_line:
            _, line_end, rest = chunk.partition(b"\n")
            self._is_in_long_line = bool(chunk and not line_end)
            chunk = rest
        elif not chunk and self._pending:
            chunk = b"\n"
        lines, line_end, self._pending = (self._pending + chunk).rpartition(b"\n")
        if line_end:
            self._pass(lines, redactor)
        if len(self._pending) > _LONGEST_LOG_LINE:
            self._pass(self._pending, redactor)
            self._pending, self._is_in_long_line = b"", True

    def _pass(self, lines: bytes, redactor: Redactor) -> None:
        def masked(content: bytes) -> bytes:
            text = redactor.text(content.decode(errors="replace"))
            # Half the limit, so that a secret which the limit cut in two is not in what is shown.
            shown = (f"{self._label}{line[: _LONGEST_LOG_LINE // 2]}\n" for line in text.split("\n"))
            return "".join(shown).encode(errors="replace")

        if not self._output.is_full:
            self._output.write(lines, masked)
