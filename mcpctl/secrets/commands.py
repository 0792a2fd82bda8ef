"""Runs a command that prints a secret. Its output reaches no file and no message."""

import atexit
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from mcpctl.errors import Failed, Interrupted
from mcpctl.secrets.mask import Redactor
from mcpctl.system import batch
from mcpctl.system.programs import which_from
from mcpctl.system.terminal import is_terminal

MAX_BYTES = 64 * 1024
_QUOTED_LINES, _LONGEST_LINE = 5, 300
_POLL_SECONDS = 0.005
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
        with _one_at_a_time, _signals_put_off() as signals:
            code, printed, complaints = self._run(signals)
        text = printed.decode(errors="replace").removesuffix("\n").removesuffix("\r")
        hint = None
        if code is None:
            problem = f"gave no answer within {self.seconds:g} s"
            hint = _MORE_TIME if is_terminal(2) else f"{_UNLOCK} {_MORE_TIME}"
        elif len(printed) > MAX_BYTES:
            problem = "printed more than 64 KiB"
        elif code:
            problem = f"exited with code {code}"
        elif not text.strip():
            problem = "printed nothing"
        elif "\0" in text or "\ufffd" in text:
            problem = "printed something that is not text"
        else:
            return text
        redactor.learn([text])
        lines = redactor.text(complaints.decode(errors="replace")).splitlines()
        quoted = [line[:_LONGEST_LINE] for line in lines if line.strip()][-_QUOTED_LINES:]
        raise Failed(f"{self.title} {problem}", hint, quoted)

    def _start(self) -> tuple[list[str] | str, dict[str, str]]:
        if isinstance(self.command, str):
            return self.command, batch.on_path_alone(self.env)
        program, *args = self.command
        if (file := which_from(self.folder, program, self.env.get("PATH"))) is None:
            raise ValueError("it is not found, or not executable")
        return batch.start_of(file, args, self.env)

    def _run(self, signals: list[int]) -> tuple[int | None, bytes, bytes]:
        """The exit code is None after the timeout or a signal."""
        # With a user there, it shares the terminal, to ask for a passphrase. Under a client, stdin is MCP.
        has_terminal = is_terminal(2)
        restore_terminal = _terminal_restorer()
        try:
            command, env = self._start()
            process = subprocess.Popen(
                command,
                shell=isinstance(command, str),
                cwd=self.folder,
                env=env,
                stdin=None if has_terminal and is_terminal(0) else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                start_new_session=not has_terminal,
            )
        except batch.Unpassable as error:
            raise Failed(f"{self.title} cannot be started: {error.message}", error.hint) from None
        except (OSError, ValueError) as error:
            reason = error.strerror if isinstance(error, OSError) else str(error)
            raise Failed(f"{self.title} cannot be started: {reason}", _INSTALL) from None

        def stop() -> None:
            if process.poll() is None:
                _kill_with_descendants(process.pid)
                with suppress(subprocess.TimeoutExpired):  # One that sudo runs is not ours to kill.
                    process.wait(_GRACE_SECONDS)
                restore_terminal()

        readers = [_Reader(process.stdout), _Reader(process.stderr)]
        atexit.register(stop)  # A signal ends the main thread, and this may be another.
        deadline = time.monotonic() + self.seconds
        try:
            while (code := process.poll()) is None and not signals and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
        finally:
            stop()
            atexit.unregister(stop)
        printed, complaints = (reader.content() for reader in readers)
        return code, printed, complaints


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
