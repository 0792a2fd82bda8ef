"""`mcpctl trust`."""

from typing import Annotated

import typer

from mcpctl import shell
from mcpctl.cli import options, output, prompts
from mcpctl.cli.invocation import REFUSED, open_state
from mcpctl.cli.views import config_rows, value_text
from mcpctl.formats.values import Table
from mcpctl.policy.env_files import EnvFiles
from mcpctl.policy.restrictions import UntrustedRestrictions
from mcpctl.policy.review import KeyChange, Review, review_pending, revoke_trust
from mcpctl.policy.trust import Trust
from mcpctl.secrets.mask import MASK, shown
from mcpctl.state.state import State
from mcpctl.sync.clashes import described_clashes


def main(
    ctx: typer.Context,
    servers: options.ServerNames = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Trust without asking.")] = False,
    revoke: Annotated[bool, typer.Option("--revoke", help="Take trust back.")] = False,
    dry_run: options.DryRun = False,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """Review and trust what this project's files declare.

    Nothing in them is started, contacted or synced before that, and a new version needs trust again.
    Without names, --yes leaves out the entries that show a caution, such as an unknown command.

    \b
    Examples:
      mcpctl trust
      mcpctl trust --yes
      mcpctl trust build-tools --yes
      mcpctl trust --revoke
    """
    state = open_state(ctx, servers)
    if revoke:
        _revoke(state, servers or [], dry_run, as_json)
        return
    if dry_run:
        _show_pending(state, servers or [], show_secrets, as_json)
        return
    can_answer = yes or (prompts.can_ask() and not as_json)

    def decide(review: Review) -> bool:
        if not as_json:
            _print(review, show_secrets)
        if yes and review.risks and not servers:
            _warn_left_out(review)
            return False
        return yes or (can_answer and prompts.confirm("Trust it?"))

    decisions = review_pending(state, servers or [], decide)
    trusted = sum(is_trusted for _, is_trusted in decisions)
    has_effects = not servers and _review_project(state, yes, can_answer, as_json)
    if as_json:
        output.as_json([_as_json(*decision, show_secrets) for decision in decisions])
    if decisions and not can_answer:
        output.error("nothing was trusted, since there is no terminal to ask on", "To trust them, add --yes.")
    elif not as_json and (decisions or not has_effects):
        output.note(f"Trusted {trusted} of {len(decisions)}." if decisions else "Nothing needs trust.")
    if not yes and trusted < len(decisions):
        raise typer.Exit(REFUSED)


def _show_pending(state: State, names: list[str], show_secrets: bool, as_json: bool) -> None:
    reviews = [review for review, _ in review_pending(state, names, lambda _: False)]
    if as_json:
        output.as_json([_as_json(review, False, show_secrets) for review in reviews])
        return
    for review in reviews:
        _print(review, show_secrets)
    if effects := [] if names else _effects_of_project(state, Trust(state.paths)):
        output.facts(("project", effect) for effect in effects)
    output.note(f"Dry run: {output.count(len(reviews), 'server')} to review, nothing trusted.")


def _effects_of_project(state: State, trust: Trust) -> list[str]:
    """How a project with no trusted entry would still bear on the user's own servers."""
    if trust.covers_project:
        return []
    restrictions, env_files = UntrustedRestrictions(state, trust), EnvFiles(state, trust)
    return [*restrictions.described(), *described_clashes(state), *env_files.described()]


def _review_project(state: State, yes: bool, can_answer: bool, as_json: bool) -> bool:
    """Returns whether there was anything to review."""
    trust = Trust(state.paths)
    effects = _effects_of_project(state, trust)
    if effects and not as_json:
        output.facts(("project", effect) for effect in effects)
    if effects and not can_answer:
        output.warning("this project has no say over your own servers yet. To give it that, add --yes.")
    elif effects and (yes or prompts.confirm("Let this project change your own servers in the clients?")):
        trust.grant_project()
        output.note("Trusted this project.")
    return bool(effects)


def _warn_left_out(review: Review) -> None:
    name = review.entry.name
    command = f"mcpctl trust {shell.quote(name)} --yes"
    output.warning(f"left out '{name}', as {review.risks[0]}. To trust it: {command}")


def _as_json(review: Review, is_trusted: bool, show_secrets: bool) -> Table:
    entry = review.entry
    return {
        "name": entry.name,
        "scope": entry.scope,
        "path": str(entry.path),
        "config": shown(entry.config, None, show_secrets=show_secrets),
        "variables": review.inputs.variables,
        "secrets": review.inputs.secrets,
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
        *(("changed", (_change_text(change), "cyan")) for change in review.changes),
        ("gets variables", ", ".join(review.inputs.variables)),
        ("gets secrets", ", ".join(review.inputs.secrets)),
        *(("caution", (risk, "yellow")) for risk in review.risks),
    ]
    if MASK in str(config):
        facts.append(("caution", ("parts are masked; --show-secrets shows them", "yellow")))
    output.facts(facts)
    if output.on_terminal():
        output.data("")


def _change_text(change: KeyChange) -> str:
    before, after = (
        "(none)" if value is None else value_text(value) for value in (change.before, change.after)
    )
    return f"{change.key}: {before} -> {after}"


def _revoke(state: State, names: list[str], dry_run: bool, as_json: bool) -> None:
    revoked = revoke_trust(state, names, dry_run=dry_run)
    if as_json:
        output.as_json([{"name": name, "approved": False} for name in revoked])
    else:
        servers = output.count(len(revoked), "server")
        verb = "Would revoke" if dry_run else "Revoked"
        output.note(f"{verb} the trust in {servers}. What was synced stays in the clients.")
