"""The work of `sync`: hands a plan to the transaction, and says what the user should know of it."""

from collections.abc import Iterable, Iterator
from functools import partial

from mcpctl.clients.consent import consenting, noting_served
from mcpctl.clients.convert import is_launcher
from mcpctl.config.entries import Entry
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Change, Edit, Remark, Report
from mcpctl.edit.lock_records import NOT_LOCKED
from mcpctl.errors import listed
from mcpctl.plan import git_visibility
from mcpctl.plan.committed import CommittedEntries
from mcpctl.plan.forms import Placement
from mcpctl.plan.planned import Operation, PlannedLocation
from mcpctl.problem import Problem
from mcpctl.problems import config
from mcpctl.problems.clients import undeclared
from mcpctl.problems.diagnosis import Diagnosis
from mcpctl.problems.strays import as_problem
from mcpctl.shell import Fix, mcpctl
from mcpctl.state.allow_lists import as_a_reason
from mcpctl.state.state import State
from mcpctl.sync.elsewhere import after_the_gateway

_LOCK_IS_GONE = "the lock of {} is gone, and still holds on this machine. To write it again: mcpctl lock"
_NOT_LOCKED = Problem("held-back", "it is not locked as it is declared")
_listed = partial(listed, most=4)


def sync(edit: Edit, diagnosis: Diagnosis) -> Report:
    state, options = diagnosis.facts.state, diagnosis.options
    plan, operations = diagnosis.plan, diagnosis.operations
    edit.transaction.preparations.append(state.paths.hide_local_file)
    for step in plan.steps:
        edit.transaction.include(step)
    if not options.only_looking:
        synced = [client.id for client in plan.own_clients]
        edit.transaction.updates += consenting(edit.state, synced, options.scope or Scope.user)
        edit.transaction.updates += noting_served(state) if plan.serves_through_a_user_file else []
    invalid = [_invalid(state, each) for each in diagnosis.candidates.invalid]
    report = Report([*invalid, *_forbidden(diagnosis), *operations], errors=[*diagnosis.errors])
    report.changes += [
        Change(each.name, each.scope, each.path, "skipped", _NOT_LOCKED) for each in options.held_back
    ]
    if not options.only_looking:
        report.extend(after_the_gateway(edit, plan))
    for entry in state.entries(None if Scope.project in diagnosis.scopes else Scope.user):
        if entry.is_idle_patch and not entry.base.scope.is_shared:
            report.warnings.append(f"{entry.name}: {config.idle_patch(state, entry).in_full}")
    report.fix = _mending(diagnosis) if options.only_looking else None
    report.warnings += [each.message for each in (*plan.warnings, *diagnosis.unreadable)]
    for place in [each for each in plan.planned if each.location.target.root]:
        still_hidden = git_visibility.why_still_hidden(diagnosis.facts, place.location, place.plan.draft)
        report.warnings += filter(None, [still_hidden])
    report.remarks += [Remark(NOT_LOCKED, name) for name in _having_lost_their_pin(diagnosis)]
    lost = [name for source in state.sources() for name in source.lost_records or ()]
    report.remarks += [Remark(_LOCK_IS_GONE, name) for name in lost if not options.only_looking]
    report.extend(on_operations(diagnosis))
    report.warnings += _in_closing(diagnosis)
    if not options.only_looking and diagnosis.strays:
        report.warnings.append(as_problem(diagnosis.strays).in_full)
    return report


def on_operations(diagnosis: Diagnosis) -> Report:
    """What the user should know of them, be they a sync's or an edit's."""
    report = Report(warnings=[*_on_written(diagnosis.operations), *_on_blocked(diagnosis.operations)])
    for place in diagnosis.plan.planned:
        report.remarks += _on_one_file(place)
    if any(map(_gets_its_first_launcher, diagnosis.plan.planned)):
        report.notes.append("Your teammates will need mcpctl on their PATH.")
    if withheld := ", ".join(sorted(diagnosis.candidates.withheld)):
        report.warnings.append(
            f"this project restricts your own servers ({withheld}), and is not trusted. "
            "To pass that on to the clients: mcpctl trust"
        )
    return report


def _mending(diagnosis: Diagnosis) -> Fix:
    """The sync that makes all the changes, with what it would otherwise stop for."""
    options, due = diagnosis.options, [each for each in diagnosis.operations if each.action != "unchanged"]
    if options.is_gate:
        places = [(each.key, diagnosis.plan.place_of(each)) for each in due if each.action == "removed"]
        prune = any(
            at and not CommittedEntries(diagnosis.facts, at.location).is_declared(key) for key, at in places
        )
        return options.command(",".join(options.clients), scope=options.scope, strict=True, prune=prune)
    reasons = {each.reason for each in due if each.subject}
    is_untrusted = any(one.code == "untrusted" for each in due for one in each.hindrances)
    prune = options.prune and any(each.action == "removed" for each in due)
    flags = {"prune": prune, "adopt": "not-owned" in reasons, "force": bool(reasons - {"not-owned"})}
    syncing = options.command(",".join(options.clients), scope=options.scope, **flags)
    return mcpctl("trust") + syncing if is_untrusted else syncing


def _invalid(state: State, entry: Entry) -> Change:
    problem = Problem("invalid", entry.defects[0], "Fix it, or remove it:", config.removing(state, entry))
    return Change(entry.name, entry.scope, entry.path, "skipped", problem)


def _forbidden(diagnosis: Diagnosis) -> Iterator[Change]:
    for entry in diagnosis.candidates.forbidden:
        if problem := config.forbidden(diagnosis.facts.state, entry):
            yield Change(entry.name, entry.scope, entry.path, "refused", as_a_reason(problem))


def _on_one_file(place: PlannedLocation) -> Iterator[Remark]:
    client, plan = place.location.client.id, place.plan
    for each in place.operations:
        if each.dropped:
            keys = f"{client}: {', '.join(each.dropped)}"
            yield Remark("keys that were added in the client are gone from {}.", each.name, keys)
        if each.action == "added" and each.key != each.name:
            sentence = f"{client} would merge your {{}} with a project's, so both run there."
            yield Remark(sentence, each.name, f"named '{each.key}'")
    is_news = plan.changes_file and (
        place.desired.only is None or not git_visibility.holds_personal_entries(plan.snapshot.draft())
    )
    is_the_teams_too = any(each.ours.entry.base.scope.is_shared for each in place.desired.entries.values())
    if (
        plan.draft.hidden_from_git
        and is_news
        and is_the_teams_too
        and plan.target.root
        and not plan.target.personal
    ):
        sentence = "your personal entries keep {} out of git, and so from the team."
        yield Remark(sentence, str(plan.target.path.relative_to(plan.target.root)))


def _gets_its_first_launcher(place: PlannedLocation) -> bool:
    written = [each.placement for each in place.operations if each.is_write and each.placement]
    return any(each.is_teams_launcher for each in written) and not any(
        is_launcher(place.location.client, entry) for entry in place.before.values()
    )


def _having_lost_their_pin(diagnosis: Diagnosis) -> Iterator[str]:
    """A deleted lock may be intended, so it counts only in the sync that takes the pin out."""
    updated = {each.name for each in diagnosis.operations if each.action == "updated"}
    user, shared, personal, *_ = diagnosis.candidates
    for entry in [each.entry for group in (user, shared, personal) for each in group.values()]:
        is_unpinned = entry.name in updated and not entry.is_locked
        was_pinned = is_unpinned and diagnosis.facts.state.trust.was_last_pinned(entry)
        if entry.enabled and (entry.has_outgrown_its_lock or was_pinned):
            yield entry.name


def on_losses(written: list[Placement]) -> Iterator[str]:
    """One line for the variables that a launcher cannot get. A hint that is left out is worth none."""
    losing = [each for each in written if each.theirs.lost_variables]
    if losing:
        clients = _listed(dict.fromkeys(each.client.id for each in losing))
        lost = _listed(dict.fromkeys(name for each in losing for name in each.theirs.lost_variables))
        names = _names(each.ours.entry for each in losing)
        yield f"left out of {names}: {clients} cannot pass on {lost}. Use stored secrets for those."


def _on_written(operations: list[Operation]) -> Iterator[str]:
    written = [each for each in operations if each.action in ("added", "updated")]
    for each in written:
        for lack in [one for one in each.hindrances if one.code == "unusable"]:
            yield f"'{each.name}' goes to other clients without {lack.detail}. {lack.full_hint}"
    yield from on_losses([each.placement for each in written if each.placement])
    if deleted := [each for each in operations if each.was_deleted]:
        clients = ", ".join(dict.fromkeys(str(each.client) for each in deleted))
        yield (
            f"deleted in {clients}, and put back: {_names(deleted)}. "
            "To keep one out: mcpctl set NAME clients-=CLIENT"
        )


def _on_blocked(operations: list[Operation]) -> Iterator[str]:
    blocked = [each for each in operations if each.block and each.action != "skipped"]
    # A block with a file is for the form that mcpctl has just written, and has the line to ask for.
    told = [
        each for each in blocked if len(blocked) == 1 or (each.is_write and each.block and each.block.file)
    ]
    for name, block in [(each.name, each.block) for each in told if each.block]:
        yield f"'{name}' is blocked in {block.client}, since {block.detail}. {block.full_hint}"
    if blocked := [each for each in blocked if each not in told]:
        clients = _listed(dict.fromkeys(each.client for each in blocked))
        yield f"blocked in {clients}: {_names(blocked)}. For the reasons and what mends them: mcpctl doctor"


def _in_closing(diagnosis: Diagnosis) -> Iterator[str]:
    names = ", ".join(sorted({str(each.server) for each in undeclared(diagnosis.plan)}))
    if names and diagnosis.options.only_looking:  # A fresh clone has no ledger to tell a leftover by.
        yield f"in the project's client files, and not declared: {names}. To remove them: mcpctl sync --prune"
    is_checked = diagnosis.options.only_looking or diagnosis.options.is_gate  # Then it is an error.
    if not (diagnosis.plan.locations or diagnosis.operations or diagnosis.errors or is_checked):
        yield "no client was found. Name one with --client, or set [mcpctl] clients."


def _names(named: Iterable[Change | Entry]) -> str:
    return _listed(dict.fromkeys(f"'{each.name}'" for each in named))
