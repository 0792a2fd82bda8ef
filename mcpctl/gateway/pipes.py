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

_BACKLOG_BYTES = 4 * 2**20


async def input_lines() -> AsyncIterator[bytearray]:
    """A line over the limit comes in pieces, none of which is a message."""
    pending, next_chunk = bytearray(), _input_chunks()
    while chunk := await next_chunk():
        pending += chunk
        if b"\n" in chunk:
            *lines, pending = pending.split(b"\n")
            for line in lines:
                yield line
        if len(pending) > MAX_MESSAGE_BYTES:
            yield pending
            pending = bytearray()
    yield pending


def _input_chunks() -> Callable[[], Awaitable[bytes]]:
    loop, chunks = asyncio.get_running_loop(), asyncio.Queue[bytes]()

    def read() -> None:
        chunks.put_nowait(chunk := _read_chunk())
        if not chunk:
            loop.remove_reader(0)

    try:
        loop.add_reader(0, read)
    except (OSError, NotImplementedError):  # A file cannot be watched, and on Windows nor can a pipe.
        return partial(in_background, _read_chunk)
    return chunks.get


def _read_chunk() -> bytes:
    try:
        return os.read(0, CHUNK_BYTES)
    except OSError:
        return b""


class Worker:
    """Does jobs in order, in a thread. It knows how many bytes are waiting."""

    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[tuple[int, Callable[[], object]] | None] = queue.SimpleQueue()
        self._given = self._done = 0  # Each is counted by one thread.
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def _work(self) -> None:
        with suppress(OSError):
            while item := self._queue.get():
                size, job = item
                job()
                self._done += size

    def add(self, size: int, job: Callable[[], object]) -> None:
        if self._thread.is_alive():
            self._given += size
            self._queue.put((size, job))

    @property
    def is_idle(self) -> bool:
        return self._given == self._done

    @property
    def is_full(self) -> bool:
        return self._given - self._done > _BACKLOG_BYTES and self._thread.is_alive()

    def close(self, seconds: float = 2) -> None:
        self._queue.put(None)
        self._thread.join(seconds)


class Output(Worker):
    def __init__(self, descriptor: int) -> None:
        super().__init__()
        self._descriptor = os.dup(descriptor)

    def write(self, content: bytes) -> None:
        """What cannot block is written at once, since waking the thread slows each call."""
        with suppress(OSError):
            if self.is_idle and _has_room(self._descriptor, len(content)):
                content = content[os.write(self._descriptor, content) :]
        if content:
            self.add(len(content), partial(self._write_all, content))

    def _write_all(self, content: bytes) -> None:
        with open(self._descriptor, "wb", closefd=False) as stream:
            stream.write(content)

    async def drain(self) -> None:
        while self.is_full:
            await asyncio.sleep(0.01)


def _has_room(descriptor: int, size: int) -> bool:
    return sys.platform != "win32" and size <= select.PIPE_BUF and any(select.select([], [descriptor], [], 0))
