"""The one path that writes users' files: lock them, record the command, stage them all, then replace them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from mcpctl.errors import Failed, McpctlError, cannot_write
from mcpctl.formats.values import Table
from mcpctl.store import apply
from mcpctl.store.atomic import Replace
from mcpctl.store.history import History
from mcpctl.store.state_file import StateFile
from mcpctl.store.trace import stored_traces, trace_of
from mcpctl.store.transaction import Step, Transaction

_ATTEMPTS = 5


@dataclass(eq=False, repr=False)
class Committed:
    errors: dict[str, McpctlError] = field(default_factory=dict)  # By the part that each ended.
    unwritten: set[Path] = field(default_factory=set)
    changed_stored_state: bool = False
    warnings: list[str] = field(default_factory=list)


def commit(
    transaction: Transaction,
    plan_again: Callable[[], Transaction],
    history: History,
    roll_back: Callable[[], None],
) -> Committed:
    """`plan_again` is called if a file has changed since it was read. `roll_back` ends a pending command."""
    if not (transaction.updates or _to_lock(transaction)):  # It takes no lock, and so creates nothing.
        return commit_unrecorded(transaction, plan_again)
    with history.locked_if_writable() as is_writable:
        if not is_writable:  # A CI job with a read-only home can still write its checkout.
            if transaction.command.undoes:
                raise Failed(f"cannot write {history.folder}", code="unwritable", file=history.folder)
            outcome = commit_unrecorded(transaction, plan_again)
            if any(plan.changes_file for plan in transaction.plans):
                outcome.warnings.append(f"{history.folder} cannot be written, so this cannot be undone.")
            return outcome
        roll_back()
        try:
            return _commit(transaction, plan_again, history)
        finally:
            roll_back()


def commit_unrecorded(transaction: Transaction, plan_again: Callable[[], Transaction]) -> Committed:
    return _commit(transaction, plan_again, None)


def _commit(
    transaction: Transaction, plan_again: Callable[[], Transaction], history: History | None
) -> Committed:
    outcome, needed = Committed(), _to_lock(transaction)
    for _ in range(_ATTEMPTS):
        with ExitStack() as held:
            _lock(needed, held, outcome)
            if (needed or transaction.updates) and not transaction.is_current():
                transaction = plan_again()
                if (more := _to_lock(transaction)).keys() - needed.keys():
                    needed |= more  # All are taken anew, to keep their order.
                    continue
            if history is not None:  # Before the files of the state are locked, since one has its key.
                _trace(transaction, history, outcome)
            stored = _updated_files(transaction, held, outcome, may_note=history is not None)
            with _recorded(transaction, history, outcome), ExitStack() as staged:
                _write_all(transaction, stored, staged, outcome)
            return outcome
    raise Failed("other programs keep changing these files", "Close them, then run the command again.")


def _to_lock(transaction: Transaction) -> dict[Path, Step]:
    return {
        step.plan.target.ledger.path: step
        for step in transaction.steps.values()
        if step.plan.changes_anything
    }


def _lock(steps: dict[Path, Step], held: ExitStack, outcome: Committed) -> None:
    """The history's lock is one user's, and these keep out the others of a shared checkout."""
    for _, step in sorted(steps.items()):  # One order for all processes, so that none waits in a circle.
        target = step.plan.target
        with _writing(target.path, step.part, outcome):
            if target.root:
                target.check_links(target.root)
            target.make_ledger_folder()
            held.enter_context(target.ledger.locked())


def _trace(transaction: Transaction, history: History, outcome: Committed) -> None:
    traces = [trace_of(plan) for plan in transaction.plans if plan.changes_anything]
    transaction.command.files = traces = [each for each in traces if each.has_changes]
    try:
        transaction.command.files = list(map(history.seal, traces))
    except McpctlError as error:
        if transaction.command.undoes:
            raise
        transaction.can_be_undone = False
        outcome.warnings.append(f"this cannot be undone, since it has a secret and {error.message}.")


def _updated_files(
    transaction: Transaction, held: ExitStack, outcome: Committed, *, may_note: bool
) -> dict[StateFile, Table]:
    """The new data of each of mcpctl's own JSON files that changes."""
    updates, updated = [each for each in transaction.updates if may_note or not each.is_incidental], {}
    for file, is_incidental in {each.file: each.is_incidental for each in updates}.items():
        with _writing(file.path, None, outcome):
            held.enter_context(file.locked())
        before, after = file.before_and_after(each.change for each in updates if each.file == file)
        if after != before:
            updated[file] = after
            transaction.command.stored += stored_traces(file, before, after)
            outcome.changed_stored_state |= not is_incidental
    return updated


@contextmanager
def _recorded(transaction: Transaction, history: History | None, outcome: Committed) -> Iterator[None]:
    """A command that does not get to the end stays pending, and is rolled back from that record."""
    command, plans = transaction.command, [plan for plan in transaction.plans if plan.changes_anything]
    outcome.unwritten = {plan.target.path for plan in plans}
    changes_a_decision = outcome.changed_stored_state and command.has_decisions
    is_due = command.undoes or changes_a_decision or any(plan.changes_file for plan in plans)
    if history is None or not is_due:
        yield
        return
    with _writing(history.folder, None, outcome):
        history.begin(command)
    yield
    command.files = [file for file in command.files if Path(file.path) not in outcome.unwritten]
    did_anything = changes_a_decision or any(
        file.digest_before != file.digest_after for file in command.files
    )
    with _writing(history.folder, None, outcome):
        if transaction.can_be_undone and (did_anything or command.undoes):
            history.finish(command, is_corrected=bool(outcome.unwritten))
        else:
            history.drop_pending()


def _write_all(
    transaction: Transaction, stored: dict[StateFile, Table], staged: ExitStack, outcome: Committed
) -> None:
    for prepare in transaction.preparations:
        prepare()
    state_files: list[tuple[Path, Replace]] = []
    for file, data in stored.items():
        with _writing(file.path, None, outcome):
            state_files.append((file.path, staged.enter_context(file.staged(data))))
    steps: list[tuple[Step, Replace]] = []
    for step in transaction.steps.values():
        if not step.plan.changes_anything:
            apply.update_git_excludes(step.plan)
        elif step.part not in outcome.errors:
            with _writing(step.plan.target.path, step.part, outcome):
                steps.append((step, staged.enter_context(apply.staged(step.plan))))

    for path, replace in state_files:
        with _writing(path, None, outcome):
            replace()
    begun: set[str | None] = set()  # A server may be on its way from one of a client's files to another.
    for step, replace in steps:
        if step.part not in outcome.errors:
            with _writing(step.plan.target.path, None if step.part in begun else step.part, outcome):
                apply.tidy_after(_replaced(step, replace).plan)
                outcome.unwritten.discard(step.plan.target.path)
                begun.add(step.part)


def _replaced(step: Step, replace: Replace) -> Step:
    """Returns the step as it was made, which another program's write may have changed."""
    target = step.plan.target
    # A client's lock counts as abandoned within seconds, so it is held for its own file alone.
    with (
        target.foreign_lock(target.path) if target.foreign_lock and step.plan.changes_file else nullcontext()
    ):
        if (not step.plan.changes_file or step.plan.snapshot.file_is_current()) and replace():
            return step
        for _ in range(_ATTEMPTS):
            attempt = step.planned_again()
            if attempt.results != step.results:  # What was asked and will be reported holds no longer.
                break
            with apply.staged(attempt.plan) as replace_anew:
                if replace_anew():
                    return attempt
    raise Failed(f"another program keeps changing {target.path}", "Close it, then run the command again.")


@contextmanager
def _writing(path: Path, part: str | None, outcome: Committed) -> Iterator[None]:
    """A failure ends that part, or without one the whole command."""
    try:
        yield
    except (OSError, McpctlError) as cause:
        error = cannot_write(path, cause) if isinstance(cause, OSError) else cause
        if part is None:
            raise error from None
        outcome.errors.setdefault(part, error.but(file=path))
