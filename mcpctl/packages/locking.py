"""The work of `lock` and `update`: which servers they look at, and how the result is written."""

from dataclasses import replace

from mcpctl.config.entries import Entry
from mcpctl.config.lock import NO_PIN, TOOLS, pin_in
from mcpctl.config.scopes import Scope
from mcpctl.connect.prepare import Preparer
from mcpctl.connect.runtime import run_async, side_by_side
from mcpctl.edit.changes import Edit, Report, never_written
from mcpctl.edit.lock_check import as_the_users, entries_to_lock, leftovers, shipped_lock
from mcpctl.edit.lock_records import put_record
from mcpctl.edit.trust import grant
from mcpctl.errors import Failed, listed
from mcpctl.formats.values import MISSING, Table, same
from mcpctl.packages.proposal import Proposal, Proposer
from mcpctl.state.sources import Declared
from mcpctl.state.state import State

AT_ONCE = 4  # Each may be an installation.


def propose_all(
    preparer: Preparer, entries: list[Entry], scope: Scope | None, *, moves: bool, is_dry_run: bool
) -> list[Proposal]:
    proposers = [Proposer(preparer, entry, scope, moves=moves, is_dry_run=is_dry_run) for entry in entries]
    return run_async(lambda: side_by_side(Proposer.propose, proposers, AT_ONCE))


def plan_proposals(edit: Edit, proposals: list[Proposal]) -> Report:
    """Who pins a trusted entry trusts that pin."""
    report, launched = Report(), []
    for proposal in proposals:
        name, scope, file = proposal.entry.name, proposal.entry.scope, proposal.entry.path
        report.warnings += proposal.warnings
        if error := proposal.error or _changed_meanwhile(edit.state, proposal.entry):
            report.errors.append(error.about(name).but(scope=scope, file=file))
            continue
        report.warnings += floating([proposal.proposed])
        gets_launcher = proposal.proposed.is_guarded_in_clients and not proposal.entry.is_guarded_in_clients
        launched += [name] if gets_launcher and proposal.proposed.pin else []
        for old, new in zip(proposal.entry.layers, proposal.proposed.layers, strict=True):
            place = edit.state.declared(name, new)
            if old.record or new.record:
                change = put_record(edit, place, place.record if old == new else new.record)
                report.changes.append(replace(change, note=summary(new.record)))
            if old.content != new.content:
                grant(edit.transaction, edit.state.trust_in(place.source), [(new.scope, name, new.content)])
    if launched:  # Or one would look for the version in a client's file.
        report.notes.append(
            f"Clients get the launcher for {listed(launched, 6)}, which adds the pin at each start."
        )
    return report


def _changed_meanwhile(state: State, started: Entry) -> Failed | None:
    """Its server took a while to start, and another command may have renamed or moved it."""

    def declared(entry: Entry) -> Table:
        """A record for one person may stand on a layer without any key."""
        return {str(layer.path): layer.raw for layer in entry.layers if layer.raw}

    if (now := state.find(started.name, started.scope)) and same(
        declared(as_the_users(state, now)), declared(started)
    ):
        return None
    return Failed("another program has just changed its entry", "Run the command again.")


def without_shipped(state: State, entries: list[Entry], *, is_named: bool) -> tuple[list[Entry], Report]:
    """Those whose lock is the user's to change, and a word on the others."""
    report, own = Report(), []
    for entry in entries:
        if (lock := shipped_lock(state, entry)) is None:
            own.append(entry)
        elif is_named:
            report.errors.append(never_written(lock).about(entry.name))
        else:
            report.notes.append(f"{entry.name} stays as {lock} has it.")
    return own, report


def plan_pruning(edit: Edit, scope: Scope | None) -> Report:
    return Report([put_record(edit, place, {}) for place in leftovers(edit.state, scope)])


def plan_removal(edit: Edit, names: list[str], scope: Scope | None) -> Report:
    """A trusted entry stays trusted without its pin."""
    state, report = edit.state, Report()
    report.extend(without_shipped(state, entries_to_lock(state, names, scope), is_named=bool(names))[1])
    for source in [each for each in state.sources() if scope in (None, each.scope) and not each.is_provided]:
        for place in [Declared(source, name) for name in source.records if name in names or not names]:
            report.changes.append(put_record(edit, place, {}))
            if place.raw is not MISSING and state.is_trusted(place):
                unpinned = source.layer(place.name, place.raw, {}).content
                grant(edit.transaction, state.trust_in(source), [(source.scope, place.name, unpinned)])
    return report


def summary(record: Table) -> str:
    pin, tools = pin_in(record), record.get(TOOLS)
    gap = None if pin or NO_PIN not in record else f"no pin: {record[NO_PIN]}"
    counted = f"{len(tools)} tool{'s' * (len(tools) != 1)}" if tools else None
    return ", ".join(filter(None, [pin and pin.version, counted, gap]))


def floating(entries: list[Entry]) -> list[str]:
    """A warning for each that is locked, and may still run a new release."""
    gaps = [(entry, entry.no_pin) for entry in entries if entry.enabled]
    return [
        f"{entry.name}: it is not pinned, since {gap.reason}" for entry, gap in gaps if gap and gap.floats
    ]
