"""The stdio transport. Unlike the SDK's it bounds what it reads, and ends the child's whole process group."""

import os
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream, Process
from mcp.shared.message import SessionMessage

from mcpctl.connect.evidence import MAX_MESSAGE_BYTES, TOO_BIG, Evidence
from mcpctl.connect.prepare import Prepared
from mcpctl.connect.repairs import parse_message
from mcpctl.errors import Failed

_MAX_NOISE_BYTES = 2**20  # Between two messages.
_MAX_STDERR_BYTES, _STDERR_WINDOW_SECONDS = 32 * 2**20, 10
_GRACE_SECONDS = 1.0
_CLOSED = (anyio.BrokenResourceError, anyio.ClosedResourceError, OSError)

Received = SessionMessage | Exception


@asynccontextmanager
async def stdio_transport(prepared: Prepared, evidence: Evidence) -> AsyncIterator[tuple[Any, Any]]:
    command = [prepared.program(), *prepared.server.args]
    try:
        with anyio.CancelScope(shield=True):
            process = await anyio.open_process(
                command, cwd=prepared.cwd, env=prepared.env, start_new_session=True
            )
    except OSError as error:
        raise Failed(f"cannot start {prepared.label}: {error.strerror}") from None
    to_client, from_child = anyio.create_memory_object_stream[Received]()
    to_child, from_client = anyio.create_memory_object_stream[SessionMessage]()
    readers = anyio.CancelScope(shield=True)  # They go on while the child is stopped, for its last words.

    async def pump() -> None:
        with readers:
            async with anyio.create_task_group() as pumps:
                pumps.start_soon(_read_messages, process, to_client, evidence)
                pumps.start_soon(_read_stderr, process, to_client, evidence)
                pumps.start_soon(_write_messages, process, from_client)
                pumps.start_soon(_notice_exit, process, to_client)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(pump)
        try:
            yield from_child, to_child
        finally:
            with anyio.CancelScope(shield=True):
                to_child.close()
                from_child.close()
                await _stop(process, evidence)
                readers.cancel()
                with anyio.move_on_after(_GRACE_SECONDS), suppress(*_CLOSED):
                    await process.aclose()


async def _read_messages(process: Process, to_client: ObjectSendStream[Received], evidence: Evidence) -> None:
    assert process.stdout
    pending, noise = bytearray(), 0
    async with to_client:
        with suppress(*_CLOSED):
            async for chunk in process.stdout:
                pending += chunk
                if b"\n" in chunk:
                    *lines, pending = pending.split(b"\n")
                    for line in lines:
                        if message := parse_message(line):
                            noise = 0
                            await to_client.send(SessionMessage(message))
                        else:
                            noise += len(line) + 1
                            evidence.noise = evidence.noise or bytes(line.strip()) or None
                if len(pending) > MAX_MESSAGE_BYTES or noise > _MAX_NOISE_BYTES:
                    evidence.cut_off = (
                        TOO_BIG if noise <= _MAX_NOISE_BYTES else "flooded stdout with other text"
                    )
                    return


async def _read_stderr(process: Process, to_client: ObjectSendStream[Received], evidence: Evidence) -> None:
    assert process.stderr
    window_start, volume = anyio.current_time(), 0
    with suppress(*_CLOSED):
        async for chunk in process.stderr:
            evidence.add_stderr(chunk)
            if anyio.current_time() - window_start > _STDERR_WINDOW_SECONDS:
                window_start, volume = anyio.current_time(), 0
            volume += len(chunk)
            if volume > _MAX_STDERR_BYTES:
                evidence.cut_off = "flooded stderr"
                await to_client.aclose()
                return


async def _write_messages(process: Process, from_client: ObjectReceiveStream[SessionMessage]) -> None:
    assert process.stdin
    async for outgoing in from_client:
        line = outgoing.message.model_dump_json(by_alias=True, exclude_unset=True)
        with suppress(*_CLOSED):  # The reader reports a dead child.
            await process.stdin.send(line.encode() + b"\n")


async def _notice_exit(process: Process, to_client: ObjectSendStream[Received]) -> None:
    """A grandchild can keep stdout open after the server itself is gone."""
    while process.returncode is None:
        await anyio.sleep(0.5)
    await anyio.sleep(_GRACE_SECONDS)
    await to_client.aclose()


async def _wait(process: Process, seconds: float) -> None:
    with anyio.move_on_after(seconds):
        while process.returncode is None:  # `wait()` would wait for the pipes too.
            await anyio.sleep(0.005)


async def _stop(process: Process, evidence: Evidence) -> None:
    assert process.stdin
    if evidence.ended.is_set() and not evidence.cut_off:
        await _wait(process, _GRACE_SECONDS)
        await anyio.sleep(0.02)  # Its last lines are still in the pipe.
        evidence.exit_code = process.returncode
    with anyio.move_on_after(_GRACE_SECONDS), suppress(*_CLOSED):
        await process.stdin.aclose()
    if evidence.is_ready and not evidence.cut_off:
        await _wait(process, _GRACE_SECONDS)
    if sys.platform == "win32":
        await anyio.run_process(["taskkill", "/T", "/F", "/PID", str(process.pid)], check=False)
        return
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, number)
        await _wait(process, _GRACE_SECONDS)
