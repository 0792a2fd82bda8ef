"""A sync of some clients in a project, as a part of a command that was typed in another."""

from pathlib import Path

from mcpctl.clients.consent import served_projects
from mcpctl.clients.locations import GATEWAY_ENTRY
from mcpctl.config.client_ids import CLIENT_IDS
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Edit, Report
from mcpctl.facts.facts import Facts
from mcpctl.plan.ejection import Ejection
from mcpctl.plan.planned import SyncPlan
from mcpctl.plan.planner import Planner, SyncOptions
from mcpctl.plan.targets import Following


def sync_in(edit: Edit, root: Path, clients: list[str], ejection: Ejection | None = None) -> SyncPlan:
    """Adds to the edit's transaction."""
    state = edit.state_after.at(root)
    following = Following(
        frozenset(state.names()),
        {client: [Scope.user] for client in clients},
        is_elsewhere=root != edit.state.paths.root,
        left_alone=set(CLIENT_IDS) - set(clients),
    )
    options = SyncOptions(edit.claim, only_looking=False, following=following, ejection=ejection)
    plan = Planner(Facts(state), options).plan
    for step in [each for each in plan.steps if each.plan.changes_anything]:
        edit.transaction.include(step)
    return plan


def after_the_gateway(edit: Edit, plan: SyncPlan) -> Report:
    """Once a client's gateway goes, each project that relied on it needs its entries and patches."""
    report = Report()
    clients = [
        str(each.client) for each in plan.operations if (each.name, each.action) == (GATEWAY_ENTRY, "removed")
    ]
    for root in filter(Facts(edit.state).is_folder, served_projects(edit.state) if clients else ()):
        there = sync_in(edit, root, clients)
        is_here = root == edit.state.paths.root
        report.changes += [
            each for each in there.operations if each.is_write or (each.problem and not is_here)
        ]
        report.errors += there.errors
    return report
