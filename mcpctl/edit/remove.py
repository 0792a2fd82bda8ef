"""The work of `remove`."""

import shlex
from dataclasses import replace

from mcpctl.config.model import SERVERS
from mcpctl.config.paths import Scope
from mcpctl.config.workspace import Workspace
from mcpctl.edit.changes import Change, Report, explain_ownership, held_back
from mcpctl.errors import NotFound, did_you_mean
from mcpctl.policy.trust import Trust
from mcpctl.store import ownership
from mcpctl.store.draft import Draft
from mcpctl.store.ownership import Claim
from mcpctl.store.transaction import change_file


def remove_server(
    workspace: Workspace, name: str, scope: Scope | None, claim: Claim, *, dry_run: bool
) -> Report:
    report = _remove(workspace, name, scope or Scope.local, claim, dry_run)
    remaining = [other for other in workspace.scopes_with(name) if other is not (scope or Scope.local)]
    if report.changes[0].action == "removed" and remaining:
        report.warnings.append(
            f"'{name}' is still in the {remaining[-1]} scope. --all removes it everywhere."
        )
    if report.changes[0].action == "unchanged":
        if scope is None:
            workspace.require_readable()
        if scope is None and remaining:
            raise NotFound(
                f"'{name}' is in the {remaining[-1]} scope, not the local one",
                f"To remove it: mcpctl remove {shlex.quote(name)} --scope {remaining[-1]}",
            )
        if name not in workspace.names() and (suggestion := did_you_mean(name, workspace.names())):
            report.warnings.append(f"no server named '{name}'. {suggestion}")
    return report


def remove_everywhere(workspace: Workspace, name: str, claim: Claim, *, dry_run: bool) -> Report:
    """A refusal in one scope leaves the others as they are too."""
    workspace.require_readable()

    def in_each_scope(dry_run: bool) -> Report:
        report = Report()
        for scope in reversed(workspace.scopes_with(name) or [Scope.local]):
            report.extend(_remove(workspace, name, scope, claim, dry_run))
        return report

    planned = in_each_scope(dry_run=True)
    if planned.refusals:
        return Report([held_back(change) for change in planned.changes])
    return planned if dry_run else in_each_scope(dry_run=False)


def _remove(workspace: Workspace, name: str, scope: Scope, claim: Claim, dry_run: bool) -> Report:
    target, path = workspace.paths.target(scope), (SERVERS, name)

    def change(draft: Draft) -> Change:
        record = draft.ledger.records.get(path)
        action, reason = ownership.remove(draft, path, claim)
        detail, hint = explain_ownership(reason, record.owner if record else None)
        outcome = Change(name, scope, target.path, action, reason, detail, hint)
        if action == "removed":
            draft.ledger.made.discard((*path, "enabled"))
        elif action == "unchanged":
            outcome = replace(outcome, detail="not there")
        return (
            replace(outcome, hint="To remove it anyway, add --force.") if reason == "not-owned" else outcome
        )

    plan = change_file(target, change, dry_run=dry_run)
    if plan.result.action == "removed" and scope is not Scope.user and not dry_run:
        Trust(workspace.paths).revoke({name}, [scope])
    return Report([plan.result], [plan])
