"""Failures that a user can act on. The command line turns each kind into an exit code."""

from collections.abc import Iterable


class McpctlError(Exception):
    def __init__(self, message: str, hint: str | None = None, quoted: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.quoted = list(quoted)  # The last lines of a child's stderr.

    def about(self, name: str) -> "McpctlError":
        return type(self)(f"{name}: {self.message}", self.hint, self.quoted)

    def with_hint(self) -> str:
        return f"{self.message}. {self.hint}" if self.hint else self.message


class Failed(McpctlError):
    """The work could not be done: I/O, a lock, a server that is down."""


class BadUsage(McpctlError):
    """The command line asks for something that makes no sense."""


class NotFound(McpctlError):
    """No such server, tool or file."""


class Refused(McpctlError):
    """A guard said no: ownership, a hand edit, an inline secret, trust."""


class Invalid(McpctlError):
    """A file or an entry is invalid."""


class InvalidFile(Invalid):
    """A whole file cannot be used. `validate` shows the parts of the message on their own."""

    def __init__(
        self,
        file: object,
        problem: str,
        hint: str | None = None,
        line: int | None = None,
        column: int | None = None,
    ) -> None:
        place = ":".join(str(part) for part in (file, line, column) if part is not None)
        super().__init__(f"{place}: {problem}", hint)
        self.file, self.problem, self.line, self.column = str(file), problem, line, column

    def about(self, name: str) -> McpctlError:
        return Invalid(f"{name}: {self.message}", self.hint)


class LoginNeeded(McpctlError):
    """The server wants a login that only `mcpctl login` can give."""


def did_you_mean(word: str, known: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    by_lower_case = {name.lower(): name for name in known}
    nearest = get_close_matches(word.lower()[:200], by_lower_case, n=1)
    return f"Did you mean '{by_lower_case[nearest[0]]}'?" if nearest else None


def listed(items: Iterable[object], most: int) -> str:
    """For a message: "a, b and 3 more". A single name beyond `most` is shown too."""
    names = list(map(str, items))
    if len(names) <= most + 1:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(names) - most} more"


def command_in(hint: str | None) -> str | None:
    """The one that a hint ends in."""
    _, colon, command = (hint or "").partition(": mcpctl ")
    return f"mcpctl {command}" if colon else None


class Interrupted(BaseException):
    """A signal ended the work, and what it had started is stopped."""

    def __init__(self, signal_number: int) -> None:
        self.signal_number = signal_number
