import os
import re
import signal
import sys

import psutil
import pytest
from support.machine import MCPCTL, finish, write
from support.servers import wait_for

from mcpctl import __version__

HOSTILE = '[mcp_servers."[red]x\\u001b]0;t\\u0007"]\ncommand = "a\\tb\\u009b2J\\u202e[/bold]"\n'


def on_terminal(mcpctl, *args):
    return re.sub(r"\x1b\[[0-9;]*m", "", mcpctl.terminal(*args).read()).replace("\r\n", "\n")


def test_version(mcpctl):
    assert mcpctl.spawn("--version").out == f"mcpctl {__version__}\n"


@pytest.mark.slow
def test_a_files_text_is_never_markup_or_an_escape(mcpctl):
    write(mcpctl.user_file, HOSTILE)
    assert "[red]x" in on_terminal(mcpctl, "list")
    for text in (on_terminal(mcpctl, "list"), on_terminal(mcpctl, "validate"), mcpctl("list", "--json").out):
        assert not re.search("[\x1b\x07\x9b\u202e]", text)
    assert mcpctl("list").out.count("\t") == 4


def test_tables_fit_80_columns(mcpctl):
    mcpctl("add", "n" * 60, "--", "npx", "a-long-argument " * 20)
    for command in (["list"], ["get", "n" * 60]):
        assert max(map(len, on_terminal(mcpctl, *command).splitlines())) <= 80


def test_a_closed_pipe_is_silent(mcpctl):
    mcpctl("add", "a", "--", "x")
    read_end, write_end = os.pipe()
    os.close(read_end)
    assert finish(mcpctl.start("list", stdout=write_end)).err == ""
    os.close(write_end)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_stdout_is_one_error(mcpctl):
    mcpctl("add", "a", "--", "${UNSET}")
    with open("/dev/full", "w") as full:
        assert finish(mcpctl.start("list", stdout=full)).expect(1).err.count("No space left") == 1


def test_ctrl_c_is_silent(mcpctl):
    terminal = mcpctl.terminal("add-toml", "-")
    terminal.expect("Ctrl-D")
    # Python sees a signal that comes in the instant before a read only when that read returns.
    wait_for(lambda: psutil.Process(terminal.pid).status() == psutil.STATUS_SLEEPING)
    terminal.kill(signal.SIGINT)
    assert "Traceback" not in terminal.read()
    assert terminal.wait() == 130


def test_an_argument_that_is_no_unicode_is_refused(mcpctl):
    assert "Unicode" in mcpctl.spawn("add", "a", "--", os.fsdecode(b"caf\xe9"), code=5).err


@pytest.mark.parametrize("command", ["list", "get a", "add b -- x", "remove a", "disable a", "validate"])
def test_config_commands_import_nothing_heavy(mcpctl, command):
    mcpctl("add", "a", "--url", "https://h")
    log = mcpctl.execute([sys.executable, "-X", "importtime", *MCPCTL[1:], *command.split()]).expect(0).err
    imported = {name.split(".")[0] for name in re.findall(r"\| +([\w.]+)$", log, re.MULTILINE)}
    assert "typer" in imported
    assert not imported & {"mcp", "mcp_types", "keyring", "httpx2", "cryptography", "rich"}


@pytest.mark.parametrize("command", ["list", "run a"])
def test_a_start_loads_neither_the_history_nor_the_list_of_installed_packages(mcpctl, command):
    mcpctl("add", "a", "--", "true")
    log = mcpctl.execute([sys.executable, "-X", "importtime", *MCPCTL[1:], *command.split()]).expect(0).err
    imported = set(re.findall(r"\| +([\w.]+)$", log, re.MULTILINE))
    assert "mcpctl.state.state" in imported
    assert not imported & {"mcpctl.store.history", "importlib.metadata", "tomlkit", "filelock", "asyncio"}


@pytest.mark.parametrize("command", ["list", "sync --client cursor"])
def test_without_servers_it_says_how_to_get_some(mcpctl, command):
    assert "No servers yet" in on_terminal(mcpctl, *command.split())
    mcpctl("add", "a", "--", "x")
    assert "No servers yet" not in on_terminal(mcpctl, *command.split())
