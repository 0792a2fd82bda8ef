"""The work of `status`: a plan that is not applied, told as states."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mcpctl.clients.convert import is_launcher
from mcpctl.config.scopes import Scope
from mcpctl.formats.values import Table, flattened, same
from mcpctl.plan.planned import Operation
from mcpctl.policy.review import KeyChange
from mcpctl.problem import Problem
from mcpctl.problems.clients import mending
from mcpctl.problems.diagnosis import Diagnosis
from mcpctl.secrets.mask import shown
from mcpctl.shell import Fix, mcpctl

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

    @property
    def word(self) -> str:
        """The state, or what says more."""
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
    presences = [presence_of(diagnosis, each) for each in diagnosis.operations]
    for place in plan.planned:
        client, scope, target = place.location.client, place.location.scope, place.location.target
        for name in place.undeclared:
            is_ours = name in invalid and place.record_before(name)
            state, detail = ("skipped", invalid[name]) if is_ours else ("not-ours", None)
            presences.append(Presence(name, scope, client.id, target.path, state, detail=detail))
    presences += _left_out(diagnosis, presences)
    exists = diagnosis.facts.exists
    files = [
        FileFound(at.client.id, at.scope, at.target.path, exists(at.target.path)) for at in plan.locations
    ]
    return sorted(presences, key=lambda presence: presence.name), files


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
                found.append(Presence(name, ours.entry.scope, client.id, file, "in-sync", off=True))
    return found
