"""Runs a command that prints a secret. Its output reaches no file and no message."""

import re
import threading
from dataclasses import dataclass, field
from pathlib import Path

from mcpctl.errors import Declined, Failed
from mcpctl.formats.secret_names import looks_random
from mcpctl.secrets.detect import secrets_in
from mcpctl.secrets.mask import MASK, Redactor
from mcpctl.system import batch
from mcpctl.system.processes import Finished, Start, run_asking
from mcpctl.system.programs import which_from
from mcpctl.system.terminal import is_terminal

MAX_BYTES = 64 * 1024
_QUOTED_LINES, _LONGEST_LINE = 5, 300
_WORD = re.compile(r"[\w+=~-]{12,}")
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
        code, printed, complaints = self._run()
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
        redactor.learn(
            [text, *(each for name, value in self.env.items() for each in secrets_in(value, name))]
        )
        # Such a program handles secrets, and may print one without any name.
        lines = _WORD.sub(_unless_random, redactor.text(complaints.decode(errors="replace"))).splitlines()
        quoted = [line[:_LONGEST_LINE] for line in lines if line.strip()][-_QUOTED_LINES:]
        raise Declined(f"{self.title} {problem}", hint, quoted)

    def _start(self) -> Start:
        if isinstance(self.command, str):
            return Start(self.command, batch.on_path_alone(self.env), self.folder)
        program, *args = self.command
        if (file := which_from(self.folder, program, self.env.get("PATH"))) is None:
            raise ValueError("it is not found, or not executable")
        return batch.start_of(file, args, self.env, self.folder)

    def _run(self) -> Finished:
        try:
            with _one_at_a_time:
                return run_asking(self._start(), seconds=self.seconds, max_bytes=MAX_BYTES)
        except batch.Unpassable as error:
            raise Failed(f"{self.title} cannot be started: {error.message}", error.hint) from None
        except (OSError, ValueError) as error:
            reason = error.strerror if isinstance(error, OSError) else str(error)
            raise Failed(f"{self.title} cannot be started: {reason}", _INSTALL) from None


def _unless_random(word: re.Match[str]) -> str:
    return MASK if looks_random(word[0]) else word[0]
