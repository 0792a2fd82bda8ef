"""The one path that writes users' files: lock them all, record the command, and apply each plan."""

import errno
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from mcpctl.errors import Failed, McpctlError
from mcpctl.store.access import make_folder
from mcpctl.store.apply import apply, remove_empty_folders, update_git_excludes
from mcpctl.store.history import Command, History
from mcpctl.store.trace import trace_of
from mcpctl.store.transaction import Step, Transaction

_ATTEMPTS = 5


@dataclass
class Committed:
    errors: dict[str, McpctlError] = field(default_factory=dict)  # By the part that each ended.
    unwritten: set[Path] = field(default_factory=set)
    changed_stored_state: bool = False
    warnings: list[str] = field(default_factory=list)


def commit(transaction: Transaction, plan_again: Callable[[], Transaction], history: History) -> Committed:
    """`plan_again` is called, with the locks held, if a file has changed since it was read."""
    outcome = Committed()
    needed = _to_lock(transaction)
    for _ in range(_ATTEMPTS):
        with ExitStack() as locks:
            _lock(needed, locks, outcome)
            steps = [step for step in needed.values() if step.part not in outcome.errors]
            if not all(step.plan.snapshot.is_current() for step in steps):
                transaction = plan_again()
                if (more := _to_lock(transaction)).keys() - needed.keys():
                    needed |= more  # All are taken anew, to keep their order.
                    continue
            with _recorded(transaction, history, outcome):
                _apply_all(transaction, outcome)
            return outcome
    raise Failed("other programs keep changing these files", "Close them, then run the command again.")


def _to_lock(transaction: Transaction) -> dict[Path, Step]:
    """A run with nothing to do takes no lock, and so creates nothing."""
    return {
        step.plan.target.ledger.path: step
        for step in transaction.steps.values()
        if step.plan.changes_anything or not step.plan.snapshot.file_is_current()
    }


def _lock(steps: dict[Path, Step], locks: ExitStack, outcome: Committed) -> None:
    for _, step in sorted(steps.items()):  # One order for all processes, so that none waits in a circle.
        target = step.plan.target
        with _ending_its_part(step, outcome):
            if target.root:
                target.check_links(target.root)
            target.make_state_folder()
            locks.enter_context(target.ledger.locked())


@contextmanager
def _recorded(transaction: Transaction, history: History, outcome: Committed) -> Iterator[None]:
    """History is written first, so that whatever a crash leaves done can be undone."""
    command, plans = transaction.command, [plan for plan in transaction.plans if plan.changes_anything]
    outcome.unwritten = {plan.target.path for plan in plans}
    number = None
    if command.undoes or any(plan.changes_file for plan in plans):
        command.files = [trace for trace in map(trace_of, plans) if trace.has_changes]
        number = _begin(history, command, outcome)
    try:
        yield
    except McpctlError:
        if number:
            history.correct(number, command, outcome.unwritten)
        raise
    if number:
        history.correct(number, command, outcome.unwritten)
        history.finish(number)


def _begin(history: History, command: Command, outcome: Committed) -> int | None:
    try:
        return history.begin(command)
    except OSError as error:
        if command.undoes or error.errno not in (errno.EACCES, errno.EROFS):
            raise _cannot_write(history.folder, error) from None
    # A CI job with a read-only home can still write its checkout.
    outcome.warnings.append(f"{history.folder} cannot be written, so this cannot be undone.")
    return None


def _apply_all(transaction: Transaction, outcome: Committed) -> None:
    for update in transaction.updates:
        outcome.changed_stored_state |= update.file.update(update.change)
    for prepare in transaction.preparations:
        prepare()
    for step in transaction.steps.values():
        if step.part not in outcome.errors:
            with _ending_its_part(step, outcome):
                _apply(step)
                outcome.unwritten.discard(step.plan.target.path)
                remove_empty_folders(step.plan)


def _apply(step: Step) -> None:
    target = step.plan.target
    if not step.plan.changes_anything:
        update_git_excludes(step.plan)
        return
    if not step.plan.changes_file:
        apply(step.plan)
        return
    make_folder(target.real_path.parent)
    # A client's lock counts as abandoned within seconds, so it is held for its own file alone.
    with target.foreign_lock(target.path) if target.foreign_lock else nullcontext():
        attempt = step
        for _ in range(_ATTEMPTS):
            if attempt.plan.snapshot.file_is_current() and apply(attempt.plan):
                return
            attempt = step.planned_again()
            if attempt.results != step.results:  # What was asked and will be reported holds no longer.
                break
    raise Failed(f"another program keeps changing {target.path}", "Close it, then run the command again.")


@contextmanager
def _ending_its_part(step: Step, outcome: Committed) -> Iterator[None]:
    try:
        yield
    except (OSError, McpctlError) as cause:
        error = _cannot_write(step.plan.target.path, cause) if isinstance(cause, OSError) else cause
        if step.part is None:
            raise error from None
        outcome.errors.setdefault(step.part, error.but(file=step.plan.target.path))


def _cannot_write(path: Path, error: OSError) -> Failed:
    culprit = f" ({error.filename})" if error.filename and path.name not in str(error.filename) else ""
    return Failed(
        f"cannot write {path}: {error.strerror}{culprit}",
        "The file is whole. Fix the cause, then run the command again.",
        code="unwritable",
        file=path,
    )
