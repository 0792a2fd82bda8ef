"""What a writing command reports."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mcpctl.config.paths import Scope
from mcpctl.errors import McpctlError
from mcpctl.store.ownership import Action
from mcpctl.store.plan import Plan

OWNERSHIP_REASONS = frozenset({"not-owned", "owner-mismatch", "modified"})


@dataclass(frozen=True, slots=True)
class Change:
    name: str
    scope: Scope
    path: Path
    action: Action
    reason: str | None = None  # A stable code for scripts.
    detail: str | None = None  # The same for people.
    hint: str | None = None
    client: str | None = None
    key: str | None = None  # The entry's name in the client's file.
    launcher: str | None = None  # Why the client gets the launcher.
    lost: Sequence[str] = ()  # Hints that the client cannot take, or others' keys that went with the entry.

    @property
    def is_write(self) -> bool:
        return self.action in ("added", "updated", "removed")


@dataclass
class Report:
    changes: list[Change] = field(default_factory=list)
    plans: list[Plan[Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[McpctlError] = field(default_factory=list)

    def extend(self, other: "Report") -> None:
        self.changes += other.changes
        self.plans += other.plans
        self.warnings += other.warnings
        self.errors += other.errors

    @property
    def refusals(self) -> list[Change]:
        return [change for change in self.changes if change.action == "refused"]


def explain_ownership(reason: str | None, owner: str | None) -> tuple[str | None, str | None]:
    """The detail and the hint for a refusal."""
    return {
        "not-owned": ("was not written by mcpctl", "To take it over, add --adopt."),
        "owner-mismatch": (f"belongs to the owner '{owner}'", f"Add --owner {owner}, or --force."),
        "modified": ("was edited since mcpctl wrote it", "To overwrite the edit, add --force."),
    }.get(reason or "", (None, None))


def held_back(change: Change) -> Change:
    if not change.is_write:
        return change
    return replace(change, action="skipped", reason="held-back", detail="nothing was written")
