"""The work of `import`: what was found becomes our entries, and mcpctl comes to own the clients'."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from mcpctl.clients.locations import Location
from mcpctl.clients.registry import connection_keys
from mcpctl.config.compare import behaviour
from mcpctl.config.references import references_of
from mcpctl.config.sandbox import marked
from mcpctl.config.scopes import Scope
from mcpctl.edit.add import NewEntry, add_servers
from mcpctl.edit.amend import Amendment, amend
from mcpctl.edit.changes import Change, Edit, Remark, Report
from mcpctl.edit.checks import if_not_stored
from mcpctl.edit.secret_moves import SecretMover
from mcpctl.formats.values import digest, same
from mcpctl.importing.finds import Find
from mcpctl.importing.versions import Version
from mcpctl.shell import mcpctl
from mcpctl.state.renames import note_rename
from mcpctl.store.draft import Draft
from mcpctl.store.ledger import fingerprint

_OUTVOTED = "a sync replaces the other version of {}."


def plan_import(
    edit: Edit, versions: list[Version], found: Report, mover: SecretMover, *, goes_on: bool
) -> Report:
    """A refusal leaves every file as it is. If the import `goes_on`, it leaves out only that name."""
    refusals = _declare(edit.trial(), versions).refusals if goes_on else []
    refused = {(change.scope, change.name) for change in refusals}
    left_out = {_group(each) for each in versions if (each.scope, each.name) in refused}
    versions = [each for each in versions if _group(each) not in left_out]
    report = Report.of([_declare(edit, versions), found])
    report.changes = list(map(_with_hint_for_import, report.changes + refusals))
    if report.refusals and not goes_on:
        return replace(edit.all_or_nothing(report), warnings=report.warnings)
    mover.store_with(edit)
    _take_over(edit, versions)
    report.remarks = [*_remarks_on(versions), *report.remarks]
    report.warnings += [*_on_twins(versions), *_next_steps(edit, versions, report, mover)]
    return report


def _declare(edit: Edit, versions: list[Version]) -> Report:
    amendments = [
        Amendment(each.declared, marked(each.raw), may_be_trusted=each.is_trusted)
        for each in versions
        if each.declared and each.is_changed
    ]
    report = amend(edit, amendments)
    new_entries: dict[tuple[Scope, bool], list[NewEntry]] = defaultdict(list)
    for each in [each for each in versions if not each.declared]:
        pin = next((find.pin for find in each.finds if find.pin), None)
        new_entries[each.scope, each.is_trusted].append(NewEntry(each.name, each.raw, pin=pin))
    for (scope, is_trusted), entries in new_entries.items():
        report.extend(add_servers(edit, scope, entries, is_trusted=is_trusted))
    for each in [each for each in versions if not each.is_changed]:
        # What sync wrote is reported as the entry in effect, with its patches.
        is_synced = any(find.was_synced for find in each.finds)
        if entry := edit.state.find(each.name, Scope.local if is_synced else each.scope):
            report.changes.append(Change(entry.name, entry.scope, entry.path, "unchanged"))
    return report


def _take_over(edit: Edit, versions: list[Version]) -> None:
    by_location: dict[Location, list[Find]] = defaultdict(list)
    for version in versions:
        for find in [*version.finds, *(_given_up(each, version) for each in version.outvoted)]:
            if find.origin.location and find.record:
                by_location[find.origin.location].append(find)
        if version.former_name and version.clients:
            file = edit.state.paths.file(version.scope)
            edit.update(note_rename(edit.state.paths, (file, version.former_name), (file, version.name)))
    for location, finds in by_location.items():
        edit.transaction.change(location.target, partial(_put_on_record, location, finds))


def _next_steps(edit: Edit, versions: list[Version], report: Report, mover: SecretMover) -> Iterator[str]:
    references = [reference for each in versions if each.is_changed for reference in references_of(each.raw)]
    used = {reference.name for reference in references if reference.kind == "secret"}
    yield from if_not_stored(edit.state, used - {*mover.secrets})
    untrusted = {(each.scope, each.name) for each in versions if not each.is_trusted}
    if any(change.is_write and (change.scope, change.name) in untrusted for change in report.changes):
        yield "a repository's servers are not trusted yet. Review them with: mcpctl trust"


def _given_up(find: Find, winner: Version) -> Find:
    """Keys that were not carried, such as an automatic approval, must not come to serve another server."""
    ours, theirs = behaviour(winner.config), behaviour(find.config)
    if find.record is None or all(same(ours.get(key), theirs.get(key)) for key in connection_keys()):
        return find
    return replace(find, record=replace(find.record, keys=fingerprint(find.entry)))


def _group(version: Version) -> tuple[Scope, str]:
    return version.scope, version.former_name or version.name


def _remarks_on(versions: list[Version]) -> Iterator[Remark]:
    for version in versions:
        for find in [each for each in version.finds if version.is_changed or each.record]:
            yield from (remark._replace(name=version.name) for remark in find.remarks)
            if find.their_name != find.name and not find.was_synced:
                yield Remark(
                    "renamed {}, since some clients refuse such a name.", find.their_name, f"now {find.name}"
                )
        for find in version.outvoted:
            if find.origin.client and find.added != {}:  # Else it is just what was declared.
                yield Remark(_OUTVOTED, version.name, f"in {find.origin.client.id}")


def _on_twins(versions: list[Version]) -> Iterator[str]:
    """They are not merged, since each client knows its own name for the server."""
    alike: dict[str, list[Version]] = defaultdict(list)
    for version in versions:
        if (
            version.config.get("enabled") is not False
            and "clients" not in version.config
            and version.is_valid
        ):
            alike[digest(behaviour(version.config))].append(version)
    twins = [
        names
        for group in alike.values()
        if len(names := list(dict.fromkeys(each.name for each in group))) > 1
        and any(each.is_changed for each in group)
    ]
    if twins:
        alike_names = "; ".join(" and ".join(f"'{name}'" for name in names) for names in twins)
        fix = mcpctl("remove", *(name for names in twins for name in names[1:]), all=True)
        yield f"each client will get the same server twice, as {alike_names}. To keep the first: {fix}"


def _with_hint_for_import(change: Change) -> Change:
    if not (change.problem and change.reason == "inline-secret"):
        return change
    hint = "Let it go into the secret store, as it does by default, or add --allow-inline-secrets."
    return replace(change, problem=change.problem._replace(hint=hint))


def _put_on_record(location: Location, finds: list[Find], draft: Draft) -> None:
    table = location.table_in(draft.data)
    draft.holders[table] = location.holder
    for find in finds:
        if find.record:
            draft.ledger.put((*table, find.their_name), find.record)
