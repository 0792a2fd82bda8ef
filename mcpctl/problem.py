"""What is wrong, in the one shape that every rule, error and report has."""

from pathlib import Path
from typing import Literal, NamedTuple

from mcpctl.shell import Fix

# Scripts rely on these, and docs/codes.md says what each means.
Code = Literal[
    "failed", "usage", "not-found", "refused", "invalid", "login-needed", "interrupted", "internal",
    "unreadable", "unwritable", "out-of-date", "tool-error", "tools-changed", "not-restricted",
    "not-owned", "owner-mismatch", "modified", "inline-secret", "held-back", "incomplete", "collision",
    "not-locked", "not-pinned", "stale", "not-declared", "launcher", "unsupported", "personal", "untrusted",
    "other-source", "clash", "source-missing", "tracked", "hand-written", "no-project-file",
    "cannot-disable", "other-file", "not-set-up", "reserved", "misread", "unusable",
    "ignored", "unusual-name", "placeholder", "command-line", "plain-text", "backslash", "sse-url",
    "exposed-secret", "unset-variable", "env-file", "missing-secret", "missing-program", "missing-folder",
    "batch-file", "missing", "left-over", "blocked", "waiting", "required", "no-client", "conflict",
    "version", "provided", "forbidden", "crashing", "too-many-tools", "no-sandbox", "sandbox-denied",
]  # fmt: skip

Severity = Literal[
    "invalid",  # It can work on no machine. That is an error for `validate` too.
    "broken",  # It keeps a server from working here. That is an error for `doctor`.
    "warning",
    "advice",  # It may be meant, so `validate` does not name it.
]


class Problem(NamedTuple):
    code: Code
    message: str
    hint: str | None = None  # If it ends in a colon, the fix follows it.
    fix: Fix | None = None
    severity: Severity = "broken"
    detail: str | None = None  # The core of the message, for a report that words the rest itself.
    server: str | None = None
    client: str | None = None
    scope: str | None = None
    file: Path | str | None = None
    line: int | None = None
    column: int | None = None

    @property
    def is_error(self) -> bool:
        return self.severity in ("invalid", "broken")

    @property
    def full_hint(self) -> str | None:
        return f"{self.hint} {self.fix}" if self.hint and self.hint.endswith(":") else self.hint

    def left_to_a_sync(self) -> "Problem":
        """For a client that missed a command, which must not be repeated: an undo would go further back."""
        return self._replace(hint=self.hint and self.hint.replace("run the command again", "run mcpctl sync"))

    @property
    def in_full(self) -> str:
        return f"{self.message}. {self.full_hint}" if self.hint else self.message


def broken(code: Code, message: str, fix: Fix | None = None) -> Problem:
    return Problem(code, message, fix=fix)


def warning(code: Code, message: str, fix: Fix | None = None) -> Problem:
    return Problem(code, message, fix=fix, severity="warning")


def advice(code: Code, message: str, fix: Fix | None = None) -> Problem:
    return Problem(code, message, fix=fix, severity="advice")
