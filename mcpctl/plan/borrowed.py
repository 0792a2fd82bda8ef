"""A project file that is written for one client and read by another too, as `.mcp.json` is.

It is the same for every teammate, so it keeps its owner's form whoever else reads it. A client with a file of
its own hides each entry there behind one in its own words. For the rest, this says what they will get.
"""

from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mcpctl.clients import convert
from mcpctl.clients.adapter import Client
from mcpctl.clients.locations import Location
from mcpctl.clients.registry import client_named, lender_of
from mcpctl.clients.settings import Settings
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.compare import behaviour
from mcpctl.config.entries import Entry
from mcpctl.config.scopes import Scope
from mcpctl.facts.facts import Facts
from mcpctl.plan.candidates import Candidates, is_in_user_files
from mcpctl.plan.forms import Form
from mcpctl.plan.placement import USE_THE_USER_SCOPE
from mcpctl.plan.planned import Operation, PlannedLocation, SyncPlan, skip
from mcpctl.problem import Problem
from mcpctl.shell import SYNC, Fix, mcpctl
from mcpctl.state.state import State


def lenders_first(clients: list[Client]) -> list[Client]:
    return sorted(clients, key=lambda client: lender_of(client) in clients[clients.index(client) :])


def borrowed_location(facts: Facts, client: Client) -> Location | None:
    lender = lender_of(client)
    return facts.locations_of(lender).get(Scope.project) if lender else None


def as_its_own(
    state: State, client: Client, lent: PlannedLocation, candidates: Candidates, served: Container[str]
) -> Iterator[Operation]:
    """For a client that reads this file in place of its own. The `served` reach it by its user file."""
    file, owner = lent.location.target.path, lent.location.client
    wrong = {each.name: each for each in unhidden(client, lent, ())}
    for operation in lent.operations:
        ours = candidates.shared.get(operation.name)
        is_meant = ours is None or ours.is_for(client)
        is_told_below = operation.action == "unchanged" and operation.name in wrong
        if operation.is_write or (is_meant and not is_told_below):
            yield replace(operation, client=client.id)
    only_there = f"it reads {file.name} and not its own file"
    for name, ours in candidates.shared.items():
        if ours.entry.enabled and ours.is_for(client) and not ours.is_for(owner):
            fix = mcpctl("set", name, f"clients+={owner.id}")
            problem = Problem("other-file", only_there, "To mend that:", fix, file=file)
            yield skip(ours.entry, client, problem, blocked(only_there, fix + SYNC))
    for name, mine in candidates.personal.items():
        shared = lent.desired.entries.get(name)
        follows_by_itself = shared and shared.form is Form.LAUNCHER and mine.entry.enabled
        differs = shared or mine.entry.enabled or is_in_user_files(state, name)
        if mine.is_for(client) and differs and not follows_by_itself and name not in served:
            why = f"{only_there}, and nothing personal goes into that"
            problem = Problem("other-file", why, USE_THE_USER_SCOPE, file=file)
            yield skip(mine.entry, client, problem, *[blocked(why, None)] * mine.entry.enabled)
    yield from wrong.values()


def unhidden(client: Client, lent: PlannedLocation, own_names: Container[str]) -> Iterator[Operation]:
    """Our entries that reach the client through this file, and should not, or not in that form."""
    file = lent.location.target.path
    for name, placement in lent.desired.entries.items():
        entry = placement.ours.entry
        if name in own_names or name not in lent.after or not entry.enabled:
            continue
        if not placement.ours.is_for(client):
            yield _started_all_the_same(entry, client, file)
        elif not _read_alike(client, lent.location.client, lent.after[name]):
            why, fix = f"it misreads the entry in {file.name}", with_launcher(name)
            problem = Problem("misread", why, "To mend that:", fix, file=file)
            yield skip(entry, client, problem, blocked(why, fix + SYNC))


def found_elsewhere(
    facts: Facts, client: Client, plan: SyncPlan, candidates: Candidates
) -> Iterator[Operation]:
    """Servers that are off or not meant for the client, and that it finds in a file which it also reads."""
    ours = candidates.user | candidates.shared | candidates.personal
    unwanted = {name: each for name, each in ours.items() if not (each.is_for(client) and each.entry.enabled)}
    settings = Settings(facts.state.disk, facts.state.paths.root)
    if not (places := list(client.also_reads(settings)) if unwanted else []):
        return
    told = {each.name for each in plan.operations if each.client == client.id and each.action == "skipped"}
    for location in filter(
        None, (facts.locations_of(client_named(other)).get(scope) for other, scope in places)
    ):
        planned = plan.at(location)
        for name, entry in (planned.after if planned else facts.servers_at(location)).items():
            if name in told or (each := unwanted.get(name)) is None:
                continue
            # A launcher finds out by itself that its server is off.
            if each.entry.enabled or not convert.is_launcher(location.client, entry):
                told.add(name)
                yield _started_all_the_same(each.entry, client, location.target.path)


def _started_all_the_same(entry: Entry, client: Client, file: Path) -> Operation:
    why = f"it reads {file.name} too, and so starts it all the same"
    hint = f"To keep it off there, switch it off in {client.title}."
    return skip(entry, client, Problem("cannot-disable", why, hint, file=file))


def with_launcher(name: str) -> Fix:
    return mcpctl("set", name, "launcher=true", scope=Scope.project)


def blocked(reason: str, fix: Fix | None) -> Problem:
    hint = "To mend that:" if fix else None
    return Problem("blocked", f"it is blocked, since {reason}", hint, fix, detail=reason)


def _read_alike(client: Client, owner: Client, entry: object) -> bool:
    with suppress(Inexpressible, TypeError, AttributeError):  # A hand-written entry may have any shape.
        meant, taken = (behaviour(convert.read(each, entry).config) for each in (owner, client))
        return meant == taken
    return False
