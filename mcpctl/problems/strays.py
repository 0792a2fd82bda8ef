"""Servers that somebody has added or edited in a client, and that the other clients therefore lack."""

from collections.abc import Iterator
from typing import NamedTuple

from mcpctl.clients import convert
from mcpctl.clients.registry import has_address
from mcpctl.errors import listed
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import digest
from mcpctl.plan.planned import PlannedLocation, SyncPlan
from mcpctl.problem import Problem
from mcpctl.shell import mcpctl
from mcpctl.state.declined import declined_in


class Stray(NamedTuple):
    name: str  # As the client has it.
    client: str
    is_edit: bool
    mark: str  # By which it is remembered, once the user has declined it.


def strays_in(facts: Facts, plan: SyncPlan) -> list[Stray]:
    """What a tracked file has may be anybody's."""
    found = [
        (each, place.location.target)
        for place in plan.planned
        if place.location.client in plan.own_clients
        for each in _at(facts, place)
    ]
    declined = declined_in(facts.state.disk, facts.state.paths) if found else ()
    return [
        each
        for each, file in found
        if each.mark not in declined and not (file.root and facts.is_tracked(file.path))
    ]


def _at(facts: Facts, place: PlannedLocation) -> Iterator[Stray]:
    client, location = place.location.client, place.location
    added = [
        name
        for name in place.undeclared
        if not (place.record_before(name) or facts.state.scopes_with(convert.usable_name(name)))
    ]
    edited = [
        each.key
        for each in place.operations
        if each.reason == "modified" and each.placement
        # An import leaves a personal entry of the team's file alone.
        if not (location.scope.is_shared and each.placement.ours.audience == "personal")
    ]
    for name in (*added, *edited):
        entry = place.before.get(name)
        config = convert.config_or_nothing(client, entry)
        if (
            has_address(config)
            and config.get("enabled") is not False
            and not convert.is_launcher(client, entry)
        ):
            mark = digest([str(location.target.path), *location.table, name, *[entry] * (name in edited)])
            yield Stray(name, client.id, name in edited, mark)


def named(strays: list[Stray]) -> str:
    return listed(dict.fromkeys(f"'{each.name}' ({each.client})" for each in strays), 8)


def as_problem(strays: list[Stray]) -> Problem:
    clients, names = (
        ",".join(dict.fromkeys(each)) for each in ([s.client for s in strays], [s.name for s in strays])
    )
    answer = "take" if any(each.is_edit for each in strays) else None
    fix = mcpctl("import", client=clients, only=names, on_conflict=answer)
    message = f"added or edited in a client: {named(strays)}"
    return Problem("not-declared", message, "To take that over for all clients:", fix, "advice")
