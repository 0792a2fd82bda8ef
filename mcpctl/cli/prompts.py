"""Questions, which only a terminal gets."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from mcpctl.cli.output import safe, verbatim, wrapped
from mcpctl.system.terminal import KEYBOARD, is_terminal


def can_ask() -> bool:
    return is_terminal(sys.stdin) and is_terminal(sys.stderr)


@contextmanager
def reading_the_terminal() -> Iterator[None]:
    """For a question about what was piped in, which has used stdin up."""
    piped = sys.stdin
    with ExitStack() as stack:
        with suppress(OSError):
            if is_terminal(sys.stderr) and not is_terminal(piped):
                sys.stdin = stack.enter_context(open(KEYBOARD))
        try:
            yield
        finally:
            sys.stdin = piped


def ask(question: str, *, hidden: bool = False) -> str | None:
    """None when the input has ended."""
    sys.stdout.flush()
    *lines, prompt = wrapped(safe(question), 4)
    for line in lines:
        verbatim(line)
    if hidden:
        from getpass import getpass

        with suppress(EOFError):
            return getpass(prompt + " ", sys.stderr).strip()
        return None
    print(prompt, end=" ", file=sys.stderr, flush=True)
    line = sys.stdin.readline()
    return line.strip() if line else None


def confirm(question: str, *, default: bool = False) -> bool:
    answer = ask(f"{question} {'[Y/n]' if default else '[y/N]'}")
    return default if answer == "" else str(answer).lower() in ("y", "yes")
