"""The sync that is part of an edit: it passes the changed servers on to the synced clients."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from mcpctl.clients.consent import consenting, ejected_clients, noting_served, synced_clients
from mcpctl.clients.convert import usable_name
from mcpctl.clients.locations import GATEWAY_ENTRY, Location, our_name
from mcpctl.clients.registry import all_clients, client_named
from mcpctl.config.client_ids import CLIENT_IDS
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Change, Edit, Report
from mcpctl.errors import McpctlError
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import KeyPath, table_at
from mcpctl.plan.borrowed import borrowed_location
from mcpctl.plan.desired import is_among
from mcpctl.plan.planned import Operation, SyncPlan
from mcpctl.plan.planner import Planner, SyncOptions
from mcpctl.plan.targets import Following
from mcpctl.problems.diagnosis import Diagnosis
from mcpctl.shell import mcpctl
from mcpctl.store.draft import Draft
from mcpctl.store.ledger import Record
from mcpctl.store.ownership import Claim
from mcpctl.sync.changed_servers import StateChange
from mcpctl.sync.sync import on_operations


def follow(edit: Edit, named: Sequence[str], left_alone: set[str]) -> Report:
    """Adds to the edit's transaction. The `named` servers are passed on even if the edit changes nothing."""
    states, here = StateChange(edit.state, edit.state_after), edit.state.paths.root
    edited = [plan.target.root for plan in edit.transaction.plans if plan.changes_file and plan.target.root]
    settled, left_alone = left_alone, left_alone | ejected_clients(states.after)
    following = Following(frozenset(), synced_clients(states.after), left_alone=left_alone)
    report = _follow_in(edit, named, following)
    if borrowers := set(_reading_another_file(edit)) - left_alone:
        of_project = [entry.name for entry in states.after.entries() if entry.scope.in_project]
        others = following._replace(left_alone=set(CLIENT_IDS) - borrowers)
        done = {row.name for row in report.in_clients}
        report.extend(
            _follow_in(
                edit._replace(state=edit.state_after), [n for n in of_project if n not in done], others
            )
        )
    for root in sorted(_other_roots(states, edited) - {here}):
        there = edit._replace(state=edit.state.at(root))
        report.extend(_follow_in(there, (), following._replace(is_elsewhere=True)))
    _settle_merged_names(edit, following, report)
    if settled:
        report.in_clients += _defeated(states, following._replace(left_alone=set(CLIENT_IDS) - settled))
    if any(row.is_write for row in report.in_clients):
        edit.transaction.updates += consenting(edit.state)
    return report


def _other_roots(states: StateChange, edited: list[Path]) -> set[Path]:
    """A worktree sees the local file of its main checkout."""
    roots = {*edited, *states.other_projects()}
    return roots | {other for root in roots for other in Facts(states.after).in_other_checkouts(root)}


def _settle_merged_names(edit: Edit, following: Following, report: Report) -> None:
    """Where a client merges scopes, the user's entry depends on what the other projects have just got."""
    root = edit.state.paths.root
    written = [row for row in report.in_clients if row.is_write and client_named(str(row.client)).merging]
    if elsewhere := [row for row in written if row.scope.in_project and not row.path.is_relative_to(root)]:
        others = set(CLIENT_IDS) - {row.client for row in elsewhere}
        names, now = [row.name for row in elsewhere], edit._replace(state=edit.state_after)
        rows = _follow_in(now, names, following._replace(left_alone=others)).in_clients
        anew = {(row.path, row.name): row for row in rows if row.is_write}
        kept = [row for row in report.in_clients if (row.path, row.name) not in anew]
        report.in_clients = [*kept, *anew.values()]


def _defeated(states: StateChange, following: Following) -> list[Operation]:
    """The entries that an undo gives back may defeat a restriction, as they did before."""
    if not (names := frozenset(states.names(Scope.project, ()))):
        return []
    options = SyncOptions(Claim(), only_looking=False, following=following._replace(names=names))
    return [each for each in Diagnosis(Facts(states.after), options).operations if each.lifts_restriction]


def _reading_another_file(edit: Edit) -> Iterator[str]:
    """Clients that read a borrowed file in place of their own, which the edit has just made or deleted."""
    flipped = [
        plan.target.path
        for plan in edit.transaction.plans
        if (plan.before.content is None) != (plan.after.content is None)
    ]
    for client in [
        client for client in all_clients() if flipped and client.borrows and client.borrows.instead
    ]:
        if (lent := borrowed_location(Facts(edit.state), client)) and lent.target.path in flipped:
            yield client.id


def _follow_in(edit: Edit, named: Sequence[str], following: Following) -> Report:
    states = StateChange(edit.state, edit.state_after)
    users = set() if following.is_elsewhere else states.names(Scope.user, named)
    projects = states.names(Scope.project, named)
    if not (names := users | projects):
        return Report()
    names |= set(_in_conflicted_files(Facts(states.after)))
    gateway = [GATEWAY_ENTRY] if states.changes_the_gateways else []
    old, new = (state.source(Scope.project) for state in states)
    is_of_team = (old.document.content, old.lock.content) != (new.document.content, new.lock.content)
    following = following._replace(
        names=frozenset([*names, *states.former_names(names), *gateway]), is_of_team=is_of_team
    )
    # The edit's --force and --adopt are for mcpctl's own file.
    options = SyncOptions(
        Claim(),
        scope=Scope.project if following.is_elsewhere else None,
        only_looking=False,
        following=following,
    )
    diagnosis = Diagnosis(Facts(states.after), options)
    if _has_unknown_entries(diagnosis.plan, following) and _recognise(edit, options):
        diagnosis = Diagnosis(Facts(edit.state_after), options)
    for step in diagnosis.plan.steps:
        if step.plan.changes_anything:
            edit.transaction.include(step)
    edit.transaction.updates += noting_served(edit.state) if diagnosis.plan.serves_through_a_user_file else []

    report = on_operations(diagnosis)
    report.restricted = set(filter(states.restricts, names))
    judged = (_judged(states, diagnosis, report.restricted, each) for each in diagnosis.operations)
    report.in_clients += filter(None, judged)
    for error in diagnosis.plan.errors:
        report.in_clients += _failures(error, users, projects, report.restricted)
    return report


def _in_conflicted_files(facts: Facts) -> Iterator[str]:
    """Such a file can only be made anew as a whole."""
    for location in filter(None, (facts.locations_of(each).get(Scope.project) for each in all_clients())):
        with suppress(McpctlError):
            if conflict := facts.conflict_in(location.target):
                yield from facts.state.names(Scope.project)
                for side in (conflict.ours.data, conflict.theirs.data):
                    yield from table_at(side, location.table_in(side))


def _has_unknown_entries(plan: SyncPlan, following: Following) -> bool:
    keys = ((place, key) for place in plan.planned for key in place.before if is_among(key, following.names))
    return any(not (place.record_before(key) or _is_taken_over(place.operations, key)) for place, key in keys)


def _is_taken_over(operations: list[Operation], key: str) -> bool:
    return any(each.key == key and each.action == "unchanged" and each.placement for each in operations)


def _recognise(edit: Edit, options: SyncOptions) -> bool:
    """A new clone has no ledger. An entry that says what was declared until now is ours, as for a sync."""
    has_found_any = False
    for place in Planner(Facts(edit.state), options).plan.planned if not edit.state.errors() else ():
        table, location = place.location.table_in(place.plan.before.data), place.location
        records = {
            (*table, key): record
            for key in place.before
            if _is_taken_over(place.operations, key) and not place.record_before(key)
            if (record := place.plan.draft.ledger.records.get((*table, key)))
        }
        if records:
            has_found_any = True
            edit.transaction.change(
                location.target, partial(_put_on_record, location, records), location.client.id
            )
    return has_found_any


def _put_on_record(location: Location, records: dict[KeyPath, Record], draft: Draft) -> None:
    for path, record in records.items():
        draft.holders[path[:-1]] = location.holder
        draft.ledger.put(path, record)


def _judged(
    states: StateChange, diagnosis: Diagnosis, restricted: set[str], operation: Operation
) -> Change | None:
    """None for a client that could not take the server before either, and was warned of then."""
    problem, name = operation.problem, operation.name
    if problem is None or operation.lifts_restriction:
        return operation
    if operation.subject:  # Its hint has a flag that is the sync's to take.
        flag = "adopt" if operation.reason == "not-owned" else "force"
        problem = problem._replace(
            hint="To overrule that:", fix=mcpctl("sync", client=operation.client, **{flag: True})
        )
    place = diagnosis.plan.place_of(operation)
    is_there = bool(place and operation.key in place.after)
    is_old = (earlier := states.before.find(name)) and states.before.is_in_use(earlier)
    if (
        operation.action == "skipped"
        and operation.reason != "other-file"
        and is_old
        and not (is_there or states.after.scopes_with(name)[1:])
    ):
        return None
    is_restricted = not restricted.isdisjoint((name, our_name(usable_name(name))))
    return replace(operation, problem=problem, lifts_restriction=is_there and is_restricted)


def _failures(
    error: McpctlError, users: set[str], projects: set[str], restricted: set[str]
) -> Iterator[Change]:
    """A row for each server that a client's file would have had to follow."""
    problem = error.problem.left_to_a_sync()
    if problem.client is None:  # The project cannot be read, and the user's servers were planned without it.
        return
    scope = Scope(problem.scope or Scope.user)
    has_both = not scope.in_project and client_named(problem.client).local_section
    for name in sorted(projects if scope.in_project else users | projects if has_both else users):
        row = Change(name, scope, Path(problem.file or ""), "skipped", problem, client=problem.client)
        yield replace(row, lifts_restriction=name in restricted)
