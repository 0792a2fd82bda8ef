"""The work of `export`: one client's document, made of the servers in effect."""

from mcpctl.clients.adapter import Client
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Report
from mcpctl.errors import Invalid, Refused
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import Table, nested
from mcpctl.plan.candidates import Audience, candidate_of
from mcpctl.plan.client_policy import evaded
from mcpctl.plan.forms import Form, written_form
from mcpctl.state.state import State
from mcpctl.sync.sync import on_losses


def export(state: State, client: Client, scope: Scope | None, *, show_secrets: bool) -> tuple[Table, Report]:
    """A masked secret would make the document useless, so such an entry gets the launcher instead."""
    state.settings_up_to(scope or Scope.local)  # Raises for a file or a setting that is invalid.
    facts, written, report = Facts(state), [], Report()
    for entry in state.entries(scope):
        if entry.is_idle_patch or not state.is_active(entry) or not (entry.enabled or client.can_disable):
            continue
        defects = entry.defects
        error = Invalid(defects[0]) if defects else state.forbidding(entry.config, scope or Scope.local)
        if error := error or state.trust.refusal(entry):
            report.errors.append(error.about(entry.name))
            continue
        audience: Audience = "personal" if entry.scope.in_project else "user"
        is_shared = scope and scope.is_shared and entry.base.scope is scope
        ours = candidate_of(state, entry, "shared" if is_shared else audience)
        try:
            if ours.is_for(client):
                written.append(written_form(facts, client, ours, copy_secrets=show_secrets))
        except Inexpressible as reason:
            report.errors.append(Invalid(f"{client.id} cannot take {reason}").about(entry.name))
    rules = facts.policy_of(client, in_project=True)
    for each, ban in [(each, ban) for each in written if (ban := evaded(rules, each))]:
        written.remove(each)
        message = f"{ban.reason}, and mcpctl's form of it would get around that"
        report.errors.append(Refused(message, code="blocked", file=ban.file).about(each.key))
    for each in [each for each in written if each.form is Form.LAUNCHER]:
        report.warnings.append(f"'{each.key}' goes through mcpctl run, for {each.theirs.launcher_reason}")
    report.warnings += on_losses(written)
    return dict(nested(client.table, {each.key: each.theirs.table for each in written})), report
