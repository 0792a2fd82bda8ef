"""The work of `enable` and `disable`."""

import shlex

from mcpctl.config.entries import is_patch
from mcpctl.config.model import SERVERS
from mcpctl.config.paths import Scope
from mcpctl.config.workspace import Workspace
from mcpctl.edit.changes import Change, Report
from mcpctl.errors import Invalid
from mcpctl.formats.values import MISSING
from mcpctl.policy.trust import Trust
from mcpctl.store.draft import Draft
from mcpctl.store.ledger import Record
from mcpctl.store.ownership import DEFAULT_OWNER, Action
from mcpctl.store.transaction import change_file


def set_enabled(workspace: Workspace, name: str, scope: Scope, enabled: bool, *, dry_run: bool) -> Report:
    workspace.require_readable(scope)
    if workspace.find(name, scope) is None:
        raise workspace.no_such_server(name, scope)
    below = workspace.find(name, list(Scope)[scope.rank - 1]) if scope.rank else None
    target, trust = workspace.paths.target(scope), Trust(workspace.paths)

    def change(draft: Draft) -> tuple[Action, bool]:
        current = draft.table((SERVERS,)).get(name, MISSING)
        if current is not MISSING and not isinstance(current, dict):
            raise Invalid(f"{target.path}: '{name}' must be a table")
        inherits = current is MISSING or is_patch(current)
        action = _switch(draft, name, enabled, by_default=below.enabled if below and inherits else True)
        return action, current is MISSING or trust.covers(scope, name, current)

    plan = change_file(target, change, dry_run=dry_run)
    action, was_trusted = plan.result
    after = plan.draft.get((SERVERS, name))
    if was_trusted and after is not MISSING and not dry_run:
        trust.grant([(scope, name, after)])
    report = Report([Change(name, scope, target.path, action)], [plan])
    for higher in list(Scope)[scope.rank + 1 :]:
        raw = workspace.source(higher).servers.get(name)
        if isinstance(raw, dict) and raw.get("enabled", enabled if is_patch(raw) else True) != enabled:
            command = f"mcpctl {'enable' if enabled else 'disable'} {shlex.quote(name)} --scope {higher}"
            report.warnings.append(f"the {higher} scope overrides this here. To change that: {command}")
    return report


def _switch(draft: Draft, name: str, enabled: bool, *, by_default: bool) -> Action:
    path, key = (SERVERS, name), (SERVERS, name, "enabled")
    current, was = draft.get(path), draft.get(key)
    if (by_default if was is MISSING else was) is enabled:
        return "unchanged"
    if enabled == by_default and current.keys() == {"enabled"}:
        draft.ledger.records.pop(path, None)
        draft.ledger.made.discard(key)
        draft.delete(path)
        return "removed"
    if enabled == by_default and key in draft.ledger.made:
        draft.delete(key)
        return "updated"
    if was is MISSING:
        draft.ledger.made.add(key)
    if current is MISSING:
        draft.ledger.records[path] = Record(DEFAULT_OWNER, None, {})
        draft.set(path, {"enabled": enabled})
        return "added"
    draft.set(key, enabled)
    return "updated"
