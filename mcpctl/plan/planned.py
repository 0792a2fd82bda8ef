"""A sync's plan as a value: the operations on entries, and each file as it would be."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from mcpctl.clients.adapter import Client
from mcpctl.clients.locations import GATEWAY_ENTRY, Location
from mcpctl.config.entries import Entry
from mcpctl.edit.changes import Change
from mcpctl.errors import McpctlError
from mcpctl.formats.values import KeyPath, Table, table_at
from mcpctl.plan.desired import Desired
from mcpctl.plan.forms import Form, Placement
from mcpctl.problem import Problem
from mcpctl.store import ownership
from mcpctl.store.ledger import Record
from mcpctl.store.ownership import Action
from mcpctl.store.plan import Plan
from mcpctl.store.transaction import Step


@dataclass(frozen=True, slots=True)
class Operation(Change):
    """What a sync does to one entry of a client's file, or why it does not."""

    placement: Placement | None = None  # None for an entry that is no longer desired there.
    key: str = ""  # The entry's name in the file.
    table: KeyPath = ()  # The keys that lead to it there.
    dropped: Sequence[str] = ()  # Keys that others had added in the client.
    was_deleted: bool = False  # In the client, after an earlier sync.


def operation_at(
    location: Location, name: str, action: Action, problem: Problem | None = None, **more: Any
) -> Operation:
    place: Table = {"scope": location.scope, "path": location.target.path, "table": location.table}
    more = place | {"client": location.client.id, "key": name} | more
    return Operation(name, action=action, problem=problem, **more)


def skip(entry: Entry, client: Client, problem: Problem, *blocks: Problem) -> Operation:
    file, blocking = Path(problem.file or entry.path), [each._replace(client=client.id) for each in blocks]
    return Operation(entry.name, entry.scope, file, "skipped", problem, client=client.id, hindrances=blocking)


@dataclass(frozen=True, eq=False, repr=False)
class PlannedLocation:
    desired: Desired
    plan: Plan
    operations: list[Operation]

    @property
    def location(self) -> Location:
        return self.desired.location

    @cached_property
    def before(self) -> Table:
        return table_at(self.plan.before.data, self.location.table_in(self.plan.before.data))

    @cached_property
    def after(self) -> Table:
        return table_at(self.plan.after.data, self.location.table_in(self.plan.after.data))

    @cached_property
    def undeclared(self) -> list[str]:
        declared = {operation.key for operation in self.operations}
        return [name for name in self.location.servers_among(self.before) if name not in declared]

    def record_before(self, key: str) -> Record | None:
        path = (*self.location.table_in(self.plan.before.data), key)
        return ownership.record_of(self.plan.snapshot.ledger, path, self.before.get(key))


@dataclass(frozen=True, eq=False, repr=False)
class SyncPlan:
    """The plan of a whole sync is the sum of those of its clients and files."""

    own_clients: Sequence[Client] = ()  # Those that the user has or has named.
    locations: Sequence[Location] = ()  # All that were looked at.
    placements: Sequence[Placement] = ()
    operations: Sequence[Operation] = ()
    planned: Sequence[PlannedLocation] = ()
    steps: Sequence[Step] = ()  # For the transaction.
    errors: Sequence[McpctlError] = ()
    warnings: Sequence[Problem] = ()
    gateways: Sequence[Client] = ()  # The clients whose gateway has something to do with this project.

    def __add__(self, other: "SyncPlan") -> "SyncPlan":
        return SyncPlan(*((*getattr(self, each.name), *getattr(other, each.name)) for each in fields(self)))

    @cached_property
    def _by_table(self) -> dict[tuple[Path, KeyPath], PlannedLocation]:
        return {(each.location.target.path, each.location.table): each for each in self.planned}

    @property
    def serves_through_a_user_file(self) -> bool:
        singly = (each.form is Form.SERVED and each.key != GATEWAY_ENTRY for each in self.placements)
        return bool(self.gateways) or any(singly)

    def at(self, location: Location) -> PlannedLocation | None:
        return self._by_table.get((location.target.path, location.table))

    def place_of(self, operation: Operation) -> PlannedLocation | None:
        return self._by_table.get((operation.path, operation.table))
