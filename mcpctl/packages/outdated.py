"""The work of `outdated`: what the indexes have that is newer. It starts no server."""

from functools import partial
from typing import NamedTuple

from mcpctl.config.entries import Entry
from mcpctl.config.lock import fingerprint, package_to_pin
from mcpctl.config.packages import NoPin, Package, find_package
from mcpctl.config.pins import Pin
from mcpctl.connect.prepare import Preparer
from mcpctl.connect.runtime import in_background, run_async, side_by_side
from mcpctl.edit.lock_check import team_view
from mcpctl.errors import McpctlError
from mcpctl.packages.index import Index
from mcpctl.packages.locking import AT_ONCE
from mcpctl.packages.resolve import newest_pin, withdrawal


class Outdated(NamedTuple):
    entry: Entry
    package: Package
    current: Pin
    wanted: Pin  # The newest that the declaration allows.
    latest: str
    withdrawal: str | None  # What its publisher has marked the current one as.

    @property
    def has_newer_dependencies(self) -> bool:
        return bool(self.current.cutoff or self.current.companions) and self.wanted != self.current

    @property
    def has_newer(self) -> bool:
        return self.has_newer_dependencies or self.latest != self.current.version


def with_a_version(entries: list[Entry]) -> list[tuple[Entry, Package, Pin]]:
    """Those that a pin or their declaration holds to one. Any other runs the newest anyway."""
    found = []
    for entry in entries:
        base = team_view(entry)
        is_same = base.enabled and fingerprint(base.config) == fingerprint(entry.config)
        for each in [base] if is_same else [base, entry]:
            package = package_to_pin(each.config) if each.enabled else None
            declared = package and package.exact_version
            if package and (pin := each.pin or (Pin(declared) if declared else None)):
                found.append((each, package, pin))
    return found


def look_up(
    preparer: Preparer, held: list[tuple[Entry, Package, Pin]]
) -> tuple[list[Outdated], list[McpctlError]]:
    async def look(each: tuple[Entry, Package, Pin]) -> Outdated | McpctlError:
        try:
            return await in_background(partial(_look_up, preparer, *each))
        except McpctlError as error:
            return error.about(each[0].name)

    results = run_async(lambda: side_by_side(look, held, AT_ONCE))
    found = [each for each in results if isinstance(each, Outdated)]
    return found, [each for each in results if isinstance(each, McpctlError)]


def _look_up(preparer: Preparer, entry: Entry, package: Package, current: Pin) -> Outdated:
    index = Index.of(preparer, entry, package)
    wanted = newest_pin(index, current)
    # A tag is a line of releases of its own, beside which `latest` may well be older.
    is_tag = package.runner.ecosystem == "oci" or (
        package.spec.wanted[:1].isalpha() and not package.exact_version
    )
    free = package.without(package.runner.cutoff)._replace(spec=package.spec._replace(wanted=""))
    latest = wanted if is_tag or free == package else newest_pin(Index.of(preparer, entry, free), wanted)
    return Outdated(entry, package, current, wanted, latest.version, withdrawal(index, current.version))


def unlocked(entries: list[Entry]) -> list[str]:
    """The names of those that take the newest at each start, for want of a lock."""

    def fetches(entry: Entry) -> bool:
        found = find_package(entry.config)
        return entry.config.get("lock_version") is not False and (
            not isinstance(found, NoPin) or found.floats
        )

    held = [entry.name for entry, _, _ in with_a_version(entries)]
    return [e.name for e in entries if e.enabled and not e.is_locked and e.name not in held and fetches(e)]
