"""The work of `export`: one client's document, made of the servers in effect."""

from mcpctl.clients.adapter import Client
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Change, Report
from mcpctl.errors import Invalid
from mcpctl.formats.values import Table, nested
from mcpctl.state.state import State
from mcpctl.sync.entries import EntriesToSync
from mcpctl.sync.remarks import on_losses


def export(state: State, client: Client, scope: Scope | None, *, show_secrets: bool) -> tuple[Table, Report]:
    """A masked secret would make the document useless, so such an entry gets the launcher instead."""
    state.settings_up_to(scope or Scope.local)  # Raises for a file or a setting that is invalid.
    entries = EntriesToSync(state, [], check_trust=False)
    servers, report = {}, Report()
    for entry in state.entries(scope):
        if entry.is_idle_patch or not state.is_active(entry) or not (entry.enabled or client.can_disable):
            continue
        defects = entry.defects
        if error := Invalid(defects[0]) if defects else entries.trust.refusal(entry):
            report.errors.append(error.about(entry.name))
            continue
        is_shared = scope is Scope.project and entry.base.scope is Scope.project
        to_sync = entries.to_sync(
            entry, "shared" if is_shared else "user" if entry.scope is Scope.user else "personal"
        )
        if not to_sync.is_for(client):
            continue
        try:
            theirs = entries.desired(client, to_sync, copy_secrets=show_secrets).theirs
        except Inexpressible as reason:
            report.errors.append(Invalid(f"{entry.name}: {client.id} cannot take {reason}"))
            continue
        servers[entry.name] = theirs.table
        if theirs.launcher_reason:
            report.warnings.append(f"'{entry.name}' goes through mcpctl run, for {theirs.launcher_reason}")
        report.changes.append(
            Change(entry.name, entry.scope, entry.path, "added", client=client.id, lost=theirs.lost_hints)
        )
    report.warnings += on_losses(report.changes)
    return dict(nested(client.table, servers)), report
