import shutil
from pathlib import Path


def set_up(computer):
    """The usual package only starts the installed one, which a sandbox does not show."""
    computer.move_in()
    computer.write("~/notes/todo.txt", "Buy milk.\n")
    (computer.home / ".local/bin/bwrap").symlink_to(shutil.which("bwrap"))
    del computer.packages.releases["@modelcontextprotocol/server-filesystem"]
    folder = Path(shutil.which("mcp-server-filesystem")).resolve().parents[1]
    computer.packages.mirror(folder, with_dependencies=True)
