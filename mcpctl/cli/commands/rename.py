from mcpctl.cli import options
from mcpctl.cli.options import argument
from mcpctl.cli.writing import Writer, writes
from mcpctl.edit.relocate import rename


@writes("owner", "force", "show_secrets", "no_sync")
def main(
    writer: Writer,
    server: str = argument("OLD"),
    new: str = argument("NEW"),
    scope: options.DeclaringScope = None,
) -> None:
    """Give a server another name.

    Its patches, its lock and its login follow, and so do the keys that clients added.

    Examples:
      mcpctl rename github-gemini github-remote
    """
    writer.open([server])
    writer.write(lambda edit: rename(edit, server, new, scope), named=[new])
