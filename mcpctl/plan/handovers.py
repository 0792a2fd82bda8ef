"""After a `move`, finds the added keys that go with a server from one of a client's locations to another."""

from contextlib import suppress
from dataclasses import replace
from itertools import permutations

from mcpctl.clients import convert
from mcpctl.clients.registry import address_keys
from mcpctl.errors import McpctlError
from mcpctl.formats.values import MISSING, Table, same
from mcpctl.plan import added_keys, sources
from mcpctl.plan.desired import Handover
from mcpctl.plan.diff import Diff
from mcpctl.plan.forms import Form, Placement
from mcpctl.secrets.detect import literal_secrets
from mcpctl.store.draft import Draft


def with_handovers(diffs: list[Diff]) -> list[Diff]:
    found: list[Handover] = []
    for old, new in permutations(diffs, 2):
        with suppress(McpctlError):  # Planning that file reports it.
            found += filter(None, (_handover(old, new, each) for each in new.desired.entries.values()))
    return [replace(each, desired=each.desired._replace(handovers=found)) for each in diffs]


def _handover(old: Diff, new: Diff, placement: Placement) -> Handover | None:
    facts, targets = new.facts, (old.location.target, new.location.target)
    if not (former := sources.former_names(facts.state, placement.ours.entry)):
        return None
    here, there = (facts.snapshot(target).draft() for target in targets)
    if there.get((*new.location.table_in(there.data), placement.key)) is not MISSING:
        return None
    found = _leaving(old, here, former, placement) or _stashed(old, here, former, placement)
    if not (found and found.added and placement.ours.is_trusted):
        return None
    # One person's keys must not reach the team, and a repository's were never reviewed.
    is_shared = any(target.root and facts.is_tracked(target.real_path) for target in targets)
    if is_shared or (new.location.target.root and literal_secrets(found.added)):
        return None
    return found


def _leaving(old: Diff, draft: Draft, names: list[str], placement: Placement) -> Handover | None:
    leaving = old.leaving(draft)
    for key in [leaving[name] for name in names if name in leaving][:1]:
        path = (*old.location.table_in(draft.data), key)
        added = added_keys.added_to(draft, path)
        if added and _is_same_server(placement, draft.get(path)):
            return Handover(old.location, key, draft.get(path), added, placement)
    return None


def _stashed(old: Diff, draft: Draft, names: list[str], placement: Placement) -> Handover | None:
    """It was moved while it was disabled or inactive."""
    location, entry = old.location, placement.theirs.table
    identities = [
        added_keys.identity(source, entry) for source in (location.source, location.personal_source)
    ]
    for name in (placement.ours.entry.name, *names):
        kept = draft.ledger.stashed.get((*location.table_in(draft.data), name))
        if kept and kept["for"] in identities and name not in old.desired.entries:
            return Handover(location, name, entry, kept["added"], placement)
    return None


def _is_same_server(placement: Placement, earlier: Table) -> bool:
    """Added variables and headers must not serve another program or host."""
    if placement.form is Form.LAUNCHER and convert.is_launcher(placement.client, earlier):
        return True
    has_its_address = all(same(earlier.get(key), placement.theirs.table.get(key)) for key in address_keys())
    return has_its_address or added_keys.only_changes_form(placement, earlier)
