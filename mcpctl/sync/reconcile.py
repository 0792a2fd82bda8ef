"""Brings one slot of a client's file in line with the wishes, touching only what mcpctl owns."""

import os
import shlex
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from mcpctl.clients import convert
from mcpctl.clients.convert import is_launcher
from mcpctl.clients.locations import Slot
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.paths import Scope
from mcpctl.edit.changes import Change, explain_ownership
from mcpctl.formats.values import MISSING, KeyPath, Table, nested, same
from mcpctl.store import ownership
from mcpctl.store.draft import Draft
from mcpctl.store.ledger import Ledger, Record
from mcpctl.store.ownership import Claim, Outcome, Wanted
from mcpctl.sync.clashes import is_harmful
from mcpctl.sync.desired import Wish, Wishes


@dataclass(frozen=True)
class Job:
    slot: Slot
    wishes: Wishes
    claim: Claim
    may_prune: bool
    below: Table = field(default_factory=dict)  # The user's entries, if the client merges them into these.


def reconcile(draft: Draft, job: Job) -> list[Change]:
    slot = job.slot
    table = slot.table_in(draft.data)
    present = draft.table(table)
    # An imported entry keeps the name that the client knows it by.
    known_as = {convert.usable_name(key): key for key in present if key not in job.wishes.entries}
    keys = {name: name if name in present else known_as.get(name, name) for name in job.wishes.entries}
    changes = [_put(draft, job, (*table, keys[name]), wish) for name, wish in job.wishes.entries.items()]

    wanted = set(keys.values())
    for path, record in list(draft.ledger.records.items()) if job.may_prune else ():
        is_ours = record.owner == job.claim.owner and slot.scope_of(record.source)
        if is_ours and path[:-1] == table and path[-1] not in wanted:
            changes += _prune(draft, job, path)
    if slot.client.switched_off_list and len(table) > 1:
        changes += _switch_off(draft, job, (*table[:-1], slot.client.switched_off_list))
    if slot.scope is Scope.project:
        sources = {record.source for record in draft.ledger.records.values()}
        draft.hidden_from_git = job.wishes.is_personal or slot.personal_source in sources
    return changes


def _change(job: Job, name: str, outcome: Outcome, owner: str | None = None) -> Change:
    slot = job.slot
    detail, hint = explain_ownership(outcome.reason, owner)
    return Change(name, slot.scope, slot.target.path, *outcome, detail, hint, slot.client.id)


def _found_in(job: Job, wish: Wish, current: Table) -> Table | None:
    if same(current, wish.form.entry):
        return current
    configs = [] if wish.declared.forced else [wish.declared.config]  # By hand one can write ${input:id}.
    with suppress(Inexpressible):
        configs.append(convert.read(job.slot.client, wish.form.entry).config)
    reading = convert.read_as_one_of(job.slot.client, configs, current)
    # One that the client cannot run is left too, unless forced: a sync after an import starts nothing new.
    return reading.carried if reading and (reading.works or not job.claim.force) else None


def _put(draft: Draft, job: Job, path: KeyPath, wish: Wish) -> Change:
    slot, entry, record = job.slot, wish.declared.entry, draft.ledger.records.get(path)
    wanted = Wanted(
        wish.form.entry,
        convert.ADDRESS_KEYS,
        convert.CLIENT_CONNECTION_KEYS,
        found_in=partial(_found_in, job, wish),
        source=slot.personal_source if wish.declared.audience == "personal" else slot.source,
        take_over_equal=True,
    )
    other_source = _other_source(job, record)
    objection = _objection(job, wish, path[-1], other_source)
    if objection and _would_write(draft, path, wanted, job.claim):
        return replace(_change(job, entry.name, Outcome("refused")), scope=entry.scope, **objection)
    outcome = Outcome("unchanged") if other_source else ownership.put(draft, path, wanted, job.claim)
    change = _change(job, entry.name, outcome, record.owner if record else None)
    current = draft.get(path)
    in_other_words = outcome.action == "unchanged" and current != wish.form.entry
    if in_other_words and not convert.works(slot.client, current):
        detail, hint = "it cannot run as it is written there", "To rewrite it: mcpctl sync --force"
        change = replace(change, action="skipped", reason="unusable", detail=detail, hint=hint)
    launches = wish.form.launcher_reason and (not in_other_words or is_launcher(slot.client, current))
    launcher = wish.form.launcher_reason if launches else None
    return replace(change, scope=entry.scope, key=path[-1], launcher=launcher, lost=wish.form.lost_hints)


def _other_source(job: Job, record: Record | None) -> str | None:
    """The file that this entry was synced from, if that is another one and still there."""
    if record is None or record.owner != job.claim.owner or job.claim.adopt or job.claim.force:
        return None
    is_other = job.slot.scope_of(record.source) is None and os.path.exists(record.source or "")
    return record.source if is_other else None


def _objection(job: Job, wish: Wish, their_name: str, other_source: str | None) -> Table | None:
    if not wish.declared.is_trusted:
        hint = f"Review it with: mcpctl trust {shlex.quote(wish.declared.entry.name)}"
        return {"reason": "untrusted", "detail": "is not approved", "hint": hint}
    if other_source:
        hint = "Rename one of the two, or take it over with --adopt."
        return {"reason": "other-source", "detail": f"was synced from {other_source}", "hint": hint}
    if is_harmful(job.slot.client, job.below.get(their_name), wish.form.entry):
        return {
            "reason": "clash",
            "detail": "would be merged with the entry of that name in the client's user file",
            "hint": "Rename one of the two. Or import the user's entry, and sync both scopes.",
        }
    return None


def _would_write(draft: Draft, path: KeyPath, wanted: Wanted, claim: Claim) -> bool:
    current, record = draft.get(path), draft.ledger.records.get(path)
    if current is MISSING:
        return True
    trial = Draft(draft.label, nested(path, current), Ledger({path: record} if record else {}))
    return ownership.put(trial, path, wanted, claim).action != "unchanged"


def _prune(draft: Draft, job: Job, path: KeyPath) -> list[Change]:
    disabled = job.wishes.may_stay.get(convert.usable_name(path[-1]))
    if disabled and convert.read_as_one_of(job.slot.client, [disabled.config], draft.get(path)):
        return [replace(_change(job, disabled.entry.name, Outcome("unchanged")), key=path[-1])]
    if ownership.was_edited(draft, path) and not job.claim.force:
        change = _change(job, path[-1], Outcome("refused", "modified"))
        return [replace(change, hint="It is no longer declared. To remove it with that edit, add --force.")]
    record, current = draft.ledger.records[path], draft.get(path)
    if ownership.remove(draft, path, job.claim).action != "removed":
        return []
    added_later = list(ownership.added_keys(current, record.keys))
    scope = job.slot.scope_of(record.source) or job.slot.scope
    return [replace(_change(job, path[-1], Outcome("removed")), scope=scope, lost=added_later)]


def _switch_off(draft: Draft, job: Job, path: KeyPath) -> list[Change]:
    """The list is the client's. Only a name that mcpctl put there is taken out again."""
    made, wanted = draft.ledger.made, job.wishes.switched_off
    current = [] if draft.get(path) is MISSING else draft.get(path)
    if not isinstance(current, list):
        return []
    ours = {each[-1] for each in made if each[:-1] == path}
    gone = sorted(ours.difference(wanted)) if job.may_prune else []
    new = [name for name in wanted if name not in current]
    made.difference_update((*path, name) for name in gone)
    made.update((*path, name) for name in new)
    if new and draft.get(path) is MISSING:
        made.add(path)
    names = [name for name in current if name not in gone] + new
    if not names and path in made:
        draft.delete(path)
    elif names != current:
        draft.set(path, names)
    changes = [_change(job, name, Outcome("updated" if name in new else "unchanged")) for name in wanted]
    changes = [replace(change, detail="switched off in this project") for change in changes]
    return changes + [_change(job, name, Outcome("updated")) for name in gone if name in current]
