"""Failures that a user can act on. The command line turns each kind into an exit code."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from mcpctl.problem import Code, Problem


class McpctlError(Exception):
    """A problem that ends a command, or a part of one."""

    code: Code = "failed"

    def __init__(
        self, message: str, hint: str | None = None, quoted: Iterable[str] = (), **more: Any
    ) -> None:
        """`more` has further fields of the problem."""
        self.problem = Problem(self.code, message, hint)._replace(**more)
        self.quoted = list(quoted)  # The last lines of a child's stderr.

    def __str__(self) -> str:
        return self.message

    @property
    def message(self) -> str:
        return self.problem.message

    @property
    def hint(self) -> str | None:
        return self.problem.full_hint

    def but(self, **fields: Any) -> Self:
        """A copy whose problem differs in these."""
        copy = type(self).__new__(type(self))
        vars(copy).update(vars(self), problem=self.problem._replace(**fields))
        return copy

    def about(self, name: str) -> Self:
        return self.but(message=f"{name}: {self.message}", server=name)


class Failed(McpctlError):
    """The work could not be done: I/O, a lock, a server that is down."""


class Declined(Failed):
    """A program that gives secrets gave none. It may have asked the user, who said no."""


class BadUsage(McpctlError):
    code = "usage"


class NotFound(McpctlError):
    code = "not-found"


class Refused(McpctlError):
    """A guard said no: ownership, a hand edit, an inline secret, trust."""

    code = "refused"


class Invalid(McpctlError):
    code = "invalid"


class InvalidFile(Invalid):
    def __init__(
        self,
        file: object,
        what: str,
        hint: str | None = None,
        line: int | None = None,
        column: int | None = None,
    ) -> None:
        place = ":".join(str(part) for part in (file, line, column) if part is not None)
        super().__init__(f"{place}: {what}", hint, detail=what, file=str(file), line=line, column=column)


class LoginNeeded(McpctlError):
    code = "login-needed"


def cannot_write(path: Path, error: OSError) -> Failed:
    culprit = f" ({error.filename})" if error.filename and path.name not in str(error.filename) else ""
    message = f"cannot write {path}: {error.strerror}{culprit}"
    return Failed(message, "Fix the cause, then run the command again.", code="unwritable", file=path)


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


class Interrupted(BaseException):
    """A signal ended the work, and what it had started is stopped."""

    def __init__(self, signal_number: int) -> None:
        self.signal_number = signal_number
