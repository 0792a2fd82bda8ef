"""The gateway's stdin and stdout. The SDK's own cannot be cancelled, so SIGTERM would hang."""

import asyncio
import os
import queue
import threading
from contextlib import suppress

import anyio

from mcpctl.connect.evidence import MAX_MESSAGE_BYTES

_BACKLOG = 64


class Input:
    def __init__(self) -> None:
        self._lines: asyncio.Queue[bytes] = asyncio.Queue()
        self._room = threading.Semaphore(_BACKLOG)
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
    def __init__(self) -> None:
        self._lines: queue.Queue[str | None] = queue.Queue()
        self._writer = threading.Thread(target=self._write, args=[os.dup(1)], daemon=True)
        os.dup2(2, 1)  # From here on, a stray print cannot corrupt the protocol.
        self._writer.start()

    def _write(self, descriptor: int) -> None:
        with suppress(OSError), open(descriptor, "wb") as stdout:
            while (line := self._lines.get()) is not None:
                stdout.write(line.encode())
                stdout.flush()

    async def write(self, line: str) -> None:
        if self._writer.is_alive():
            self._lines.put(line)

    async def flush(self) -> None:
        while self._lines.qsize() > _BACKLOG and self._writer.is_alive():
            await anyio.sleep(0.01)

    def close(self) -> None:
        self._lines.put(None)
        self._writer.join(timeout=2)
