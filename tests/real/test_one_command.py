"""Each everyday edit shows in a real client after that one command, and is gone after one undo."""

import os
import sys

import pytest
from support.clients import user_file
from support.machine import SUPPORT
from support.real_clients import CONNECTED, DRIVERS
from support.servers import Logged
from support.witness import TOOLS

pytestmark = pytest.mark.real


@pytest.mark.parametrize("client", CONNECTED)
def test_an_edit_shows_at_once_and_one_undo_takes_it_back(repository, client):
    mcpctl, driver, log = repository, DRIVERS[client](repository), repository.base / "log"
    del os.environ["MCPCTL_HOME"]
    driver.prepare()

    def declaring(name):
        command = [sys.executable, SUPPORT / "witness.py", log.with_name(f"{name}.log"), name]
        return ["add", name, "--scope", "user", "--startup-timeout", "60", "--", *command]

    def offered(*awaited):
        return {(server, tool) for server, tool in driver.tools(awaited) if tool in TOOLS}

    def tools_of(*names):
        return {(name, tool) for name in names for tool in TOOLS}

    def files():
        return [path.read_bytes() for path in (mcpctl.home / ".config/mcpctl/config.toml", user_file(client))]

    everyone = ["changed", "filtered", "renamed", "disabled", "removed"]
    for name in everyone:
        mcpctl(*declaring(name))
    mcpctl("sync", "--client", client)
    edits = [
        declaring("added"),
        ["set", "changed", "env.VALUE=new"],
        ["set", "filtered", "disabled_tools=erase"],
        ["rename", "renamed", "other"],
        ["disable", "disabled"],
        ["remove", "removed", "--scope", "user"],
    ]

    def value():
        return Logged(log.with_name("changed.log")).events("start")[-1]["env"].get("VALUE")

    # Each edit is of another server, so one start of the client shows them all.
    for words in edits:
        before = files()
        mcpctl(*words)
        assert all(map(bytes.__ne__, files(), before)), words
        mcpctl("undo")
        assert files() == before, words
        mcpctl(*words)
    running = ["added", "changed", "filtered", "other"]
    assert offered(*running) == tools_of(*running) - {("filtered", "erase")} and value() == "new"
    for _ in edits:
        mcpctl("undo")
    assert offered(*everyone) == tools_of(*everyone) and value() is None
