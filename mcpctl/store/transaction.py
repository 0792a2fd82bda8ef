"""All that one command would write. Planning changes nothing, so a dry run is a transaction not committed."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from mcpctl.formats.documents import Document
from mcpctl.store.draft import Draft
from mcpctl.store.history import Command
from mcpctl.store.plan import Plan, make_plan
from mcpctl.store.snapshot import Snapshot, take_snapshot
from mcpctl.store.target import Target

Result = TypeVar("Result")


class Step(NamedTuple):
    """What a transaction does to one file."""

    changes: list[Callable[[Draft], Any]]
    results: list[Any]
    plan: Plan
    part: str | None

    def planned_again(self) -> "Step":
        return _planned(take_snapshot(self.plan.target), self.changes, self.part)


def _planned(snapshot: Snapshot, changes: list[Callable[[Draft], Any]], part: str | None) -> Step:
    draft = snapshot.draft()
    results = [change(draft) for change in changes]
    return Step(changes, results, make_plan(snapshot, draft), part)


class Transaction:
    def __init__(self, command: Command | None = None) -> None:
        self._snapshots: dict[Path, Snapshot] = {}
        self.steps: dict[Path, Step] = {}  # By the real file, in the order in which they are applied.
        self.preparations: list[Callable[[], None]] = []  # Of mcpctl's own state, done before any file.
        self.command = command or Command()  # What history will keep.

    def snapshot(self, target: Target, document: Document | None = None) -> Snapshot:
        """With the `document` that a plan rests on, the commit notices any change since that was read."""
        if target.real_path not in self._snapshots:
            self._snapshots[target.real_path] = take_snapshot(target, document)
        return self._snapshots[target.real_path]

    def change(self, target: Target, change: Callable[[Draft], Result], *, part: str | None = None) -> Result:
        """`change` may be called again, on newer content, so it must change nothing but the draft.

        A file that cannot be written ends the whole transaction, or only the `part` that it belongs to.
        """
        earlier = self.steps.get(target.real_path)
        step = _planned(self.snapshot(target), [*(earlier.changes if earlier else ()), change], part)
        self.steps[target.real_path] = step
        result: Result = step.results[-1]
        return result

    def plan(self, target: Target) -> Plan:
        return self.steps[target.real_path].plan

    @property
    def plans(self) -> list[Plan]:
        return [step.plan for step in self.steps.values()]

    def discard(self) -> None:
        self.steps.clear()
        self.preparations.clear()
