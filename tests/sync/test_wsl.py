"""A Windows client of a mcpctl under WSL. WSL is imitated: its variable, its drive, and a wsl.exe."""

import getpass
import json
import os
import shlex
import sys

import pytest
from support.clients import entries
from support.machine import servers_in, write
from support.servers import Plain

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="WSL is Linux")

# As the real one does, it drops the caller's variables and runs the words after --exec without a shell.
WSL = """#!/bin/sh
[ "$1 $2 $3 $4 $5" = "--distribution Toy --user {user} --exec" ] || exit 9
shift 5
exec env -i HOME={home} PATH=/usr/bin:/bin "$@"
"""
HELLO = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-03-26"}}


@pytest.fixture
def file(mcpctl):
    path = mcpctl.base / "mnt/c/Users/some one/client.json"
    path.parent.mkdir(parents=True)
    write(mcpctl.user_file, f'[mcpctl.client_paths]\ncursor = "{path}"\n')
    os.environ.update(WSL_DISTRO_NAME="Toy")
    return path


def synced(mcpctl, file):
    mcpctl("sync", "--client", "cursor")
    mcpctl("sync", "--client", "cursor", "--check")
    return entries("cursor", file)["a"]


def test_the_client_starts_a_linux_server_with_its_secret_and_its_program(mcpctl, file):
    server = Plain(mcpctl.base / "log")
    write(mcpctl.base / "nvm/tool", f'#!/bin/sh\nexec {shlex.join(server.command)} "$@"\n').chmod(0o755)
    script = WSL.format(user=getpass.getuser(), home=mcpctl.home)
    write(mcpctl.base / "windows/wsl.exe", script).chmod(0o755)
    usual_path = os.environ["PATH"]
    os.environ["PATH"] = f"{mcpctl.base}/nvm:{usual_path}"
    mcpctl("secret", "set", "k", stdin="stored")
    mcpctl("add", "a", "--scope", "user", "-e", "K=${secret:k}", "--", "tool", "a b&c")

    entry = synced(mcpctl, file)
    command = [mcpctl.base / "windows" / entry["command"], *entry["args"]]
    mcpctl.execute(command, stdin=json.dumps(HELLO) + "\n").expect(0)

    [start] = server.events("start")
    assert (start["args"], start["env"]["K"]) == (["a b&c"], "stored")
    assert mcpctl("check", "--client", "cursor", "--json").json[0]["status"] == "ok"
    assert mcpctl("doctor", "--json").json == []
    assert mcpctl("import", "--client", "cursor", "--json").outcomes["a"][0] != "added"
    os.environ["PATH"] = usual_path
    assert synced(mcpctl, file) == entry


@pytest.mark.parametrize(
    ("words", "command"),
    [
        ("-- npx -y server", "wsl.exe"),
        ("-- /mnt/c/tools/server.exe", "wsl.exe"),
        ("--url https://example.com/mcp --bearer-token-env-var TOKEN", "wsl.exe"),
        ("--url https://example.com/mcp --disabled-tools erase", "wsl.exe"),
        ("--url https://example.com/mcp", None),
        ("-- server.exe", "server.exe"),
        ("-e KEY=${KEY} -- npx.cmd server", "npx.cmd"),
        ("-- npx -y server C:\\Users\\me", "npx"),
    ],
)
def test_only_what_needs_the_linux_side_goes_there(mcpctl, file, words, command):
    mcpctl("add", "a", "--scope", "user", *words.split())
    assert synced(mcpctl, file).get("command") == command


def test_a_variable_that_cannot_cross_is_named(mcpctl, file):
    mcpctl("add", "a", "--scope", "user", "-e", "T=${TOKEN}", "--", "x")
    assert "cursor cannot pass on $TOKEN" in mcpctl("sync", "--client", "cursor").err


def test_an_entry_with_a_linux_path_from_before_is_rewritten(mcpctl, file):
    mcpctl("add", "a", "--scope", "user", "--", "/opt/server")
    del os.environ["WSL_DISTRO_NAME"]
    assert synced(mcpctl, file)["command"] == "/opt/server"
    os.environ["WSL_DISTRO_NAME"] = "Toy"
    assert synced(mcpctl, file)["command"] == "wsl.exe"


def test_an_imported_entry_that_works_on_windows_stays_there(mcpctl, file):
    theirs = {"command": "cmd", "args": ["/c", "npx", "-y", "server"]}
    write(file, {"mcpServers": {"a": theirs}})
    mcpctl("import", "--client", "cursor")
    assert servers_in(mcpctl.user_file)["a"] == {"command": "npx", "args": ["-y", "server"]}
    assert synced(mcpctl, file) == theirs


def test_a_windows_program_that_would_need_the_launcher_keeps_its_entry(mcpctl, file):
    theirs = {"command": "C:\\tools\\x.exe", "env": {"API_KEY": "ghp_" + "a1B2c3D4e5" * 4}}
    write(file, {"mcpServers": {"a": theirs}})
    mcpctl("import", "--client", "cursor", "--store-secrets")
    assert "it is a Windows program" in mcpctl("sync", "--client", "cursor").text
    assert entries("cursor", file)["a"] == theirs
    assert "it is a Windows program" in mcpctl("doctor", code=1).text


def test_the_projects_file_and_other_clients_are_linuxs(mcpctl, file):
    mcpctl("add", "a", "--scope", "user", "--", "x")
    mcpctl("add", "b", "--scope", "project", "--", "y")
    mcpctl("sync", "--client", "cursor,codex")
    assert entries("cursor", mcpctl.project / ".cursor/mcp.json")["b"]["command"] == "y"
    assert entries("codex")["a"]["command"] == "x"
