"""`mcpctl remove`."""

from typing import Annotated

import typer

from mcpctl.cli import options
from mcpctl.cli.report import Reporter
from mcpctl.cli.writing import Writer
from mcpctl.config.paths import Scope
from mcpctl.edit.remove import remove_servers
from mcpctl.errors import BadUsage


def main(
    ctx: typer.Context,
    servers: options.SomeServers,
    scope: Annotated[
        Scope | None, typer.Option("--scope", "-s", help="Write to this scope's file. Default: local.")
    ] = None,
    everywhere: Annotated[bool, typer.Option("--all", help="Remove them from every scope.")] = False,
    dry_run: options.DryRun = False,
    owner: options.Owner = None,
    adopt: options.Adopt = False,
    force: options.Force = False,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """Remove servers.

    One that is absent is no error. The next `mcpctl sync` takes them out of the clients.

    \b
    Examples:
      mcpctl remove time
      mcpctl remove time fetch --all --dry-run
    """
    if everywhere and scope:
        raise BadUsage("give --all or --scope, not both")
    writer = Writer(ctx, Reporter(as_json, dry_run, show_secrets))
    writer.write(
        lambda transaction, claim: remove_servers(
            transaction, writer.state, servers, scope, claim, everywhere=everywhere
        ),
        options.claim_of(owner, adopt, force),
    )
