"""What one location should hold: the placements there, by what is done with each."""

from collections.abc import Sequence
from typing import NamedTuple

from mcpctl.clients.convert import usable_name
from mcpctl.clients.locations import Location, our_name
from mcpctl.config.entries import Entry
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import Table
from mcpctl.plan import sources
from mcpctl.plan.candidates import Candidate, Candidates
from mcpctl.plan.forms import Form, Placement


class Handover(NamedTuple):
    """Keys that others added to a server's entry, on their way to its entry in another location."""

    source: Location
    old_key: str
    entry: Table
    added: Table
    to: Placement


class Desired(NamedTuple):
    location: Location
    entries: dict[str, Placement]  # By their keys.
    may_stay: dict[str, Candidate]  # By each name that it may have there.
    switched_off: dict[str, Candidate]
    untouched: set[str]
    declared: set[str]  # Personal servers, which --prune must spare.
    is_personal: bool  # It now differs for this person, so a project's file must stay out of git.
    only: frozenset[str] | None = None  # The servers of an edit. All other entries stay as they are.
    handovers: Sequence[Handover] = ()
    held_back: frozenset[str] = frozenset()  # What these servers should be is unknown, so they stay.
    superseded: frozenset[str] = frozenset()  # By the gateway. These go, even where no sync has written them.

    def spares(self, key: str) -> bool:
        return key in self.untouched or is_among(key, self.held_back) or not is_among(key, self.only)


def is_among(key: str, names: frozenset[str] | None) -> bool:
    """Whether an entry of a client's file may be one of these servers. None stands for all."""
    return names is None or not names.isdisjoint((key, usable_name(key), our_name(usable_name(key))))


def desired_at(
    facts: Facts,
    location: Location,
    placements: list[Placement],
    candidates: Candidates,
    only: frozenset[str] | None,
    held_back: Sequence[Entry],
) -> Desired:
    everything = [each for each in placements if each.location is location]
    here = [each for each in everything if only is None or each.ours.entry.name in only]
    last = {each.key: each for each in here}
    untouched = {each.key for each in everything if each.form is Form.UNTOUCHED or each.key not in last}
    in_project = location.scope.in_project
    return Desired(
        location,
        {key: each for key, each in last.items() if each.is_written},
        {
            name: each.ours
            for each in here
            if each.form is Form.LEFT_OUT
            for name in (each.key, *sources.former_names(facts.state, each.ours.entry))
        },
        {each.key: each.ours for each in here if each.form is Form.LISTED_OFF},
        untouched | candidates.withheld if in_project else untouched,
        candidates.personal.keys() - candidates.shared.keys() if in_project else set(),
        any(
            each.ours.audience == "personal" and not each.problem
            for each in everything
            if each.form is not Form.SUPERSEDED
        ),
        only,
        held_back=frozenset(each.name for each in held_back if _may_hold(facts, location, each)),
        superseded=frozenset(each.key for each in here if each.form is Form.SUPERSEDED),
    )


def _may_hold(facts: Facts, location: Location, entry: Entry) -> bool:
    """A fault in one person's files has no bearing on a file that git tracks."""
    if not location.scope.in_project:
        return not entry.scope.in_project
    return entry.scope.is_shared or not (location.target.root and facts.is_tracked(location.target.real_path))
