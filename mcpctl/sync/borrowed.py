"""A project file that is written for one client and read by another too, as `.mcp.json` is.

It is the same for every teammate, so it keeps its owner's form whoever else reads it. A client with a file of
its own hides each entry there behind one in its own words. For the rest, this says what they will get.
"""

from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import replace

from mcpctl import shell
from mcpctl.clients import convert
from mcpctl.clients.adapter import Client
from mcpctl.clients.locations import Location, locations_of
from mcpctl.clients.registry import lender_of
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.compare import behaviour
from mcpctl.config.entries import Entry
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Change
from mcpctl.state.state import State
from mcpctl.sync.desired import USE_THE_USER_SCOPE
from mcpctl.sync.entries import EntriesToSync
from mcpctl.sync.planned import PlannedLocation


def lenders_first(clients: list[Client]) -> list[Client]:
    return sorted(clients, key=lambda client: lender_of(client) in clients[clients.index(client) :])


def borrowed_location(state: State, client: Client) -> Location | None:
    lender = lender_of(client)
    return locations_of(state, lender).get(Scope.project) if lender else None


def as_its_own(client: Client, lent: PlannedLocation, entries: EntriesToSync) -> Iterator[Change]:
    """For a client that reads this file in place of its own."""
    file, owner = lent.location.target.path, lent.location.client
    for change in lent.changes:
        ours = entries.shared.get(change.name)
        if ours is None or ours.is_for(client) or change.is_write:
            yield replace(change, client=client.id)
    only_there = f"it reads {file.name} and not its own file"
    for name, ours in entries.shared.items():
        if ours.entry.enabled and ours.is_for(client) and not ours.is_for(owner):
            fix = f"mcpctl set {shell.quote(name)} clients+={owner.id}"
            yield _blocked(client, lent, ours.entry, "other-file", only_there, fix)
    for name, mine in entries.personal.items():
        shared = lent.desired.entries.get(name)
        follows_by_itself = shared and shared.theirs.launcher_reason and mine.entry.enabled
        differs = shared or mine.entry.enabled or entries.is_in_user_files(name)
        if mine.is_for(client) and differs and not follows_by_itself:
            detail = f"{only_there}, and nothing personal goes into that"
            skip = _skipped(client, lent, mine.entry, "other-file", detail, USE_THE_USER_SCOPE)
            yield replace(skip, blocked=detail if mine.entry.enabled else None)


def unhidden(client: Client, lent: PlannedLocation, own_names: Container[str]) -> Iterator[Change]:
    """Our entries that reach the client through this file, and should not, or not in that form."""
    file = lent.location.target.path.name
    for name, desired in lent.desired.entries.items():
        entry = desired.ours.entry
        if name in own_names or name not in lent.after or not entry.enabled:
            continue
        if not desired.ours.is_for(client):
            detail = f"it reads {file} too, and so starts it all the same"
            hint = f"To keep it off there, switch it off in {client.title}."
            yield _skipped(client, lent, entry, "cannot-disable", detail, hint)
        elif not _read_alike(client, lent.location.client, lent.after[name]):
            fix = f"mcpctl set {shell.quote(name)} launcher=true --scope project"
            yield _blocked(client, lent, entry, "misread", f"it misreads the entry in {file}", fix)


def _read_alike(client: Client, owner: Client, entry: object) -> bool:
    with suppress(Inexpressible, TypeError, AttributeError):  # A hand-written entry may have any shape.
        meant, taken = (behaviour(convert.read(each, entry).config) for each in (owner, client))
        return meant == taken
    return False


def _skipped(
    client: Client, lent: PlannedLocation, entry: Entry, reason: str, detail: str, hint: str
) -> Change:
    file = lent.location.target.path
    return Change(entry.name, entry.scope, file, "skipped", reason, detail, hint, client.id)


def _blocked(
    client: Client, lent: PlannedLocation, entry: Entry, reason: str, detail: str, fix: str
) -> Change:
    skip = _skipped(client, lent, entry, reason, detail, f"To mend that: {fix}")
    return replace(skip, blocked=detail, fix=shell.in_turn(fix, "mcpctl sync"))
