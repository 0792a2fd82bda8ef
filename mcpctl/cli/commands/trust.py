from mcpctl.cli import options, output, prompts
from mcpctl.cli.invocation import REFUSED, Exit
from mcpctl.cli.options import switch
from mcpctl.cli.views import change_text, config_rows
from mcpctl.cli.writing import Writer, writes
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Edit, Report
from mcpctl.edit.trust import Grant, grant, revoking
from mcpctl.errors import Refused
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import Table
from mcpctl.plan.merging import described_clashes
from mcpctl.policy.env_files import EnvFiles
from mcpctl.policy.restrictions import UntrustedRestrictions
from mcpctl.policy.review import Review, reviews_of
from mcpctl.problem import Problem
from mcpctl.secrets.mask import MASK, shown
from mcpctl.shell import mcpctl
from mcpctl.state.state import State
from mcpctl.state.trust import WHOLE_PROJECT


@writes("show_secrets")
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
    trusted = _review_servers(writer, reviews, can_answer=can_answer, yes=yes, are_named=bool(names))
    effects = [] if names else _effects_of_project(writer.state)
    if effects and not as_json:
        output.facts(("project", effect) for effect in effects)
    if effects and not writer.dry_run:
        _ask_about_project(writer, can_answer=can_answer, yes=yes)
    if as_json:
        output.as_json([_as_json(each, each in trusted, writer.show_secrets) for each in reviews])
    if writer.dry_run:
        if not as_json:
            output.note(f"Dry run: {output.count(len(reviews), 'server')} to review, nothing trusted.")
        return
    if reviews and not can_answer:
        raise Refused(
            "nothing was trusted, since there is no terminal to ask on", "To trust them, add --yes."
        )
    if not as_json and (reviews or not effects):
        output.note(f"Trusted {len(trusted)} of {len(reviews)}." if reviews else "Nothing needs trust.")
    if not yes and len(trusted) < len(reviews):
        raise Exit(REFUSED, Problem("untrusted", "not all servers were trusted"))


def _review_servers(
    writer: Writer, reviews: list[Review], *, can_answer: bool, yes: bool, are_named: bool
) -> list[Review]:
    """Returns those that got a yes, which counts even if Ctrl-C ends the review."""
    trusted = []
    try:
        for review in reviews:
            if not writer.as_json:
                _print(review, writer.show_secrets)
            if can_answer and yes and review.risks and not are_named:
                name, fix = review.entry.name, mcpctl("trust", review.entry.name, yes=True)
                output.warning(f"left out '{name}', as {review.risks[0]}. To trust it: {fix}")
            elif can_answer and (yes or prompts.confirm("Trust it?")):
                trusted.append(review)
    finally:
        entries = [review.entry for review in trusted]
        _grant(writer, [(layer.scope, each.name, layer.content) for each in entries for layer in each.layers])
    return trusted


def _grant(writer: Writer, grants: list[Grant]) -> None:
    def work(edit: Edit) -> Report:
        grant(edit.transaction, edit.state.trust, grants)
        edit.transaction.preparations.append(edit.state.paths.hide_local_file)
        return Report()

    if grants:
        writer.write(work, lists_changes=False)


def _effects_of_project(state: State) -> list[str]:
    """How a project with no trusted entry would still bear on the user's own servers."""
    if state.trust.covers_project:
        return []
    return [
        *UntrustedRestrictions(state).described(),
        *described_clashes(Facts(state)),
        *EnvFiles(state).described(),
    ]


def _ask_about_project(writer: Writer, *, can_answer: bool, yes: bool) -> None:
    if not can_answer:
        output.warning("this project has no say over your own servers yet. To give it that, add --yes.")
    elif yes or prompts.confirm("Let this project change your own servers in the clients?"):
        _grant(writer, [(Scope.project, WHOLE_PROJECT, {})])
        output.note("Trusted this project.")


def _as_json(review: Review, is_trusted: bool, show_secrets: bool) -> Table:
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
        "pin": entry.pin and entry.pin._asdict(),
        "changes": [change._asdict() for change in review.changes],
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
    writer.update(*[revoking(state.trust, chosen)] * bool(chosen))
    revoked = sorted(chosen - {WHOLE_PROJECT})
    if writer.as_json:
        output.as_json([{"name": name, "approved": False} for name in revoked])
    else:
        servers = output.count(len(revoked), "server")
        verb = "Would revoke" if writer.dry_run else "Revoked"
        output.note(f"{verb} the trust in {servers}. What was synced stays in the clients.")
