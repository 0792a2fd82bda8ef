"""What the lock should hold for one server, found by asking its index and starting it. Writes nothing."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from mcpctl.config import lock
from mcpctl.config.entries import Entry
from mcpctl.config.packages import Package
from mcpctl.config.pins import Pin
from mcpctl.config.scopes import Scope
from mcpctl.connect.catalog import fill_catalog
from mcpctl.connect.channel import AbleCaller
from mcpctl.connect.lists import TOOLS
from mcpctl.connect.prepare import Preparer
from mcpctl.connect.prepared import INSTALL_SECONDS
from mcpctl.connect.runtime import in_background
from mcpctl.connect.session import connect, prepare_aside
from mcpctl.edit.lock_check import is_patched, team_view
from mcpctl.errors import Failed, McpctlError
from mcpctl.formats.values import Table, without
from mcpctl.packages.index import Index
from mcpctl.packages.npm import is_projects_own
from mcpctl.packages.resolve import as_released, newest_pin
from mcpctl.policy.definitions import Definitions, Normaliser
from mcpctl.policy.tool_lock import ToolDifference, ToolLock, WithheldToolLog, how_to_accept
from mcpctl.state.catalogs import CatalogFile

Listed = tuple[list[Table], Normaliser]


@dataclass
class Proposal:
    """Of a full entry, and of the patches above it."""

    entry: Entry
    proposed: Entry  # The same, with the records that it should have.
    differences: list[ToolDifference] = field(default_factory=list)
    own_differences: list[ToolDifference] = field(default_factory=list)  # Those for a personal lock.
    warnings: list[str] = field(default_factory=list)
    error: McpctlError | None = None

    @property
    def changes_anything(self) -> bool:
        return self.proposed.layers != self.entry.layers

    @property
    def has_other_tools(self) -> bool:
        return any(each.kind != "missing" for each in self.differences + self.own_differences)

    def keep_the_tools(self) -> None:
        """It then has the new pin, and its changed tools are withheld."""
        layers = []
        for old, new in zip(self.entry.layers, self.proposed.layers, strict=True):
            record = without(new.record, lock.EXTRA_TOOLS)
            kept = {key: old.record[key] for key in (lock.TOOLS, lock.EXTRA_TOOLS) if key in old.record}
            layers.append(replace(new, record=record | kept))
        self.proposed = replace(self.proposed, layers=tuple(layers))
        self.warnings.append(
            f"{self.entry.name}: its tools differ from the lock. {how_to_accept(self.entry.name)}"
        )


class Proposer:
    def __init__(
        self, preparer: Preparer, entry: Entry, scope: Scope | None, *, moves: bool, is_dry_run: bool
    ) -> None:
        """Unless it `moves` them, pins and tools stay as they are while they fit the declaration."""
        self._preparer, self._entry, self._scope, self._moves = preparer, entry, scope, moves
        self._is_dry_run = is_dry_run
        self._withheld_log = WithheldToolLog(preparer.state.paths.state_folder)
        self._is_for_one_person = moves and scope is Scope.local and entry.is_guarded and entry.enabled
        if self._is_for_one_person and entry.base.scope is entry.scope is Scope.project:
            own = preparer.state.source(Scope.local).layer(entry.name, {})
            entry = replace(entry, layers=(*entry.layers, own), own_record={})
        self._proposal = Proposal(entry, entry)

    async def propose(self) -> Proposal:
        before, base = self._proposal.entry, team_view(self._entry)
        try:
            is_due = base.enabled and (self._moves or not base.is_locked)
            if locks_base := is_due and self._scope in (None, base.scope):
                await self._lock_base()
            elif base.base.record and self._scope in (None, base.scope):
                self._set(0, _as_written_today(base))
            is_due = self._moves or locks_base or not self._proposed.is_locked
            differs = is_patched(self._entry) or (self._is_for_one_person and not locks_base)
            if is_due and differs and self._scope in (None, before.layers[self._personal_layer].scope):
                await self._lock_personal()
        except McpctlError as error:
            return Proposal(before, before, error=error)
        return self._proposal

    @property
    def _proposed(self) -> Entry:
        return self._proposal.proposed

    @property
    def _personal_layer(self) -> int:
        """The one whose lock takes what this person has otherwise than the entry's own file."""
        return len(self._proposed.layers) - 1 if self._proposed.scope is Scope.local else 0

    async def _lock_base(self) -> None:
        base, old = team_view(self._entry), self._entry.base.record
        self._set(0, await self._pin_record(base, old))
        if base.config.get("lock_tools") is False:
            return
        tools, normaliser = await self._start_base()
        proposed = team_view(self._proposed)
        # What this person has accepted for one machine must not become the team's.
        own = self._entry.layers[-1].record if self._entry.layers[1:] else self._entry.own_record
        known = replace(base, own_record=own) if proposed.pin == base.pin else base
        found = ToolLock(known).differences(tools, normaliser, self._withheld_log.of(proposed))
        self._proposal.differences += found if lock.TOOLS in old else []
        earlier = {**old.get(lock.EXTRA_TOOLS, {}), **old.get(lock.TOOLS, {})}
        at_start = {name: earlier[name] for name in map(normaliser.name, tools) if name in earlier}
        at_start |= _accepted([each for each in found if not each.was_running])
        record = proposed.base.record
        extra = old.get(lock.EXTRA_TOOLS, {}) if old.get("declared") == record["declared"] else {}
        extra = extra | _accepted([each for each in found if each.was_running])
        extra = {name: each for name, each in extra.items() if at_start.get(name) != each}
        self._set(0, record | {lock.TOOLS: at_start, lock.LAUNCHER: True}, extra)

    async def _start_base(self) -> Listed:
        """Where it fails, the usual causes are a token that only a patch gives, and a newer dependency."""
        base, pin = team_view(self._entry), team_view(self._proposed).pin
        try:
            return await self._start_as_the_team_or_patched()
        except Failed as error:
            failure = error
        package = lock.package_to_pin(base.config)
        if package and pin and pin.cutoff and not (base.pin and base.pin.version == pin.version):
            index = partial(Index.of, self._preparer, base, package)
            if earlier := await in_background(lambda: as_released(index(), pin)):
                self._set(0, lock.record_for(base.config, earlier))
                with suppress(Failed):
                    listed = await self._start_as_the_team_or_patched()
                    self._warn("it fails with today's dependencies, so the pin has those of its release day")
                    return listed
        if pin and base.pin and pin != base.pin:
            is_same = pin.version == base.pin.version
            what = "a newer dependency breaks it" if is_same else f"{pin.version} does not start"
            raise failure.but(message=f"keeps its pin, since {what}: {failure.message}")
        raise failure

    async def _start_as_the_team_or_patched(self) -> Listed:
        team = team_view(self._proposed)
        try:
            return await self._start(team_view(self._entry), team)
        except McpctlError:
            if not is_patched(self._entry) or self._proposed.pin != team.pin:
                raise
        listed = await self._start(self._entry, self._proposed)
        self._warn("it starts only with your patch, so the lock has the tools that it offers with that")
        return listed

    async def _lock_personal(self) -> None:
        at = self._personal_layer
        record = self._proposed.layers[at].record
        extra = record.get(lock.EXTRA_TOOLS, {})
        if at:
            needs_a_pin = is_patched(self._entry) and not self._with(at, {}).is_locked
            record = await self._pin_record(self._entry, record) if needs_a_pin else {}
            if "version" in record and team_view(self._proposed).pin:
                self._warn("your local patch names the package, so the pin below it does not count for you")
            if record and self._entry.config.get("lock_tools") is not False:
                record |= {lock.TOOLS: {}, lock.LAUNCHER: True}
            self._set(at, record, extra)
        if self._proposed.is_guarded:
            tools, normaliser = await self._start(self._entry, self._proposed)
            found = ToolLock(self._proposed).differences(
                tools, normaliser, self._withheld_log.of(self._proposed)
            )
            found = [each for each in found if each.kind != "missing"]
            self._proposal.own_differences += found if self._entry.is_guarded else []
            self._set(at, record, extra | _accepted(found))

    async def _pin_record(self, entry: Entry, old: Table) -> Table:
        self._preparer.state.require_usable(entry)
        is_current = lock.is_record_of(old, entry.config)
        pin, package = lock.pin_in(old) if is_current else None, lock.package_to_pin(entry.config)
        if package and (self._moves or not is_current):
            pin = await in_background(partial(self._newest, entry, package, pin))
        return lock.record_for(entry.config, pin)

    def _newest(self, entry: Entry, package: Package, present: Pin | None) -> Pin | None:
        index = Index.of(self._preparer, entry, package)
        if not present and is_projects_own(index):
            return None
        pin = newest_pin(index, present)
        if package.takes_a_cutoff and not pin.cutoff and pin != present:
            self._warn("its index has no release dates, so the pin cannot hold its dependencies")
        return pin

    async def _start(self, entry: Entry, proposed: Entry) -> Listed:
        prepared = await prepare_aside(self._preparer, entry, patient=True, config=proposed.pinned_config)
        prepared = replace(prepared, startup_seconds=prepared.startup_seconds or INSTALL_SECONDS)
        async with connect(prepared, self._preparer.vault, AbleCaller()) as connection:
            tools = await connection.offers(TOOLS)
            if not self._is_dry_run:
                await fill_catalog(CatalogFile.of(self._preparer.state, proposed), connection, tools)
            return tools, prepared.normaliser()

    def _with(self, layer: int, record: Table) -> Entry:
        layers = list(self._proposed.layers)
        layers[layer] = replace(layers[layer], record=record)
        return replace(self._proposed, layers=tuple(layers))

    def _set(self, layer: int, record: Table, extra_tools: Definitions | None = None) -> None:
        self._proposal.proposed = self._with(
            layer, record | ({lock.EXTRA_TOOLS: extra_tools} if extra_tools else {})
        )

    def _warn(self, text: str) -> None:
        self._proposal.warnings.append(f"{self._entry.name}: {text}")


def _as_written_today(base: Entry) -> Table:
    """0.2.0 wrote neither of these keys."""
    record, gap = base.base.record, base.no_pin
    return (
        record
        | ({lock.LAUNCHER: True} if lock.TOOLS in record else {})
        | ({lock.NO_PIN: gap.reason} if gap else {})
    )


def _accepted(differences: list[ToolDifference]) -> Definitions:
    return {each.tool: each.after for each in differences if each.after is not None}
