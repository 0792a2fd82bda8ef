"""Runs async work for a command, so that a signal cancels it and its children are stopped."""

import asyncio
import gc
import logging
import signal
import sys
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, TypeVar

from mcpctl.errors import Interrupted, McpctlError

T = TypeVar("T")
Item = TypeVar("Item")

signalled: ContextVar[asyncio.Event] = ContextVar("signalled")  # Its sender may kill us next, so be quick.


def leaves(error: BaseException) -> Iterator[BaseException]:
    """Task groups wrap every error, often twice."""
    if isinstance(error, BaseExceptionGroup):
        for inner in error.exceptions:
            yield from leaves(inner)
    else:
        yield error


def run_async(work: Callable[[], Awaitable[T]]) -> T:
    gc.freeze()
    gc.enable()
    logging.disable()  # The libraries' logs quote URLs and what servers sent, unmasked.
    received: list[int] = []

    async def cancellable() -> T:
        signalled.set(event := asyncio.Event())
        task = asyncio.ensure_future(work())

        def stop(number: int) -> None:
            received.append(number)
            event.set()
            task.cancel()

        if sys.platform != "win32":
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, stop, number)
        return await task

    try:
        return asyncio.run(cancellable())
    except asyncio.CancelledError:
        raise Interrupted(received[0]) from None
    except ExceptionGroup as group:
        raise next((leaf for leaf in leaves(group) if isinstance(leaf, McpctlError)), group) from None


async def side_by_side(work: Callable[[Item], Awaitable[T]], items: Iterable[Item], at_once: int) -> list[T]:
    slots = asyncio.Semaphore(at_once)

    async def in_a_slot(item: Item) -> T:
        async with slots:
            return await work(item)

    async with asyncio.TaskGroup() as tasks:
        running = [tasks.create_task(in_a_slot(item)) for item in items]
    return [task.result() for task in running]


async def first_of(*waits: Awaitable[Any], seconds: float | None = None) -> None:
    """Until one of them is done or the time is up. The others are cancelled."""
    tasks = [asyncio.ensure_future(each) for each in waits]
    try:
        done, _ = await asyncio.wait(tasks, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()
    finally:
        for task in tasks:
            task.cancel()


async def uninterrupted(task: "asyncio.Task[Any]") -> None:
    """Waits for a clean-up. A cancellation takes effect only when that is over."""
    cancellation = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancellation = error
    if cancellation:
        raise cancellation
    task.result()


def in_background(blocking: Callable[[], T]) -> Awaitable[T]:
    """For a wait on the user, which must not keep the process alive."""
    future: Future[T] = Future()

    def work() -> None:
        future.set_running_or_notify_cancel()
        try:
            future.set_result(blocking())
        except Exception as error:
            with suppress(Exception):
                future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return asyncio.wrap_future(future)
