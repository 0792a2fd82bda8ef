"""Reads a dotenv file. A `$` in it is plain text, as in the clients that read such files."""

import io
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

from mcpctl.errors import Declined, Failed, InvalidFile, McpctlError
from mcpctl.formats import documents
from mcpctl.formats.toml import TOML

if TYPE_CHECKING:
    from concurrent.futures import Future


def load(path: Path) -> dict[str, str] | None:
    """None when there is no file."""
    content = documents.read_bytes(path, TOML)  # With the size limit of our own files.
    return None if content is None else _parse(content, path)


class Pipes:
    """Reads each named pipe once, since a password manager behind it may ask its user at every read."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._reads: dict[Path, tuple[Future[dict[str, str]], float]] = {}  # Each with its deadline.

    def load(self, path: Path) -> dict[str, str]:
        from concurrent.futures import Future

        new: Future[dict[str, str]] = Future()
        read, deadline = self._reads.setdefault(path, (new, time.monotonic() + self._seconds))
        if read is new:
            # Opening waits for a writer, and nothing can interrupt that on every system.
            threading.Thread(target=self._read, args=(path, read), daemon=True).start()
        try:
            return read.result(max(0, deadline - time.monotonic()))
        except TimeoutError:
            raise Declined(
                f"its env_file {path} is a pipe, and was not written and closed within {self._seconds:g} s",
                "Unlock the program that offers it. For more time, raise secret_timeout_sec in [mcpctl].",
                code="env-file",
            ) from None

    @staticmethod
    def _read(path: Path, read: "Future[dict[str, str]]") -> None:
        try:
            with open(path, "rb") as pipe:
                content = documents.read_stream(pipe, str(path), TOML)
            read.set_result(_parse(content, path))
        except OSError as error:
            read.set_exception(Failed(f"cannot read {path}: {error.strerror}", code="unreadable", file=path))
        except McpctlError as error:
            read.set_exception(error)


def _parse(content: bytes, path: Path) -> dict[str, str]:
    """A line that the library would pass over is an error."""
    from dotenv.parser import parse_stream

    variables = {}
    text = documents.decode(content, str(path), any_unicode=True)
    for name, value, original, is_malformed in parse_stream(io.StringIO(text, newline=None)):
        if is_malformed or "\0" in original.string or (name and "=" in name):
            blank = original.string[: len(original.string) - len(original.string.lstrip())]
            hint = "Write NAME=value. Close each quote, and put a \\ before one of its kind inside the value."
            raise InvalidFile(path, "this is no variable", hint, original.line + blank.count("\n"))
        if name and value is not None:
            variables[name] = value
    return variables
