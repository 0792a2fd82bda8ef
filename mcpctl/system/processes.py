"""Starts and ends every program that mcpctl runs. A program that cannot start raises OSError."""

import atexit
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple, NoReturn

from mcpctl.errors import Interrupted
from mcpctl.system.terminal import is_terminal

if TYPE_CHECKING:
    import asyncio

if sys.platform == "win32":
    from mcpctl.system import jobs

_POLL_SECONDS = 0.005
_GRACE_SECONDS = 1  # For the rest of its output, where an agent that it started keeps the pipes open.

# It reads the id of a process group. Nothing more is ever written, so its input ends when mcpctl dies.
_WATCH = """read group || exit
read nothing
kill -s TERM -- -$group && command -p sleep 1
kill -s KILL -- -$group"""


class Start(NamedTuple):
    command: list[str] | str  # A shell runs a string.
    env: dict[str, str] | None = None
    cwd: Path | None = None
    files: tuple[int, ...] = ()  # Open ones that it inherits.

    @property
    def options(self) -> dict[str, Any]:
        return {
            "env": self.env,
            "cwd": self.cwd,
            "shell": isinstance(self.command, str),
            "pass_fds": self.files,
        }


class Finished(NamedTuple):
    code: int | None  # None if it was stopped before its end.
    stdout: bytes = b""
    stderr: bytes = b""


def run(start: Start, *, stdin: bytes = b"", seconds: float | None = None) -> Finished:
    try:
        done = subprocess.run(
            start.command, input=stdin, capture_output=True, timeout=seconds, **start.options
        )
    except subprocess.TimeoutExpired:
        return Finished(None)
    return Finished(done.returncode, done.stdout, done.stderr)


def succeeds(start: Start, *, seconds: float | None = None, apart: bool = False) -> bool:
    """It gets no pipe, which a child of its own could keep open. `apart` keeps it off the terminal too."""
    streams: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with suppress(OSError, subprocess.TimeoutExpired):
        return not subprocess.call(
            start.command, timeout=seconds, start_new_session=apart, **streams, **start.options
        )
    return False


def run_in_terminal(start: Start, *, stdout: IO[str] | None = None) -> int:
    """For a program that the user works with, such as an editor. Returns its exit code."""
    return subprocess.call(start.command, stdout=stdout, **start.options)


def become(start: Start) -> NoReturn:
    """Replaces this process."""
    if sys.platform == "win32":  # There, exec starts a second process, and the client loses sight of it.
        process = subprocess.Popen(start.command, creationflags=jobs.SUSPENDED, **start.options)
        job = jobs.Job(process.pid)
        code = process.wait()
        job.end()
        sys.exit(code)
    ignored = (signal.SIGPIPE, signal.SIGXFSZ)  # By Python, and the program would inherit that.
    try:
        for number in ignored:
            signal.signal(number, signal.SIG_DFL)
        os.chdir(start.cwd or os.curdir)
        os.execve(start.command[0], list(start.command), start.env or {})
    finally:
        for number in ignored:
            signal.signal(number, signal.SIG_IGN)


@contextmanager
def _watchdog() -> Iterator[Callable[[int], object]]:
    """Takes a process group, and ends it if mcpctl dies within the block, as by SIGKILL.

    Linux's own signal for a parent's death would miss the children of npx, and macOS has none.
    """
    if sys.platform == "win32" or not os.path.exists("/bin/sh"):  # Windows has jobs for this.
        yield lambda group: None
        return
    streams: dict[str, Any] = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    command = ["/bin/sh", "-c", _WATCH, "mcpctl-watchdog"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, bufsize=0, env={}, cwd="/", start_new_session=True, **streams
    ) as shell:
        stdin = shell.stdin
        assert stdin
        try:
            yield lambda group: stdin.write(b"%d\n" % group)
        finally:
            shell.kill()


class ProcessGroup:
    """A program that is talked to through asyncio, with all that it starts. None outlives mcpctl."""

    def __init__(self) -> None:
        self._watching = ExitStack()

    async def start(
        self, start: Start, protocol: "asyncio.SubprocessProtocol"
    ) -> "asyncio.SubprocessTransport":
        import asyncio

        if sys.platform == "win32":
            apart: dict[str, Any] = {"creationflags": jobs.SUSPENDED}
        else:
            apart: dict[str, Any] = {"start_new_session": True}
        loop, (program, *args) = asyncio.get_running_loop(), list(start.command)
        with ExitStack() as stack:
            watch = stack.enter_context(_watchdog())
            process, _ = await loop.subprocess_exec(
                lambda: protocol, program, *args, **apart, **start.options
            )
            self._pid = process.get_pid()
            watch(self._pid)
            self._watching = stack.pop_all()
        if sys.platform == "win32":
            self._job = jobs.Job(self._pid)
        return process

    def end(self, *, by_force: bool) -> None:
        if sys.platform == "win32":
            self._job.end()
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._pid, signal.SIGKILL if by_force else signal.SIGTERM)
        if by_force:
            self._watching.close()


async def run_async(start: Start, *, stdin: bytes = b"") -> Finished:
    """Cancelling it ends the program, with all that it has started."""
    import asyncio

    loop, group = asyncio.get_running_loop(), ProcessGroup()
    pipes = asyncio.subprocess.SubprocessStreamProtocol(2**16, loop)
    transport = await group.start(start, pipes)
    process = asyncio.subprocess.Process(transport, pipes, loop)
    try:
        stdout, stderr = await process.communicate(stdin or b"\n")
    finally:
        group.end(by_force=True)
        await process.wait()
        transport.close()
    return Finished(process.returncode, stdout, stderr)


def run_asking(start: Start, *, seconds: float, max_bytes: int) -> Finished:
    """With a user there, it shares the terminal, to ask for a passphrase. Under a client, stdin is MCP."""
    has_terminal = is_terminal(2)
    restore_terminal = _terminal_restorer()
    with _signals_put_off() as signals, _watchdog() as watch:
        process = subprocess.Popen(
            start.command,
            stdin=None if has_terminal and is_terminal(0) else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=not has_terminal,
            **start.options,
        )
        if not has_terminal:
            watch(process.pid)

        def stop() -> None:
            if process.poll() is None:
                _kill_with_descendants(process.pid)
                with suppress(subprocess.TimeoutExpired):  # One that sudo runs is not ours to kill.
                    process.wait(_GRACE_SECONDS)
                restore_terminal()

        readers = [_Reader(process.stdout, max_bytes), _Reader(process.stderr, max_bytes)]
        atexit.register(stop)  # A signal ends the main thread, and this may be another.
        deadline = time.monotonic() + seconds
        try:
            while (code := process.poll()) is None and not signals and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
        finally:
            stop()
            atexit.unregister(stop)
        return Finished(code, *(reader.content() for reader in readers))


@contextmanager
def _signals_put_off() -> Iterator[list[int]]:
    """By default they would end us at once, and leave the command waiting at its prompt."""
    received: list[int] = []
    ending: list[signal.Signals] = []
    if sys.platform != "win32" and threading.current_thread() is threading.main_thread():
        ending = [signal.SIGTERM, signal.SIGHUP]
    unhandled = [number for number in ending if signal.getsignal(number) is signal.SIG_DFL]
    for number in unhandled:
        signal.signal(number, lambda got, _: received.append(got))
    try:
        yield received
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)
    if received:
        raise Interrupted(received[0])


def _kill_with_descendants(pid: int) -> None:
    """To ask on the terminal it must stay in our process group, so there is no group to signal."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for each in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                each.kill()


def _terminal_restorer() -> Callable[[], None]:
    """A command that is killed at its prompt leaves the echo off."""
    if sys.platform == "win32" or not is_terminal(2):
        return lambda: None
    import termios

    settings = termios.tcgetattr(2)

    def restore() -> None:
        with suppress(termios.error):
            if termios.tcgetattr(2) != settings:  # From the background, setting them would stop us.
                termios.tcsetattr(2, termios.TCSAFLUSH, settings)

    return restore


class _Reader:
    """Unlike `communicate`, it is bounded and does not wait for a pipe's end."""

    def __init__(self, pipe: IO[bytes] | None, limit: int) -> None:
        self._content = b""
        self._thread = threading.Thread(target=self._read, args=[pipe, limit], daemon=True)
        self._thread.start()

    def _read(self, pipe: IO[bytes], limit: int) -> None:
        with pipe:
            while len(self._content) <= limit and (chunk := pipe.read(limit)):
                self._content += chunk

    def content(self) -> bytes:
        self._thread.join(_GRACE_SECONDS)
        return self._content
