from mcpctl.cli import options, output
from mcpctl.cli.inputs import read_argument
from mcpctl.cli.options import argument, switch
from mcpctl.cli.writing import Writer, adds_servers
from mcpctl.config.scopes import Scope
from mcpctl.edit.snippet import add_snippet, read_snippet
from mcpctl.formats.toml import TOML


@adds_servers
def main(
    writer: Writer,
    file: str = argument("FILE|-"),
    strict: bool = switch("--strict", "Write nothing if anything is invalid or ignored."),
    scope: options.WriteScope = Scope.local,
) -> None:
    """Add the servers of a TOML snippet, with their comments.

    Reads [mcp_servers.NAME] and [mcp.servers.NAME], and writes them all at once. FILE may be - for stdin.

    Examples:
      mcpctl add-toml servers.toml --scope user
      cat team/*.toml | mcpctl add-toml - --strict --scope project
    """

    new_entries, ignored = read_snippet(*read_argument(file, writer.state, TOML))
    if not new_entries:
        output.note("There are no servers to add.")
    writer.write(lambda edit: add_snippet(edit, scope, new_entries, ignored, strict=strict))
