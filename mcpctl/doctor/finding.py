"""One line of `doctor`'s list."""

from dataclasses import dataclass

from mcpctl.policy.validate import Level


@dataclass(frozen=True)
class Finding:
    level: Level  # An error keeps a server from working as it is declared. A warning is advice.
    name: str | None
    client: str | None
    message: str  # It names neither, so that those with one cause can share a line.
    fix: str  # A shell command. Words in capitals, such as VALUE, are the user's to fill in.
