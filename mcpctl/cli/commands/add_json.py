"""`mcpctl add-json`."""

from typing import Annotated

import typer

from mcpctl.cli import options
from mcpctl.cli.importing import ImportRun
from mcpctl.cli.inputs import read_argument
from mcpctl.cli.report import Reporter
from mcpctl.cli.writing import Writer
from mcpctl.config.model import NEW_NAME
from mcpctl.config.paths import Scope
from mcpctl.errors import BadUsage, Invalid
from mcpctl.formats.jsonc import JSON
from mcpctl.importing.finder import Choice, Finder
from mcpctl.importing.finds import Origin


def main(
    ctx: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME")],
    text: Annotated[str, typer.Argument(metavar="JSON|-")],
    scope: options.WriteScope = Scope.local,
    on_conflict: options.OnConflict = None,
    store_secrets: options.StoreSecrets = False,
    dry_run: options.DryRun = False,
    owner: options.Owner = None,
    adopt: options.Adopt = False,
    force: options.Force = False,
    allow_inline_secrets: options.AllowInlineSecrets = False,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """Add a server from the JSON that its README shows.

    \b
    Examples:
      mcpctl add-json time '{"command": "uvx", "args": ["mcp-server-time"]}'
      pbpaste | mcpctl add-json docs - --scope user
    """
    if not NEW_NAME.fullmatch(name):
        raise BadUsage("a new name may have only letters, digits, - and _")
    if text != "-" and not text.lstrip().startswith(("{", "[", '"')):
        raise BadUsage("that is no JSON object", f"To read a file: mcpctl import FILE --name {name}")
    writer = Writer(ctx, Reporter(as_json, dry_run, show_secrets))
    writer.state.require_readable()
    finder = Finder(writer.state, Choice(None, []))
    snippet, label = read_argument(text, writer.state, JSON) if text == "-" else (text, "the JSON")
    finder.read_snippet(snippet, label, None, name, Origin(scope, is_trusted=True))
    for skipped in finder.report.changes:
        raise Invalid(f"cannot add '{name}': {skipped.detail}")
    claim = options.claim_of(owner, adopt, force)
    ImportRun(writer, claim, on_conflict, store_secrets, allow_inline_secrets, text == "-").finish(finder)
