"""The work of `status`: a plan that is not applied, told as states."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mcpctl.clients.convert import config_or_nothing, is_launcher
from mcpctl.clients.locations import SERVING_ENTRIES, Location
from mcpctl.clients.policies import ban_by
from mcpctl.clients.registry import has_address
from mcpctl.config.scopes import Scope
from mcpctl.errors import McpctlError
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import Table, flattened, same, table_at
from mcpctl.plan.planned import Operation
from mcpctl.policy.review import KeyChange
from mcpctl.problem import Problem
from mcpctl.problems.clients import mending
from mcpctl.problems.diagnosis import Diagnosis
from mcpctl.secrets.mask import shown
from mcpctl.shell import Fix, mcpctl
from mcpctl.store.ledger import Record
from mcpctl.store.ownership import record_of
from mcpctl.sync.inventory import Server, as_declared, as_found, every_location

_BY_ACTION = {"added": "missing", "updated": "stale", "removed": "stale", "unchanged": "in-sync"}
_BY_REASON = {"modified": "edited", "not-owned": "not-ours", "clash": "clash"}


class Presence(NamedTuple):
    name: str
    scope: Scope
    client: str
    path: Path
    state: str  # Of the client's file alone.
    launcher: bool = False
    detail: str | None = None
    off: bool = False
    blocked: str | None = None
    differences: Sequence[KeyChange] = ()  # From what is declared, in the client's words.
    fix: Fix | None = None  # It makes the client get what is declared.
    keep: Fix | None = None  # It declares the client's version instead.
    problems: Sequence[Problem] = ()  # What keeps the server from working, however right that file is.
    server: Server = Server(managed=True)
    project: Path | None = None  # If it is another one than this.

    @property
    def word(self) -> str:
        """The state, or what says more."""
        if self.server.forbidden:
            return "forbidden"
        if self.blocked and self.state in ("in-sync", "skipped", "edited"):
            return "blocked"
        if self.state != "in-sync":
            return self.state
        if codes := {each.code for each in self.problems}:
            return "untrusted" if "untrusted" in codes else "waiting" if codes == {"waiting"} else "broken"
        return "off" if self.off else "launcher" if self.launcher else self.state


class FileFound(NamedTuple):
    client: str
    scope: Scope
    path: Path
    exists: bool


def status_of(diagnosis: Diagnosis) -> tuple[list[Presence], list[FileFound]]:
    plan, invalid = diagnosis.plan, {each.name: each.defects[0] for each in diagnosis.candidates.invalid}
    presences = [
        presence_of(diagnosis, each)._replace(server=_server_of(diagnosis, each))
        for each in diagnosis.operations
    ]
    for place in plan.planned:
        for name in place.undeclared:
            is_ours = name in invalid and place.record_before(name)
            state, detail = ("skipped", invalid[name]) if is_ours else ("not-ours", None)
            found = _found(
                diagnosis.facts, place.location, name, place.before[name], place.record_before(name)
            )
            presences.append(found._replace(state=state, detail=detail))
    presences += _left_out(diagnosis, presences)
    exists = diagnosis.facts.exists
    files = [
        FileFound(at.client.id, at.scope, at.target.path, exists(at.target.path)) for at in plan.locations
    ]
    return sorted(presences, key=lambda presence: presence.name), files


def _found(facts: Facts, location: Location, key: str, entry: object, record: Record | None) -> Presence:
    client = location.client
    server = as_found(facts.state, location, key, table_at(entry, ()), record)
    ban = ban_by(facts.policy_of(client, in_project=True), key, config_or_nothing(client, entry))
    state, launches = "unchecked" if record else "not-ours", is_launcher(client, entry)
    presence = Presence(key, location.scope, client.id, location.target.path, state, launches, server=server)
    return presence._replace(blocked=ban.reason if ban else None)


def _server_of(diagnosis: Diagnosis, operation: Operation) -> Server:
    """What the client has now, or else what it would get."""
    state, place = diagnosis.facts.state, diagnosis.plan.place_of(operation)
    found = place.before.get(operation.key) if place else None
    if place and isinstance(found, dict) and operation.key not in SERVING_ENTRIES:
        server = as_found(state, place.location, operation.key, found, place.record_before(operation.key))
        return server._replace(managed=operation.reason != "not-owned")
    return as_declared(state, state.find(operation.name, operation.scope), operation.scope)._replace(
        forbidden=None
    )


def beyond_the_plan(diagnosis: Diagnosis) -> tuple[list[Presence], list[FileFound], list[McpctlError]]:
    """For --all: the servers in each place that a sync would not look at."""
    seen = {(each.target.real_path, each.table) for each in diagnosis.plan.locations}
    presences, files, errors = [], [], {}
    for there, location in every_location(diagnosis.facts, diagnosis.options):
        if (place := (location.target.real_path, location.table)) in seen:
            continue
        seen.add(place)
        try:
            snapshot = there.snapshot(location.target)
        except McpctlError as error:
            errors[location.target.path] = error
            continue
        table, root = location.table_in(snapshot.document.data), there.state.paths.root
        project = None if there is diagnosis.facts else root
        for key, entry in location.servers_among(table_at(snapshot.document.data, table)).items():
            if has_address(entry):
                record = record_of(snapshot.ledger, (*table, key), entry)
                presences.append(_found(there, location, key, entry, record)._replace(project=project))
        files += (
            [] if project else [FileFound(location.client.id, location.scope, location.target.path, True)]
        )
    return presences, files, list(errors.values())


def presence_of(diagnosis: Diagnosis, operation: Operation) -> Presence:
    name, client, place = operation.name, str(operation.client), diagnosis.plan.place_of(operation)
    presence = Presence(
        name,
        operation.scope,
        client,
        operation.path,
        _BY_ACTION.get(operation.action) or _BY_REASON.get(operation.reason or "", "skipped"),
        bool(operation.launcher),
        f"through the launcher, for {operation.launcher}" if operation.launcher else operation.detail,
        operation.is_off,
        operation.block.detail if operation.block else None,
        fix=mending(operation, diagnosis.options),
        problems=[each for each in operation.hindrances if each.is_error],
    )
    if not (place and operation.subject):
        return presence
    found = place.before.get(operation.key)
    is_takeable = not is_launcher(place.location.client, found)
    keep = mcpctl("import", client=client, only=name, on_conflict="take") if is_takeable else None
    differences = _differences(operation.placement.theirs.table, found) if operation.placement else ()
    return presence._replace(differences=list(differences), keep=keep)


def _differences(declared: Table, found: object) -> Iterator[KeyChange]:
    sides = declared, found if isinstance(found, dict) else {}
    ours, theirs = map(flattened, sides)
    shown_ours, shown_theirs = (flattened(shown(side, None)) for side in sides)
    for path in ours | theirs:
        if not same(ours.get(path), theirs.get(path)):
            yield KeyChange(".".join(path), shown_ours.get(path), shown_theirs.get(path))


def _left_out(diagnosis: Diagnosis, presences: list[Presence]) -> list[Presence]:
    """A disabled server is absent from a client that has no switch, which is just as it should be."""
    listed = {(each.name, each.client, each.scope.in_project) for each in presences}
    (user, shared, personal, *_), found = diagnosis.candidates, []
    for location in filter(diagnosis.plan.at, diagnosis.plan.locations):
        client, in_project, file = location.client, location.scope.in_project, location.target.path
        for name, ours in (shared | personal if in_project else user).items():
            if not ours.entry.enabled and ours.is_for(client) and (name, client.id, in_project) not in listed:
                listed.add((name, client.id, in_project))
                server = as_declared(diagnosis.facts.state, ours.entry, location.scope)
                found.append(
                    Presence(name, ours.entry.scope, client.id, file, "in-sync", off=True, server=server)
                )
    return found
