"""The work of `doctor`: what `validate` and `status` find, and what the machine lacks. It starts nothing."""

from collections.abc import Iterator
from typing import NamedTuple

from mcpctl import shell
from mcpctl.doctor import in_clients, locks, needs, readable
from mcpctl.doctor.finding import Finding
from mcpctl.errors import McpctlError
from mcpctl.formats.values import Table, lookup
from mcpctl.policy import validate
from mcpctl.state.state import State
from mcpctl.store.ownership import Claim
from mcpctl.store.transaction import Transaction
from mcpctl.sync.planned import PlannedLocation
from mcpctl.sync.sync import Sync, SyncOptions


class Examination(NamedTuple):
    findings: list[Finding]  # In the order in which they are best mended.
    servers: int
    clients: int


def examine(state: State, claim: Claim, clients: list[str]) -> Examination:
    findings = list(_in_config_files(state))
    entries = [entry for entry in state.entries() if state.is_in_use(entry) and not entry.defects]
    try:
        _ = state.settings
    except McpctlError:  # It is among the findings, and all else depends on it.
        return Examination(findings, len(entries), 0)
    sync = Sync(Transaction(state.disk), state, SyncOptions(claim, clients, only_looking=True))
    sync.plan()
    findings += needs.unmet(sync, entries)
    findings += in_clients.findings(sync)
    findings += _stopping_a_session(sync, findings)
    findings += locks.findings(state)
    findings += readable.secrets(sync)
    findings = sorted(dict.fromkeys(findings), key=lambda each: each.level != "error")
    return Examination(findings, len(entries), len(sync.own_clients))


def _in_config_files(state: State) -> Iterator[Finding]:
    for each in validate.findings(state):
        entry = state.find(each.name, each.scope) if each.name else None
        stops_it = each.level == "error" or bool(each.kind and entry and state.is_in_use(entry))
        place = "" if each.name else ":".join(filter(None, [each.path, str(each.line or "")])) + ": "
        editing = shell.join(["mcpctl", "edit", *filter(None, [each.name]), "--scope", each.scope])
        yield Finding(
            "error" if stops_it else "warning", each.name, None, place + each.message, each.fix or editing
        )


def _stopping_a_session(sync: Sync, findings: list[Finding]) -> list[Finding]:
    """A client that has `required` in an entry does not start at all while that server cannot."""
    failing = {each.name: each.fix for each in findings if each.level == "error" and not each.client}
    return [
        Finding(
            "error", name, place.location.client.id, "it is required, so no session starts without it", fix
        )
        for place in sync.planned.all()
        for name, fix in failing.items()
        if name and lookup(place.before, (name, "required")) is True and "required" in _written(place, name)
    ]


def _written(place: PlannedLocation, name: str) -> Table:
    desired = place.desired.entries.get(name)
    return desired.theirs.table if desired else {}
