from mcpctl.cli import options, output, prompts
from mcpctl.cli.first_sync import agreed_clients
from mcpctl.cli.invocation import REFUSED, Exit
from mcpctl.cli.options import switch
from mcpctl.cli.report import json_rows
from mcpctl.cli.views import change_text, config_rows
from mcpctl.cli.writing import Writer, writes
from mcpctl.clients.consent import consenting
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Edit, Report
from mcpctl.edit.checks import if_not_stored
from mcpctl.edit.trust import Grant, grant, revoke_trust
from mcpctl.errors import Refused
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import Table
from mcpctl.plan.merging import clashes
from mcpctl.policy.env_files import EnvFiles
from mcpctl.policy.restrictions import UntrustedRestrictions
from mcpctl.policy.review import Review, reviews_of
from mcpctl.problem import Problem
from mcpctl.secrets.mask import MASK, shown
from mcpctl.shell import mcpctl
from mcpctl.state.state import State
from mcpctl.state.trust import WHOLE_PROJECT


@writes("show_secrets", "no_sync")
def main(
    writer: Writer,
    servers: options.ServerNames = None,
    yes: bool = switch("--yes -y", "Trust without asking."),
    revoke: bool = switch("--revoke", "Take trust back."),
) -> None:
    """Review and trust what this project's files declare.

    Nothing in them is started, contacted or synced before that, and a new version needs trust again.
    Without names, --yes leaves out the entries that show a caution, such as an unknown command.

    Examples:
      mcpctl trust
      mcpctl trust --yes
      mcpctl trust build-tools --yes
      mcpctl trust --revoke
    """
    state, names = writer.open(servers), servers or []
    if revoke:
        _revoke(writer, names)
        return
    reviews, as_json = reviews_of(state, names), writer.as_json
    can_answer = not writer.dry_run and (yes or writer.may_ask)
    trusted: list[Review] = []
    effects: list[str] = []
    newly_synced: list[str] = []
    trusts_project = False

    def work(edit: Edit) -> Report:
        grants = _grants_of(trusted) + [(Scope.project, WHOLE_PROJECT, {})] * trusts_project
        grant(edit.transaction, edit.state.trust, grants)
        edit.transaction.preparations += [edit.state.paths.hide_local_file] * bool(grants)
        if newly_synced:
            edit.transaction.updates += consenting(edit.state, newly_synced)
        needed = [each.entry.inputs.secrets for each in trusted if edit.state.is_in_use(each.entry)]
        return Report(warnings=if_not_stored(edit.state, set().union(*needed)))

    def tell(report: Report) -> None:
        if as_json:
            output.as_json([_as_json(each, each in trusted, report, writer.show_secrets) for each in reviews])
        if trusts_project:
            output.note("Trusted this project.")
        if (can_answer or not (reviews or writer.dry_run)) and not as_json and (reviews or not effects):
            output.note(f"Trusted {len(trusted)} of {len(reviews)}." if reviews else "Nothing needs trust.")
            if trusted and report.needs_sync:
                output.mention_sync()

    try:
        for review in reviews:
            trusted += [review] * _agrees_to(
                writer, review, can_answer=can_answer, yes=yes, is_named=bool(names)
            )
        work(trial := writer.new_edit())
        effects = [] if names else _effects_of_project(trial.state_after)
        if effects and not as_json:
            output.facts(("project", effect) for effect in effects)
        trusts_project = (
            bool(effects) and not writer.dry_run and _agrees_to_project(can_answer=can_answer, yes=yes)
        )
        newly_synced = agreed_clients(writer) if trusted and not yes else []
    finally:  # A yes counts even if Ctrl-C ends the review.
        writer.write(work, named=list(state.names()) if newly_synced else (), tell=tell)
    if writer.dry_run:
        if not as_json:
            output.note(f"Dry run: {output.count(len(reviews), 'server')} to review, nothing trusted.")
        return
    if reviews and not can_answer:
        raise Refused(
            "nothing was trusted, since there is no terminal to ask on", "To trust them, add --yes."
        )
    if not yes and len(trusted) < len(reviews):
        raise Exit(REFUSED, Problem("untrusted", "not all servers were trusted"))


def _agrees_to(writer: Writer, review: Review, *, can_answer: bool, yes: bool, is_named: bool) -> bool:
    if not writer.as_json:
        _print(review, writer.show_secrets)
    if can_answer and yes and review.risks and not is_named:
        name, fix = review.entry.name, mcpctl("trust", review.entry.name, yes=True)
        output.warning(f"left out '{name}', as {review.risks[0]}. To trust it: {fix}")
        return False
    return can_answer and (yes or prompts.confirm("Trust it?"))


def _grants_of(reviews: list[Review]) -> list[Grant]:
    entries = [review.entry for review in reviews]
    return [(layer.scope, entry.name, layer.content) for entry in entries for layer in entry.layers]


def _effects_of_project(state: State) -> list[str]:
    """How a project with no trusted entry would still bear on the user's own servers."""
    if state.trust.covers_project:
        return []
    return [
        *UntrustedRestrictions(state).described(),
        *(
            f"{file} has a '{name}' too, so yours may get another name in that client"
            for name, file in clashes(Facts(state))
        ),
        *EnvFiles(state).described(),
    ]


def _agrees_to_project(*, can_answer: bool, yes: bool) -> bool:
    if not can_answer:
        output.warning("this project has no say over your own servers yet. To give it that, add --yes.")
    return can_answer and (yes or prompts.confirm("Let this project change your own servers in the clients?"))


def _as_json(review: Review, is_trusted: bool, report: Report, show_secrets: bool) -> Table:
    entry = review.entry
    return {
        "name": entry.name,
        "scope": entry.scope,
        "path": str(entry.path),
        "config": shown(entry.config, None, show_secrets=show_secrets),
        "variables": entry.inputs.variables,
        "secrets": entry.inputs.secrets,
        "risks": review.risks,
        "approved": is_trusted,
        "pin": entry.pin and entry.pin.as_table(),
        "changes": [change._asdict() for change in review.changes],
        "clients": json_rows([row for row in report.in_clients if row.name == entry.name]),
    }


def _print(review: Review, show_secrets: bool) -> None:
    entry = review.entry
    config = shown(entry.config, None, show_secrets=show_secrets)
    facts: list[tuple[str, output.Cell]] = [
        ("name", (entry.name, "bold")),
        ("from", ", ".join(output.short_path(layer.path) for layer in entry.layers)),
        *config_rows(config),
        ("pinned to", str(entry.pin or "")),
        *(("changed", (change_text(change), "cyan")) for change in review.changes),
        ("gets variables", ", ".join(entry.inputs.variables)),
        ("gets secrets", ", ".join(entry.inputs.secrets)),
        *(("caution", (risk, "yellow")) for risk in review.risks),
    ]
    if MASK in str(config):
        facts.append(("caution", ("parts are masked; --show-secrets shows them", "yellow")))
    output.facts(facts)
    if output.on_terminal():
        output.data("")


def _revoke(writer: Writer, names: list[str]) -> None:
    state, trusted = writer.state, writer.state.trust.trusted_names()
    for name in names:
        if name not in trusted and not state.scopes_with(name):
            raise state.no_such_server(name)
    chosen = trusted & set(names or trusted)

    def work(edit: Edit) -> Report:
        revoke_trust(edit.transaction, edit.state.trust, chosen)
        return Report()

    writer.write(work, tell=lambda _: None)
    revoked = sorted(chosen - {WHOLE_PROJECT})
    if writer.as_json:
        output.as_json([{"name": name, "approved": False} for name in revoked])
    else:
        servers = output.count(len(revoked), "server")
        verb = "Would revoke" if writer.dry_run else "Revoked"
        output.note(f"{verb} the trust in {servers}. What was synced stays in the clients.")
