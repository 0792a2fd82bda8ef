"""Runs a command that prints a secret. Its output reaches no file and no message."""

import atexit
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from mcpctl.errors import Failed, Interrupted
from mcpctl.secrets.mask import Redactor

MAX_BYTES = 64 * 1024
_QUOTED_LINES, _LONGEST_LINE = 5, 300
_GRACE_SECONDS = 1  # For the rest of its output, where an agent that it started keeps the pipes open.
_MORE_TIME = "For more time, raise secret_timeout_sec in [mcpctl]."
_UNLOCK = "If it waits for you, run it once in a terminal."
_INSTALL = "Install it, or give its full path: a desktop app's PATH is shorter than your shell's."

_one_at_a_time = threading.Lock()  # Each may ask the user something, and the first may unlock all.


@dataclass(frozen=True)
class SecretCommand:
    title: str  # How messages call it.
    command: list[str] | str  # A shell runs a string.
    folder: Path
    env: dict[str, str] = field(repr=False)
    seconds: float

    def output(self, redactor: Redactor) -> str:
        """Without its last line ending."""
        with _one_at_a_time:
            code, printed, complaints = self._run()
        text = printed.decode(errors="replace").removesuffix("\n").removesuffix("\r")
        hint = None
        if code is None:
            problem = f"gave no answer within {self.seconds:g} s"
            hint = _MORE_TIME if os.isatty(2) else f"{_UNLOCK} {_MORE_TIME}"
        elif len(printed) > MAX_BYTES:
            problem = "printed more than 64 KiB"
        elif code:
            problem = f"exited with code {code}"
        elif not text.strip():
            problem = "printed nothing"
        elif "\0" in text or "\ufffd" in text:
            problem = "printed something that is no text"
        else:
            return text
        redactor.learn([text])
        lines = redactor.text(complaints.decode(errors="replace")).splitlines()
        quoted = [line[:_LONGEST_LINE] for line in lines if line.strip()][-_QUOTED_LINES:]
        raise Failed(f"{self.title} {problem}", hint, quoted)

    def _run(self) -> tuple[int | None, bytes, bytes]:
        """The exit code is None after the timeout."""
        # With a user there, it shares the terminal, to ask for a passphrase. Under a client, stdin is MCP.
        has_terminal = os.isatty(2)
        restore_terminal = _terminal_restorer()
        try:
            process = subprocess.Popen(
                self.command,
                shell=isinstance(self.command, str),
                cwd=self.folder,
                env=self.env,
                stdin=None if has_terminal and os.isatty(0) else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                start_new_session=not has_terminal,
            )
        except (OSError, ValueError) as error:
            reason = error.strerror if isinstance(error, OSError) else str(error)
            raise Failed(f"{self.title} cannot be started: {reason}", _INSTALL) from None

        def stop() -> None:
            if process.poll() is None:
                _kill_with_descendants(process.pid)
                process.wait()
                restore_terminal()

        readers = [_Reader(process.stdout), _Reader(process.stderr)]
        atexit.register(stop)  # A signal ends the main thread, and this may be another.
        try:
            with _signals_raised():
                code: int | None = process.wait(self.seconds)
        except subprocess.TimeoutExpired:
            code = None
        finally:
            stop()
            atexit.unregister(stop)
        printed, complaints = (reader.content() for reader in readers)
        return code, printed, complaints


@contextmanager
def _signals_raised() -> Iterator[None]:
    """By default they would end us at once, and leave the command waiting at its prompt."""

    def interrupt(number: int, _: object) -> None:
        raise Interrupted(number)

    can_handle = threading.current_thread() is threading.main_thread() and sys.platform != "win32"
    ending = (signal.SIGTERM, signal.SIGHUP) if can_handle else ()
    unhandled = [number for number in ending if signal.getsignal(number) is signal.SIG_DFL]
    for number in unhandled:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)


def _kill_with_descendants(pid: int) -> None:
    """To ask on the terminal it must stay in our process group, so there is no group to signal."""
    import psutil

    root = psutil.Process(pid)
    for each in [root, *root.children(recursive=True)]:
        with suppress(psutil.Error):
            each.kill()


def _terminal_restorer() -> Callable[[], None]:
    """A command that is killed at its prompt leaves the echo off."""
    if sys.platform == "win32" or not os.isatty(2):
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

    def __init__(self, pipe: IO[bytes] | None) -> None:
        self._content = b""
        self._thread = threading.Thread(target=self._read, args=[pipe], daemon=True)
        self._thread.start()

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            while len(self._content) <= MAX_BYTES and (chunk := pipe.read(MAX_BYTES)):
                self._content += chunk

    def content(self) -> bytes:
        self._thread.join(_GRACE_SECONDS)
        return self._content
