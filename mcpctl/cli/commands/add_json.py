from mcpctl.cli import options
from mcpctl.cli.importing import ImportRun
from mcpctl.cli.inputs import read_argument
from mcpctl.cli.options import argument
from mcpctl.cli.writing import Writer, adds_servers
from mcpctl.config.model import NEW_NAME
from mcpctl.config.scopes import Scope
from mcpctl.errors import BadUsage, Invalid
from mcpctl.formats.jsonc import JSON
from mcpctl.importing.finder import Choice, Finder
from mcpctl.importing.finds import Origin
from mcpctl.shell import mcpctl


@adds_servers
def main(
    writer: Writer,
    name: str = argument("NAME"),
    text: str = argument("JSON|-"),
    scope: options.WriteScope = Scope.local,
    on_conflict: options.OnConflict = None,
    store_secrets: options.StoreSecrets = None,
) -> None:
    """Add a server from the JSON that its README shows.

    Examples:
      mcpctl add-json time '{"command": "uvx", "args": ["mcp-server-time"]}'
      pbpaste | mcpctl add-json docs - --scope user
    """
    if not NEW_NAME.fullmatch(name):
        raise BadUsage("a new name may have only letters, digits, - and _")
    if text != "-" and not text.lstrip().startswith(("{", "[", '"')):
        raise BadUsage("that is no JSON object", "To read a file:", fix=mcpctl("import", "FILE", name=name))
    writer.state.require_readable()
    finder = Finder(writer.state, Choice(None, []))
    snippet, label = read_argument(text, writer.state, JSON) if text == "-" else (text, "the JSON")
    finder.read_snippet(snippet, label, None, name, Origin(scope, is_trusted=True))
    for skipped in finder.report.changes:
        raise Invalid(f"cannot add '{name}': {skipped.detail}")
    ImportRun(writer, on_conflict, store_secrets, text == "-").finish(finder)
