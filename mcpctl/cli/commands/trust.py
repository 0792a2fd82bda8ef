"""`mcpctl trust`."""

import shlex
from typing import Annotated

import typer

from mcpctl.cli import options, output
from mcpctl.cli.invocation import REFUSED, open_workspace
from mcpctl.cli.views import config_rows
from mcpctl.config.entries import Entry
from mcpctl.config.workspace import Workspace
from mcpctl.formats.values import Table
from mcpctl.policy.trust import Trust, inputs, risks
from mcpctl.secrets.mask import shown


def main(
    ctx: typer.Context,
    servers: options.ServerNames = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Approve without asking.")] = False,
    revoke: Annotated[bool, typer.Option("--revoke", help="Take approvals back.")] = False,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """Review and approve what this project's files declare.

    Nothing in them is started, contacted or synced before that, and a changed entry needs a new approval.
    Without names, --yes leaves out unknown commands and variables that inject code.

    \b
    Examples:
      mcpctl trust
      mcpctl trust --yes
      mcpctl trust build-tools --yes
      mcpctl trust --revoke
    """
    workspace = open_workspace(ctx)
    grants = Trust(workspace.paths)
    if revoke:
        _revoke(workspace, grants, servers or [], as_json)
        return
    workspace.require_readable()
    named = {workspace.entry(name).name for name in servers or []}
    entries = [entry for entry in workspace.entries_in_use() if not named or entry.name in named]
    pending = [entry for entry in entries if grants.pending(entry)]
    asks = not yes and not as_json and output.can_ask()
    reviews = []
    for entry in pending:
        review = _review(entry, show_secrets)
        if not as_json:
            _print(entry, review)
        review["approved"] = (
            output.confirm("Approve it?") if asks else yes and bool(servers or not review["risks"])
        )
        if review["approved"]:
            grants.grant((layer.scope, entry.name, layer.raw) for layer in entry.layers)
            workspace.paths.hide_local_file()
        elif yes:
            command = f"mcpctl trust {shlex.quote(entry.name)} --yes"
            output.warning(f"left out '{entry.name}', as {review['risks'][0]}. To approve it: {command}")
        reviews.append(review)

    if as_json:
        output.as_json(reviews)
    approved = sum(review["approved"] for review in reviews)
    if not (yes or asks) and pending:
        output.error("nothing was approved, since there is no terminal to ask on", "To approve, add --yes.")
    elif not as_json:
        output.note(f"Approved {approved} of {len(pending)}." if pending else "Nothing needs approval.")
    if not yes and approved < len(pending):
        raise typer.Exit(REFUSED)


def _review(entry: Entry, show_secrets: bool) -> Table:
    variables, secrets = inputs(entry)
    return {
        "name": entry.name,
        "scope": entry.scope,
        "path": str(entry.path),
        "config": shown(entry.config, None, show_secrets=show_secrets),
        "variables": variables,
        "secrets": secrets,
        "risks": list(risks(entry)),
    }


def _print(entry: Entry, review: Table) -> None:
    facts: list[tuple[str, output.Cell]] = [
        ("name", (review["name"], "bold")),
        ("from", ", ".join(output.short_path(layer.path) for layer in entry.layers)),
        *config_rows(review["config"]),
        ("gets variables", ", ".join(review["variables"])),
        ("gets secrets", ", ".join(review["secrets"])),
        *(("caution", (risk, "yellow")) for risk in review["risks"]),
    ]
    if "***" in str(review["config"]):
        facts.append(("caution", ("parts are masked; --show-secrets shows them", "yellow")))
    output.facts(facts)
    if output.on_terminal():
        output.data("")


def _revoke(workspace: Workspace, grants: Trust, names: list[str], as_json: bool) -> None:
    known = grants.trusted_names()
    for name in names:
        if name not in known and not workspace.scopes_with(name):
            raise workspace.no_such_server(name)
    revoked = known & set(names or known)
    grants.revoke(revoked)
    if as_json:
        output.as_json([{"name": name, "approved": False} for name in sorted(revoked)])
    else:
        output.note(f"Revoked {output.count(len(revoked), 'grant')}. What was synced stays in the clients.")
