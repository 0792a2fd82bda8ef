"""One bash on a terminal, and what a person sees of each command in it."""

import re
import time

import pexpect

from support.machine import PATIENCE

HIDDEN_ANSWER = "example-secret-value"
# Each line that it reads runs the file anew, so that `cd` and `export` last, and no command is echoed.
_LOOP = r'while read -r _; do printf "\2"; source "$0"; printf "\3%d\3" $?; done'
_DONE = re.compile(r"(?s)\x02(.*)\x03(\d+)\x03")
_CHOICES = r"\[\w+(?:/\w+)+\]"


class Shell:
    def __init__(self, script, environment, folder):
        self.script = script
        self.bash = pexpect.spawn(
            "bash",
            ["-o", "pipefail", "-c", _LOOP, str(script)],
            env=environment,
            cwd=folder,
            dimensions=(50, 100),
            encoding="utf-8",
        )

    def run(self, command, shown):
        """Its exit code and its lines. `shown` is the output that the page has, with the answers in it."""
        self.script.write_text(command + "\n", encoding="utf-8")
        self.bash.sendline()
        heard, answered, unused, deadline = "", "", list(shown), time.monotonic() + PATIENCE
        while not (done := _DONE.search(heard)):
            assert time.monotonic() < deadline, "\n".join([f"It hangs: {command}", *_on_screen(heard)])
            try:
                heard += self.bash.read_nonblocking(65536, timeout=0.1)
            except pexpect.TIMEOUT:
                if heard != answered and self._answer(_on_screen(heard)[-1], unused):
                    answered = heard
        return int(done[2]), "\n".join(line.rstrip() for line in _on_screen(done[1])).rstrip().splitlines()

    def _answer(self, question, unused):
        if not question.endswith((": ", "] ", "? ")):
            return False
        if not self.bash.getecho():
            return self.bash.sendline(HIDDEN_ANSWER)
        asked = question.lstrip("\x02").rstrip()
        pattern = f".*{_CHOICES}" if re.search(f"{_CHOICES}$", asked) else re.escape(asked)
        for line in unused:
            if found := re.match(pattern, line):
                unused.remove(line)
                return self.bash.sendline(line[found.end() :].strip())
        return self.bash.sendline("the page has no answer")

    def close(self):
        self.bash.close(force=True)


def _on_screen(text):
    """Without styles, and without the lines that a spinner has erased."""
    lines = [""]
    for piece in re.split(r"(\n|\x1b\[[\d;?]*[A-Za-z])", text.replace("\r", "")):
        if piece == "\n":
            lines.append("")
        elif piece == "\x1b[1A":
            lines.pop()
        elif piece in ("\x1b[2K", "\x1b[0K"):
            lines[-1] = ""
        elif not piece.startswith("\x1b"):
            lines[-1] += piece
    return lines
