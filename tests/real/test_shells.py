import json
import os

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


def in_shell(mcpctl, shell, script):
    """A script of several lines, so that the shell stays mcpctl's parent."""
    os.environ.pop("MCPCTL_SHELL", None)
    os.environ.update(POWERSHELL_TELEMETRY_OPTOUT="1", POWERSHELL_UPDATECHECK="Off")
    return mcpctl.execute([shell, write(mcpctl.base / "script.ps1", f"{script}\nexit 0\n")]).expect(0)


def test_tab_completes_in_powershell(mcpctl):
    names = ["github", "odd $(name)", "it's é"]
    write(mcpctl.user_file, "[mcp_servers]\n" + "".join(f'"{name}".command = "x"\n' for name in names))
    write(mcpctl.project / "snippet.toml", "")
    offered = {
        "vali": "validate",
        "get ": "github|'it''s é'|'odd $(name)'",
        "get odd": "'odd $(name)'",
        "get 'odd ": "'odd $(name)'",
        "get absent": "",
        "sync --client claude-d": "claude-desktop",
        "list --scope=pro": "--scope=project",
        "secret rem": "remove",
        "add-toml snip": "./snippet.toml",
    }
    write(mcpctl.base / "typed", "".join(f"mcpctl {each}\n" for each in offered))
    script = f"""mcpctl completion powershell | Out-String | Invoke-Expression
    foreach ($line in Get-Content {mcpctl.base}/typed) {{
        (TabExpansion2 $line $line.Length).CompletionMatches.CompletionText -join '|'
    }}"""
    assert in_shell(mcpctl, "pwsh", script).out.splitlines() == list(offered.values())


@pytest.mark.parametrize("shell", [*SHELLS, "pwsh"])
def test_a_hint_works_in_the_shell_that_it_was_printed_in(mcpctl, shell):
    name = "it's \u2019 a\\\\b $(c) %d% & e"
    write(mcpctl.user_file, f"[mcp_servers.{json.dumps(name)}]\ncommand = 'x'\nenabled = false\n")
    os.environ["NAME"] = name
    hint = in_shell(mcpctl, shell, "mcpctl tools " + ("$env:NAME" if shell == "pwsh" else '"$NAME"')).err
    in_shell(mcpctl, shell, hint.partition("on: ")[2])
    assert mcpctl("get", name, "--json").json["enabled"]


@pytest.mark.parametrize("shell", [*SHELLS, "pwsh"])
def test_doctors_fixes_work_in_that_shell_too(mcpctl, shell):
    write(mcpctl.base / "apart/interpreter", "#!/bin/sh\n").chmod(0o755)
    write(mcpctl.base / "tool", "#!/usr/bin/env interpreter\n").chmod(0o755)
    mcpctl("add", "a", "--", mcpctl.base / "tool")
    mcpctl("add", "b", "-e", "KEY=${UNSET}", "--", "sh")
    mcpctl("add", "c", "--cwd", mcpctl.base / "it's/new", "--", "sh")

    def fixes_for_servers(findings):
        return [each["fix"] for each in findings if each["name"] and not each["client"]]

    fixes = fixes_for_servers(in_shell(mcpctl, shell, "mcpctl doctor --json").json)
    assert len(fixes) == 3
    script = "\n".join([*fixes, "mcpctl doctor --json > after"]).replace("FOLDER", f"{mcpctl.base}/apart")
    assert not in_shell(mcpctl, shell, script).err
    assert not fixes_for_servers(json.loads((mcpctl.project / "after").read_text()))
