"""`mcpctl add-toml`."""

from typing import Annotated

import typer

from mcpctl.cli import options, output
from mcpctl.cli.inputs import read_argument
from mcpctl.cli.report import Reporter
from mcpctl.cli.writing import Writer
from mcpctl.config.paths import Scope
from mcpctl.edit.add import AddOptions
from mcpctl.formats.toml import TOML


def main(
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
    from mcpctl.edit.snippet import add_snippet, read_snippet

    writer = Writer(ctx, Reporter(as_json, dry_run, show_secrets))
    state = writer.state
    new_entries = read_snippet(*read_argument(file, state, TOML))
    if not new_entries:
        output.note("There are no servers to add.")
    writer.write(
        lambda transaction, claim: add_snippet(
            transaction, state, scope, new_entries, AddOptions(claim, allow_inline_secrets), strict=strict
        ),
        options.claim_of(owner, adopt, force),
    )
