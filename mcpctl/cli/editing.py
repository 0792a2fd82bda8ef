"""`add-toml`, `remove`, `enable` and `disable`."""

from functools import partial
from typing import Annotated

import typer

from mcpctl.cli import options, output
from mcpctl.cli.inputs import read_argument
from mcpctl.cli.invocation import open_workspace
from mcpctl.cli.reporting import Reporter
from mcpctl.config.adding import AddOptions
from mcpctl.config.places import Scope
from mcpctl.config.removing import remove_everywhere, remove_server
from mcpctl.config.toggling import set_enabled
from mcpctl.errors import BadUsage
from mcpctl.files.documents import TOML


def add_toml(
    ctx: typer.Context,
    file: Annotated[str, typer.Argument(metavar="FILE|-")],
    strict: Annotated[bool, typer.Option("--strict", help="Write nothing if any entry is invalid.")] = False,
    scope: options.WriteScope = Scope.local,
    dry_run: options.DryRun = False,
    owner: options.Owner = None,
    adopt: options.Adopt = False,
    force: options.Force = False,
    allow_inline_secrets: options.AllowInlineSecrets = False,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """Add the servers of a TOML snippet, with their comments.

    Reads [mcp_servers.NAME] and [mcp.servers.NAME], and writes them all at once. FILE may be - for stdin.

    \b
    Examples:
      mcpctl add-toml servers.toml --scope user
      cat team/*.toml | mcpctl add-toml - --strict --scope project
    """
    from mcpctl.config.snippets import add_snippet, read_snippet

    workspace = open_workspace(ctx)
    declarations = read_snippet(*read_argument(file, workspace, TOML))
    if not declarations:
        output.note("There are no servers to add.")
    reporter = Reporter(as_json, dry_run, show_secrets)
    report = reporter.asking(
        lambda claim: add_snippet(
            workspace, scope, declarations, AddOptions(claim, dry_run, allow_inline_secrets), strict=strict
        ),
        options.claim_of(owner, adopt, force),
    )
    reporter.finish(report)


def remove(
    ctx: typer.Context,
    server: options.ServerName,
    scope: Annotated[
        Scope | None, typer.Option("--scope", "-s", help="The file to change. Else local.")
    ] = None,
    everywhere: Annotated[bool, typer.Option("--all", help="Remove it from every scope.")] = False,
    dry_run: options.DryRun = False,
    owner: options.Owner = None,
    adopt: options.Adopt = False,
    force: options.Force = False,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """Remove a server. One that is absent is no error.

    \b
    Examples:
      mcpctl remove time
      mcpctl remove time --all --dry-run
    """
    if everywhere and scope:
        raise BadUsage("give --all or --scope, not both")
    workspace = open_workspace(ctx)
    write = (
        partial(remove_everywhere, workspace, server, dry_run=dry_run)
        if everywhere
        else partial(remove_server, workspace, server, scope, dry_run=dry_run)
    )
    reporter = Reporter(as_json, dry_run, show_secrets)
    reporter.finish(reporter.asking(write, options.claim_of(owner, adopt, force)))


def enable(
    ctx: typer.Context,
    server: options.ServerName,
    scope: options.WriteScope = Scope.local,
    dry_run: options.DryRun = False,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """Switch a server on.

    \b
    Examples:
      mcpctl enable github
      mcpctl enable github --scope user
    """
    report = set_enabled(open_workspace(ctx), server, scope, True, dry_run=dry_run)
    Reporter(as_json, dry_run, show_secrets).finish(report)


def disable(
    ctx: typer.Context,
    server: options.ServerName,
    scope: options.WriteScope = Scope.local,
    dry_run: options.DryRun = False,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """Switch a server off, and keep its entry.

    By default this is for you alone, in this project: a team's or a user's server gets a local patch.

    \b
    Examples:
      mcpctl disable github
      mcpctl disable github --scope project
    """
    report = set_enabled(open_workspace(ctx), server, scope, False, dry_run=dry_run)
    Reporter(as_json, dry_run, show_secrets).finish(report)
