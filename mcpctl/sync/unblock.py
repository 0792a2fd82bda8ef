"""The work of `enable --client`: switches a server on where a client's own settings keep it off."""

from dataclasses import replace
from functools import partial

from mcpctl.clients.registry import client_named
from mcpctl.clients.settings import Switch
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Change, Edit, Report
from mcpctl.errors import Failed
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import MISSING, lookup
from mcpctl.plan.planned import Operation, SyncPlan
from mcpctl.plan.planner import SyncOptions
from mcpctl.problems.diagnosis import Diagnosis
from mcpctl.shell import mcpctl
from mcpctl.state.state import State
from mcpctl.store.draft import Draft, Holder
from mcpctl.store.ownership import Claim
from mcpctl.store.target import Target


def unblock(edit: Edit, names: list[str], ids: list[str]) -> Report:
    state, transaction = edit.state, edit.transaction
    for entry in map(state.entry, names):
        if refusal := state.trust.refusal(entry):
            raise refusal.about(entry.name)
        if not entry.enabled:
            raise Failed(f"'{entry.name}' is disabled in mcpctl", "Enable it without --client first.")
    diagnosis = Diagnosis(Facts(state), SyncOptions(Claim(), ids))
    report = Report(errors=list(diagnosis.errors))
    for client in map(client_named, dict.fromkeys(ids)):
        for operation in _rows_of(names, client.id, diagnosis.operations):
            place, placement, switches = diagnosis.plan.place_of(operation), operation.placement, []
            if place and placement and operation.block:
                found = diagnosis.obstacles[client.id].switches(place, placement, operation.key)
                switches = [each for each in found if not each.needs_a_person]
            if (block := operation.block) and not switches:
                message = f"'{operation.name}' is blocked in {client.id}, since {block.detail}"
                raise Failed(message, block.full_hint, code="blocked")
            row = Change(operation.name, operation.scope, operation.path, "unchanged", client=client.id)
            for switch in switches:
                target = _target_of(state, diagnosis.plan, switch)
                holder = Holder(Scope.project if target.root else Scope.user, client.id)
                transaction.change(target, partial(_set, switch, holder))
                report.changes.append(replace(row, path=target.path, action="updated"))
            report.changes += [row] * (not switches)
    return report


def _rows_of(names: list[str], client: str, operations: list[Operation]) -> list[Operation]:
    rows = [each for each in operations if each.client == client and each.name in names]
    for name in names:
        if all(row.name != name or (row.action in ("added", "skipped") and not row.block) for row in rows):
            raise Failed(f"'{name}' is not in {client}", "See:", fix=mcpctl("status", client=client))
    return rows


def _target_of(state: State, plan: SyncPlan, switch: Switch) -> Target:
    paths, file = state.paths, switch.file
    root = paths.root if file.path.is_relative_to(paths.root) and not paths.root_is_home else None
    known = {location.target.path: location.target for location in plan.locations}
    return known.get(file.path) or Target(file.path, file.syntax, paths.state_folder, root, personal=not root)


def _set(switch: Switch, holder: Holder, draft: Draft) -> None:
    if isinstance(switch.value, list):  # Another server's switch may have changed the list already.
        draft.holders[switch.key] = holder._replace(is_list=True)
        before, now = lookup(switch.file.data, switch.key), draft.get(switch.key)
        kept = [name for name in now if name in switch.value or name not in before]
        draft.set(
            switch.key, kept + [name for name in switch.value if name not in before and name not in now]
        )
        return
    draft.holders[switch.key[:-2]] = holder
    if switch.value is MISSING:
        draft.delete(switch.key)
    else:
        draft.set(switch.key, switch.value)
