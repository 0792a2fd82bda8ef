"""The scopes, and what follows from each. `Paths.config_files` says which files they have."""

from enum import StrEnum


class Scope(StrEnum):
    """Lowest first. Code asks a scope for its traits below, so that it holds for a new one too."""

    user = "user"
    project = "project"
    local = "local"

    @property
    def rank(self) -> int:
        return _RANKS[self]

    @property
    def in_project(self) -> bool:
        """A repository may have shipped its file, which therefore needs trust and has few settings."""
        return self in OVERLAY_NAMES

    @property
    def is_shared(self) -> bool:
        """A team commits its file, so no secret and nothing of one machine belongs there."""
        return self in _SHARED

    @property
    def whom(self) -> str:
        """Whom a change there reaches, in the words of a message."""
        if self.is_shared:
            return "the whole team"
        return "you in this project" if self.in_project else "all your projects"


OVERLAY_NAMES = {Scope.project: ".mcp.toml", Scope.local: ".mcp.local.toml"}  # In a project's root.
_SHARED = {Scope.project}
_RANKS = {scope: rank for rank, scope in enumerate(Scope)}
