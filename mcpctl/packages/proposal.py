"""What the lock should hold for one server, found by asking its index and starting it. Writes nothing."""

from dataclasses import dataclass, field, replace

from mcpctl.config import lock
from mcpctl.config.entries import Entry
from mcpctl.config.paths import Scope
from mcpctl.config.pins import Pin
from mcpctl.config.runners import Package, command_line_of
from mcpctl.connect.channel import AbleCaller
from mcpctl.connect.lists import TOOLS
from mcpctl.connect.prepare import Preparer
from mcpctl.connect.runtime import in_background
from mcpctl.connect.session import connect, prepare_aside
from mcpctl.errors import Invalid, McpctlError
from mcpctl.formats.values import Table
from mcpctl.packages.index import Index
from mcpctl.packages.resolve import is_projects_own, newest_pin
from mcpctl.policy.definitions import Definitions, Normaliser
from mcpctl.policy.tool_lock import Difference, Sightings, ToolLock, connection_of

_FIRST_START_SECONDS = 120  # The runner has to install it.
_PIN_KEYS = ("package", "declared", "version", "cutoff")


@dataclass
class Proposal:
    """Of a full entry, and of the patches above it."""

    entry: Entry
    proposed: Entry  # The same, with the records that it should have.
    differences: list[Difference] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    error: McpctlError | None = None

    @property
    def changes_anything(self) -> bool:
        return self.proposed.layers != self.entry.layers


def team_view(entry: Entry) -> Entry:
    """Without its patches, which must not shape the lock of the file that declares it."""
    return replace(entry, layers=entry.layers[:1])


def is_patched(entry: Entry) -> bool:
    """Whether its patches start something else than its own file does."""
    base = team_view(entry)
    return entry.enabled and (not base.enabled or connection_of(entry) != connection_of(base))


class Proposer:
    def __init__(self, preparer: Preparer, entry: Entry, scope: Scope | None, *, moves: bool) -> None:
        """Unless it `moves` them, pins and tools stay as they are while they fit the declaration."""
        self._preparer, self._entry, self._scope, self._moves = preparer, entry, scope, moves
        self._sightings = Sightings(preparer.workspace.paths.state)
        self._proposal = Proposal(entry, entry)

    async def propose(self) -> Proposal:
        entry, base = self._entry, team_view(self._entry)
        try:
            is_due = base.enabled and (self._moves or not base.is_locked)
            if locks_base := is_due and self._scope in (None, base.scope):
                await self._lock_base()
            is_due = self._moves or locks_base or not self._proposal.proposed.is_locked
            if (
                is_due
                and is_patched(entry)
                and self._scope in (None, entry.layers[self._personal_layer].scope)
            ):
                await self._lock_patched()
        except McpctlError as error:
            return Proposal(entry, entry, error=error)
        return self._proposal

    @property
    def _personal_layer(self) -> int:
        """The one whose lock takes what the patches bring."""
        return len(self._entry.layers) - 1 if self._entry.scope is Scope.local else 0

    async def _lock_base(self) -> None:
        base, old = team_view(self._entry), self._entry.base.record
        record = await self._pin_record(base, old)
        self._set(0, record)
        if base.config.get("lock_tools") is False:
            return
        proposed = team_view(self._proposal.proposed)
        try:
            tools, normaliser = await self._start(base, proposed)
        except McpctlError:
            if not is_patched(self._entry) or self._proposal.proposed.pin != proposed.pin:
                raise
            tools, normaliser = await self._start(self._entry, self._proposal.proposed)
            self._warn("it starts only with your patch, so the lock has the tools that it offers with that")
        found = ToolLock(base).differences(tools, normaliser, self._sightings.of(proposed))
        self._proposal.differences += found if lock.TOOLS in old else []
        earlier = {**old.get(lock.EXTRA_TOOLS, {}), **old.get(lock.TOOLS, {})}
        at_start = {name: earlier[name] for name in map(normaliser.name, tools) if name in earlier}
        at_start |= _accepted([each for each in found if not each.was_running])
        extra = old.get(lock.EXTRA_TOOLS, {}) if old.get("declared") == record["declared"] else {}
        extra = extra | _accepted([each for each in found if each.was_running])
        self._set(
            0, record | {lock.TOOLS: at_start}, {n: d for n, d in extra.items() if at_start.get(n) != d}
        )

    async def _lock_patched(self) -> None:
        at = self._personal_layer
        record = self._proposal.proposed.layers[at].record
        if at:
            below = self._with(at, {})
            own = {} if below.is_locked else await self._pin_record(self._entry, record)
            wants_tools = own and self._entry.config.get("lock_tools") is not False
            self._set(
                at, record := own | ({lock.TOOLS: {}} if wants_tools else {}), record.get(lock.EXTRA_TOOLS)
            )
        proposed = self._proposal.proposed
        if not proposed.is_guarded:
            return
        tools, normaliser = await self._start(self._entry, proposed)
        found = ToolLock(proposed).differences(tools, normaliser, self._sightings.of(proposed))
        found = [each for each in found if each.kind != "missing"]
        self._proposal.differences += found if self._entry.is_guarded else []
        self._set(at, record, proposed.layers[at].record.get(lock.EXTRA_TOOLS, {}) | _accepted(found))

    async def _pin_record(self, entry: Entry, old: Table) -> Table:
        if defects := entry.defects:
            raise Invalid(f"invalid entry in {entry.path}: {'; '.join(defects)}")
        if refusal := self._preparer.trust.refusal(entry):
            raise refusal
        is_current = lock.is_record_of(old, entry.config)
        if is_current and not self._moves:
            return {key: old[key] for key in _PIN_KEYS if key in old}
        record: Table = {"declared": lock.fingerprint(entry.config)}
        if package := lock.package_to_pin(entry.config):
            present = lock.pin_in(old) if is_current else None
            if pin := await in_background(lambda: self._newest(entry, package, present)):
                record |= {"package": package.label, **pin._asdict()}
        elif not is_current and _floats(entry):
            self._warn("it is not pinned, since its package is a path, a URL or a reference")
        return {key: value for key, value in record.items() if value}

    def _newest(self, entry: Entry, package: Package, present: Pin | None) -> Pin | None:
        index = Index.of(self._preparer, entry, package)
        if not present and is_projects_own(index):
            self._warn(f"it is not pinned, since {package.runner.name} starts the one in node_modules")
            return None
        pin = newest_pin(index, package.wanted, present)
        if package.takes_a_cutoff and not pin.cutoff and pin != present:
            self._warn("its index has no release dates, so the pin cannot hold its dependencies")
        return pin

    async def _start(self, entry: Entry, proposed: Entry) -> tuple[list[Table], Normaliser]:
        prepared = await prepare_aside(self._preparer, entry, patient=True, config=proposed.pinned_config)
        prepared = replace(prepared, startup_seconds=prepared.startup_seconds or _FIRST_START_SECONDS)
        try:
            async with connect(prepared, self._preparer.vault, AbleCaller()) as connection:
                return await connection.offers(TOOLS), prepared.normaliser()
        except McpctlError as error:
            if self._moves and proposed.pin and entry.pin and proposed.pin != entry.pin:
                error.message = f"keeps its pin, since {proposed.pin.version} does not start: {error.message}"
            raise

    def _with(self, layer: int, record: Table) -> Entry:
        layers = list(self._proposal.proposed.layers)
        layers[layer] = replace(layers[layer], record=record)
        return replace(self._entry, layers=tuple(layers))

    def _set(self, layer: int, record: Table, extra_tools: Definitions | None = None) -> None:
        self._proposal.proposed = self._with(
            layer, record | ({lock.EXTRA_TOOLS: extra_tools} if extra_tools else {})
        )

    def _warn(self, text: str) -> None:
        self._proposal.warnings.append(f"{self._entry.name}: {text}")


def _accepted(differences: list[Difference]) -> Definitions:
    return {each.tool: each.after for each in differences if each.after is not None}


def _floats(entry: Entry) -> bool:
    """A runner fetches it, and the entry names no digest."""
    has_digest = any("@sha256:" in word for word in entry.config.get("args", []))
    return (
        bool(command_line_of(entry.config))
        and not has_digest
        and entry.config.get("lock_version") is not False
    )
