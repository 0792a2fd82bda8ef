"""What a sync has planned for each location, for those who look at more than its changes."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mcpctl.clients.locations import Location
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Change
from mcpctl.formats.values import KeyPath, Table, table_at
from mcpctl.store import ownership
from mcpctl.store.ledger import Record
from mcpctl.store.plan import Plan
from mcpctl.sync.desired import DesiredState


@dataclass(frozen=True)
class PlannedLocation:
    location: Location
    desired: DesiredState
    plan: Plan
    changes: list[Change]

    @cached_property
    def before(self) -> Table:
        return table_at(self.plan.before.data, self.location.table_in(self.plan.before.data))

    @cached_property
    def after(self) -> Table:
        return table_at(self.plan.after.data, self.location.table_in(self.plan.after.data))

    def record_before(self, key: str) -> Record | None:
        path = (*self.location.table_in(self.plan.before.data), key)
        return ownership.record_of(self.plan.snapshot.ledger, path, self.before.get(key))

    def undeclared(self) -> list[str]:
        declared = {change.key or change.name for change in self.changes}
        return [name for name in self.location.servers_among(self.before) if name not in declared]


class PlannedLocations:
    def __init__(self) -> None:
        self._by_table: dict[tuple[Path, KeyPath], PlannedLocation] = {}

    def add(self, planned: PlannedLocation) -> None:
        self._by_table[planned.location.target.path, planned.location.table] = planned

    def all(self) -> list[PlannedLocation]:
        return list(self._by_table.values())

    def at(self, location: Location) -> PlannedLocation | None:
        return self._by_table.get((location.target.path, location.table))

    def of_change(self, change: Change) -> PlannedLocation | None:
        return self._by_table.get((change.path, change.table))

    def of_client(self, client_id: str | None) -> dict[Scope, PlannedLocation]:
        return {each.location.scope: each for each in self.all() if each.location.client.id == client_id}
