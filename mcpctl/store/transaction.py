"""All that one command would write. Planning changes nothing, so a dry run is a transaction not committed."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from mcpctl.formats import documents
from mcpctl.formats.documents import Document
from mcpctl.formats.syntax import Syntax
from mcpctl.formats.values import Table
from mcpctl.store.disk import Disk
from mcpctl.store.draft import Draft
from mcpctl.store.plan import Plan, make_plan
from mcpctl.store.snapshot import Snapshot, take_snapshot
from mcpctl.store.state_file import StateFile, as_json_has_it
from mcpctl.store.target import Target, real

if TYPE_CHECKING:
    from mcpctl.store.history import Command

Result = TypeVar("Result")


class Step(NamedTuple):
    """What a transaction does to one file."""

    changes: list[Callable[[Draft], Any]]
    results: list[Any]
    plan: Plan
    part: str | None  # If the file cannot be written, that ends this part alone, or else the transaction.

    def planned_again(self) -> "Step":
        return plan_step(take_snapshot(self.plan.target), self.changes, self.part)

    def followed_by(self, changes: list[Callable[[Draft], Any]], part: str | None) -> "Step":
        return plan_step(self.plan.snapshot, self.changes + changes, part)


def plan_step(snapshot: Snapshot, changes: list[Callable[[Draft], Any]], part: str | None) -> Step:
    draft = snapshot.draft()
    results = [change(draft) for change in changes]
    return Step(changes, results, make_plan(snapshot, draft), part)


class StateUpdate(NamedTuple):
    """A change to one of mcpctl's own JSON files, which is made under that file's lock."""

    file: StateFile
    change: Callable[[Table], object]
    preview: Callable[[Table], object] | None = None  # For a plan, if the change itself needs the keyring.
    is_incidental: bool = False  # A mere note: no change to report, and left out if it cannot be made.


class Transaction:
    def __init__(self, disk: Disk, command: "Command | None" = None) -> None:
        from mcpctl.store.history import Command  # A command that only reads needs none of the history.

        self.disk, self.command = disk, command or Command()  # History will keep the command.
        self._snapshots: dict[Path, Snapshot] = {}
        self.steps: dict[Path, Step] = {}  # By the real file, in the order in which they are applied.
        self.updates: list[StateUpdate] = []  # They come before any step.
        self.can_be_undone = True  # Else the history keeps it only until it is finished.
        self.preparations: list[Callable[[], None]] = []  # And so do these, which hide files from git.
        self.secrets: set[str] = set()  # It writes these out, and their shape may not give them away.

    def snapshot(self, target: Target, document: Document | None = None) -> Snapshot:
        """With the `document` that a plan rests on, the commit notices any change since that was read."""
        if target.real_path not in self._snapshots:
            found = take_snapshot(target, document) if document else self.disk.snapshot(target)
            self._snapshots[target.real_path] = found
        return self._snapshots[target.real_path]

    def change(self, target: Target, change: Callable[[Draft], Result], part: str | None = None) -> Result:
        """`change` may be called again, on newer content, so it must change nothing but the draft."""
        if earlier := self.steps.get(target.real_path):
            self.steps[target.real_path] = step = earlier.followed_by([change], part)
        else:
            self.steps[target.real_path] = step = plan_step(self.snapshot(target), [change], part)
        result: Result = step.results[-1]
        return result

    def include(self, step: Step) -> None:
        """For one that was planned apart, on this transaction's disk or its `PlannedDisk`."""
        earlier = self.steps.get(path := step.plan.target.real_path)
        part = earlier.part if earlier and earlier.plan.changes_file else step.part
        self.steps[path] = earlier.followed_by(step.changes, part) if earlier else step

    def plan(self, target: Target) -> Plan:
        return self.steps[target.real_path].plan

    @property
    def plans(self) -> list[Plan]:
        return [step.plan for step in self.steps.values()]

    @property
    def changes_stored_state(self) -> bool:
        after = PlannedDisk(self)
        files = {update.file for update in self.updates if not update.is_incidental}
        return any(after.stored(file) != self.disk.stored(file) for file in files)

    def is_current(self) -> bool:
        """Whether all that it rests on is still as it was read."""
        written = [plan for plan in self.plans if plan.changes_anything]
        return self.disk.is_current() and all(plan.snapshot.is_current() for plan in written)

    def discard(self) -> None:
        for planned in (self.steps, self.updates, self.preparations):
            planned.clear()


class PlannedDisk(Disk):
    """The files as they will be once a transaction is committed."""

    def __init__(self, transaction: Transaction) -> None:
        super().__init__()
        self._before, self._updates = transaction.disk, tuple(transaction.updates)
        self._plans = {path: step.plan for path, step in transaction.steps.items()}

    def _plan_of(self, path: Path) -> Plan | None:
        return self._plans.get(self.remembered(real, path))

    def exists(self, path: Path) -> bool:
        plan = self._plan_of(path)
        return plan.after.content is not None if plan else self._before.exists(path)

    def is_planned(self, path: Path) -> bool:
        return self._plan_of(path) is not None or self._before.is_planned(path)

    def document(self, path: Path, syntax: Syntax) -> Document:
        plan = self._plan_of(path)
        return _parsable(plan) if plan else self._before.document(path, syntax)

    def snapshot(self, target: Target) -> Snapshot:
        if plan := self._plan_of(target.path):
            return plan.snapshot._replace(document=_parsable(plan), ledger=plan.draft.ledger)
        return self._before.snapshot(target)

    def stored(self, file: StateFile) -> Table:
        return self.remembered(self._updated, file)

    def is_current(self) -> bool:
        return self._before.is_current()

    def _updated(self, file: StateFile) -> Table:
        data = as_json_has_it(self._before.stored(file))
        for update in [update for update in self._updates if update.file == file]:
            (update.preview or update.change)(data)
        return data


def _parsable(plan: Plan) -> Document:
    """An undo may bring back a text that does not parse, such as one with conflict markers."""
    if plan.draft.back_to and not plan.after.data:
        documents.parse(plan.after.text, str(plan.target.path), plan.target.syntax)
    return plan.after
