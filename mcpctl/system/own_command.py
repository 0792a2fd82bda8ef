"""The command by which another program can start mcpctl, also after it has been installed anew."""

import filecmp
import os
import sys

from mcpctl.system.programs import find_program

_LINK_FOLDERS = ("~/.local/bin", "/opt/homebrew/bin", "/usr/local/bin")


def own_command() -> list[str]:
    """An installer's link outlasts the folder that it leads to. On Windows it makes a copy instead."""
    folder = os.path.dirname(sys.executable)
    script = find_program("mcpctl", [folder, os.path.join(folder, "Scripts")])
    if script is None:
        return [sys.executable, "-P", "-m", "mcpctl"]
    # The usual folders come before PATH, so that a cron job names the same one.
    usual = [os.environ.get(name, "") for name in ("PIPX_BIN_DIR", "UV_TOOL_BIN_DIR")]
    usual += [os.path.normpath(os.path.expanduser(each)) for each in _LINK_FOLDERS]
    found = filter(None, (find_program("mcpctl", [each]) for each in (*usual, *os.get_exec_path())))
    return [next((each for each in found if filecmp.cmp(each, script, shallow=False)), script)]
