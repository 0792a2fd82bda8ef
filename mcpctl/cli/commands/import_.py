"""`mcpctl import`."""

from typing import Annotated

import typer

from mcpctl.cli import options, output
from mcpctl.cli.inputs import read_argument
from mcpctl.cli.report import Reporter
from mcpctl.cli.writing import Writer
from mcpctl.clients.batches import Batch, client_batches, file_batch
from mcpctl.clients.importing import Import
from mcpctl.clients.registry import client_named
from mcpctl.config.paths import Scope, absolute
from mcpctl.config.workspace import Workspace
from mcpctl.edit.add import AddOptions
from mcpctl.errors import BadUsage
from mcpctl.formats.jsonc import JSON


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
    writer = Writer(ctx, Reporter(as_json, dry_run, show_secrets))
    workspace = writer.workspace
    workspace.require_readable()
    importing = Import(workspace, _read(workspace, file, client, scope, force), output.note)
    if store_secrets:
        importing.move_secrets(of_earlier_imports=True)
    else:
        _offer_the_store(importing, may_ask=not (allow_inline_secrets or dry_run or as_json))

    if importing.is_empty:
        output.note("There are no servers to import.")
    writer.write(
        lambda transaction, claim: importing.plan(transaction, AddOptions(claim, allow_inline_secrets)),
        options.claim_of(owner, adopt, force),
    )


def _read(
    workspace: Workspace, file: str | None, client: str | None, scope: Scope | None, force: bool
) -> list[Batch]:
    if file is not None:
        path = None if file == "-" else absolute(file, workspace.paths.start)
        format_of = client_named(client) if client else None
        text, label = read_argument(file, workspace, JSON)
        return [file_batch(workspace, text, label, path, format_of, scope or Scope.local, force=force)]
    if client is not None:
        return client_batches(workspace, client_named(client), scope, force=force)
    raise BadUsage("give a FILE, - for stdin, or --client", "For example: mcpctl import --client claude-code")


def _offer_the_store(importing: Import, *, may_ask: bool) -> None:
    names = ", ".join(importing.names_with_secrets())
    if not names:
        return
    if not (may_ask and output.can_ask()):
        output.warning(f"literal secrets in: {names}. --store-secrets moves them into the secret store.")
    elif output.confirm(f"Move the secrets of {names} into the secret store?"):
        importing.move_secrets(of_earlier_imports=False)
