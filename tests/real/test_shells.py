import json
import os
import shlex

import pexpect
import pytest
from support.machine import CHECKOUT, MCPCTL, PATIENCE, write

pytestmark = pytest.mark.real

SCRIPTS = CHECKOUT / "completions"
SHELLS = {
    "bash": (["--norc"], "source {}/mcpctl.bash"),
    "zsh": (["-f"], "fpath=({} $fpath); autoload compinit; compinit -u"),
    "fish": (["--no-config"], "source {}/mcpctl.fish"),
}
# The script answers these by itself.
KNOWN = {
    "vali\t": "validate",
    "--vers\t": "--version",
    "-C list secr\t": "-C list secret",
    "secret rem\t": "secret remove",
    "secret list --mis\t": "secret list --missing",
    "--config sync get github --to\t": "--config sync get github --toml",
    "add a --oauth-client-s\t": "add a --oauth-client-secret",
}
ASKED = {
    "get git\t": "get github",
    "get odd\t": "get odd $(name)",
    "sync --cl\tclaude-d\t": "sync --client claude-desktop",
    "list --scope=pro\t": "list --scope=project",
    "add-toml snip\t": "add-toml snippet.toml",
    "--config snip\t": "--config snippet.toml",
    "add a -- x --oauth-client-s\t": "add a -- x --oauth-client-s",
}


@pytest.fixture
def starts(mcpctl):
    """A file with a line for each start of mcpctl."""
    log = write(mcpctl.base / "starts", "")
    write(mcpctl.base / "bin/mcpctl", f'#!/bin/sh\necho >> {log}\nexec {shlex.join(MCPCTL)} "$@"\n').chmod(
        0o755
    )
    os.environ["PATH"] = f"{mcpctl.base}/bin:{os.environ['PATH']}"
    return log


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_and_flags_without_starting_mcpctl(mcpctl, starts, shell):
    type_in(mcpctl, shell, SCRIPTS, KNOWN)
    assert not starts.read_text()


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_names_and_values(mcpctl, starts, shell):
    type_in(mcpctl, shell, SCRIPTS, ASKED)
    assert starts.read_text()


@pytest.mark.parametrize("shell", SHELLS)
def test_the_scripts_of_the_last_release_keep_working(mcpctl, shell):
    for name in ("mcpctl.bash", "_mcpctl", "mcpctl.fish"):
        write(mcpctl.base / "old" / name, mcpctl.git("-C", CHECKOUT, "show", f"2a32e7e:completions/{name}"))
    type_in(mcpctl, shell, mcpctl.base / "old", KNOWN | ASKED)


def type_in(mcpctl, shell, scripts, lines):
    write(mcpctl.user_file, '[mcp_servers]\ngithub.command = "x"\n"odd $(name)".command = "x"\n')
    write(mcpctl.project / "snippet.toml", "")
    flags, setup = SHELLS[shell]
    terminal = pexpect.spawn(shell, flags, encoding="utf-8", timeout=PATIENCE, dimensions=(24, 200))
    terminal.sendline(setup.format(scripts))
    for typed, completed in lines.items():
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


def test_tab_completes_in_powershell(mcpctl, starts):
    names = ["github", "odd $(name)", "it's é"]
    write(mcpctl.user_file, "[mcp_servers]\n" + "".join(f'"{name}".command = "x"\n' for name in names))
    write(mcpctl.project / "snippet.toml", "")
    known = {typed.strip(): completed.split()[-1] for typed, completed in KNOWN.items()}
    asked = {
        "get ": "github|'it''s é'|'odd $(name)'",
        "get odd": "'odd $(name)'",
        "get 'odd ": "'odd $(name)'",
        "get absent": "",
        "sync --client claude-d": "claude-desktop",
        "list --scope=pro": "--scope=project",
        "add-toml snip": "./snippet.toml",
    }
    offered = known | asked
    write(mcpctl.base / "typed", "".join(f"mcpctl {each}\n" for each in offered))
    script = f"""Get-Content {SCRIPTS}/mcpctl.ps1 | Out-String | Invoke-Expression
    foreach ($line in Get-Content {mcpctl.base}/typed) {{
        (TabExpansion2 $line $line.Length).CompletionMatches.CompletionText -join '|'
    }}"""
    assert in_shell(mcpctl, "pwsh", script).out.splitlines() == list(offered.values())
    assert len(starts.read_text()) == len(asked)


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
    script = "\n".join([*fixes, "mcpctl doctor --json > after 2> errors"]).replace(
        "FOLDER", f"{mcpctl.base}/apart"
    )
    assert not in_shell(mcpctl, shell, script).err
    assert not fixes_for_servers(json.loads((mcpctl.project / "after").read_text()))
