"""`mcpctl import`."""

from typing import Annotated

import typer

from mcpctl.cli import options, output
from mcpctl.cli.inputs import read_argument
from mcpctl.cli.invocation import open_workspace
from mcpctl.cli.report import Reporter
from mcpctl.clients.importing import client_batches, file_batch, import_batches, revisit_secrets
from mcpctl.clients.registry import client_named
from mcpctl.config.paths import Scope, absolute
from mcpctl.edit.add import AddOptions
from mcpctl.edit.secret_moves import SecretMover
from mcpctl.errors import BadUsage
from mcpctl.formats.documents import JSON
from mcpctl.secrets.detect import literal_secrets
from mcpctl.secrets.store import Vault


def main(
    ctx: typer.Context,
    file: Annotated[str | None, typer.Argument(metavar="[FILE|-]")] = None,
    client: Annotated[
        str | None, typer.Option(metavar="ID", help="Read this client's files. With FILE: its format.")
    ] = None,
    scope: Annotated[
        Scope | None,
        typer.Option("--scope", "-s", help="Where FILE goes (else local), or which of a client's to read."),
    ] = None,
    store_secrets: Annotated[
        bool, typer.Option("--store-secrets", help="Move literal secrets into the secret store.")
    ] = False,
    dry_run: options.DryRun = False,
    owner: options.Owner = None,
    adopt: options.Adopt = False,
    force: options.Force = False,
    allow_inline_secrets: options.AllowInlineSecrets = False,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """Declare the servers of a client, a file or a snippet.

    The format of FILE is detected. With --client alone, each of that client's scopes goes into the matching
    one, and `mcpctl sync` manages those entries from then on.

    \b
    Examples:
      mcpctl import --client claude-code
      mcpctl import --client cursor --scope user --store-secrets
      pbpaste | mcpctl import - --scope project
    """
    workspace = open_workspace(ctx)
    workspace.require_readable()
    if file is not None:
        path = None if file == "-" else absolute(file, workspace.paths.start)
        format_of = client_named(client) if client else None
        text, label = read_argument(file, workspace, JSON)
        batches = [file_batch(workspace, text, label, path, format_of, scope or Scope.local, force=force)]
    elif client is not None:
        batches = client_batches(workspace, client_named(client), scope, force=force)
        for batch in batches if store_secrets else []:
            revisit_secrets(workspace, batch)
    else:
        raise BadUsage(
            "give a FILE, - for stdin, or --client", "For example: mcpctl import --client claude-code"
        )

    vault = Vault(workspace, output.note)
    mover = SecretMover(vault)
    holders = ", ".join(
        each.name for batch in batches for each in batch.new_entries if literal_secrets(each.config)
    )
    asks = holders and output.can_ask() and not (store_secrets or allow_inline_secrets or dry_run or as_json)
    if store_secrets or (asks and output.confirm(f"Move the secrets of {holders} into the secret store?")):
        for batch in batches:
            batch.new_entries = list(map(mover.moved, batch.new_entries))
    elif holders and not asks:
        output.warning(f"literal secrets in: {holders}. --store-secrets moves them into the secret store.")

    reporter = Reporter(as_json, dry_run, show_secrets)
    report = reporter.asking(
        lambda claim: import_batches(
            workspace, batches, AddOptions(claim, dry_run, allow_inline_secrets), mover.secrets, vault
        ),
        options.claim_of(owner, adopt, force),
    )
    if not report.changes:
        output.note("There are no servers to import.")
    reporter.finish(report)
