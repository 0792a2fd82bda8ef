"""The gateway's stdin, stdout and stderr. A stalled client must not block the loop, and so the signals."""

import asyncio
import os
import queue
import select
import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from functools import partial

from mcpctl.connect.runtime import in_background
from mcpctl.connect.wire import CHUNK_BYTES, MAX_MESSAGE_BYTES
from mcpctl.secrets.mask import Redactor

_BACKLOG_BYTES = 4 * 2**20
_LONGEST_LOG_LINE = 2**16


async def input_lines() -> AsyncIterator[bytearray]:
    """A line over the limit comes in pieces, none of which is a message."""
    pending = bytearray()
    async for chunk in _input_chunks():
        pending += chunk
        if b"\n" in chunk:
            *lines, pending = pending.split(b"\n")
            for line in lines:
                yield line
        if len(pending) > MAX_MESSAGE_BYTES:
            yield pending
            pending = bytearray()
    yield pending


async def _input_chunks() -> AsyncIterator[bytes]:
    loop, chunks = asyncio.get_running_loop(), asyncio.Queue[bytes]()

    def read() -> None:
        chunks.put_nowait(chunk := _read_chunk())
        if not chunk:
            loop.remove_reader(0)

    try:
        loop.add_reader(0, read)
        next_chunk: Callable[[], Awaitable[bytes]] = chunks.get
    except (OSError, NotImplementedError):  # A file cannot be watched, and on Windows nor can a pipe.
        next_chunk = partial(in_background, _read_chunk)
    while chunk := await next_chunk():
        yield chunk


def _read_chunk() -> bytes:
    try:
        return os.read(0, CHUNK_BYTES)
    except OSError:
        return b""


class Output:
    def __init__(self, descriptor: int) -> None:
        self._queue: queue.SimpleQueue[tuple[bytes, Callable[[bytes], bytes]] | None] = queue.SimpleQueue()
        self._given = self._written = 0  # Bytes. Each is counted by one thread.
        self._descriptor = os.dup(descriptor)
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()

    def _write(self) -> None:
        with suppress(OSError), open(self._descriptor, "wb", closefd=False) as stream:
            while item := self._queue.get():
                content, finish = item
                stream.write(finish(content))
                stream.flush()
                self._written += len(content)

    def write(self, content: bytes) -> None:
        """What cannot block is written at once, since waking the thread slows each call."""
        with suppress(OSError):
            if self._given == self._written and _has_room(self._descriptor, len(content)):
                content = content[os.write(self._descriptor, content) :]
        if content:
            self.write_later(content, bytes)

    def write_later(self, content: bytes, finish: Callable[[bytes], bytes]) -> None:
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


def _has_room(descriptor: int, size: int) -> bool:
    return sys.platform != "win32" and size <= select.PIPE_BUF and any(select.select([], [descriptor], [], 0))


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
            self._output.write_later(lines, masked)
