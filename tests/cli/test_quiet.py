"""An everyday job is one command, says at most three lines at a terminal, and warns of nothing."""

import pytest
from support.machine import write
from support.real_clients.driver import without_colours

JOBS = [
    "add mine -- true",
    "add noted --scope user --description Notes --tool-timeout 90 -- true",
    "add later --profile work -- true",
    "set time disabled_tools=erase",
    "set time clients-=codex",
    "disable wiki noted",
    "undo",
    "sync",
    "remove mine later",
    "add team --scope project --launcher -- true",
]


def lines_of(terminal):
    lines = terminal.read().splitlines()
    terminal.close()
    assert terminal.exitstatus == 0, lines
    return lines


@pytest.mark.slow
def test_on_a_healthy_machine(repository):
    mcpctl = repository
    write(mcpctl.home / ".codex/config.toml", '[mcp_servers.wiki]\ncommand = "false"\n')
    write(mcpctl.home / ".claude.json", {"mcpServers": {"time": {"command": "true"}}})
    moving_in = mcpctl.terminal("import", "--all")
    moving_in.expect_exact("[Y/n] ")
    moving_in.sendline("y")
    assert len(lines_of(moving_in)) == 3  # The first is the end of the question.
    for job in JOBS:
        lines = lines_of(mcpctl.terminal(*job.split()))
        warnings = [line for line in lines if "warning" in line]
        assert 0 < len(lines) <= 3 and not warnings, (job, lines)


def test_a_sync_names_each_change_once(mcpctl):
    write(mcpctl.user_file, '[mcp_servers]\na.command = "true"\nb.command = "true"\nc.command = "true"\n')
    mcpctl("set", "c", "clients-=cursor")
    terminal = mcpctl.terminal("sync", "--client", "codex,cursor")
    assert list(map(without_colours, lines_of(terminal))) == [
        "added a, b in codex, cursor",
        "added c in codex",
    ]
