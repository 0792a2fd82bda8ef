import pexpect
import pytest
from support.machine import CHECKOUT, PATIENCE, write

pytestmark = pytest.mark.real

SCRIPTS = CHECKOUT / "completions"
SHELLS = {
    "bash": (["--norc"], f"source {SCRIPTS}/mcpctl.bash"),
    "zsh": (["-f"], f"fpath=({SCRIPTS} $fpath); autoload compinit; compinit -u"),
    "fish": (["--no-config"], f"source {SCRIPTS}/mcpctl.fish"),
}
TYPED = {
    "vali\t": "validate",
    "get git\t": "get github",
    "get odd\t": "get odd $(name)",
    "sync --cl\tclaude-d\t": "sync --client claude-desktop",
    "list --scope=pro\t": "list --scope=project",
    "secret rem\t": "secret remove",
    "add-toml snip\t": "add-toml snippet.toml",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(mcpctl, shell):
    write(mcpctl.user_file, '[mcp_servers]\ngithub.command = "x"\n"odd $(name)".command = "x"\n')
    write(mcpctl.project / "snippet.toml", "")
    flags, setup = SHELLS[shell]
    terminal = pexpect.spawn(shell, flags, encoding="utf-8", timeout=PATIENCE, dimensions=(24, 200))
    terminal.sendline(setup)
    for typed, completed in TYPED.items():
        # Ctrl-A goes to the start of the line, to print the words instead of running them.
        terminal.send(f"mcpctl {typed}\x01printf '<%s> ' END \x05 END\r")
        terminal.expect(r"<END> <mcpctl> (.*) <END>")
        assert terminal.match[1].replace("> <", " ").strip("<>") == completed
    terminal.close(force=True)
