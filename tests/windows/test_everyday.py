import json
import os
import sys

import pytest
from support.clients import entries, user_file
from support.machine import write
from support.talker import StdioTalker

pytestmark = pytest.mark.windows

CLIENTS = ("claude-code", "codex")


@pytest.fixture
def synced(mcpctl, batch_file):
    """Returns the log of the batch file `tool`."""
    mcpctl("sync", "--client", ",".join(CLIENTS))
    return batch_file("tool")


def tools_through(entry):
    """What a client gets by starting its entry."""
    os.environ.update(entry.get("env", {}))
    with StdioTalker([entry["command"], *entry.get("args", [])]) as talker:
        return talker.tools()


def test_an_edit_reaches_the_clients_and_undo_gives_back_their_bytes(mcpctl, synced):
    mcpctl.spawn("add", "a", "--scope", "user", "--", "tool")
    assert [entries(client)["a"]["command"] for client in CLIENTS] == ["tool", "tool"]
    before = mcpctl.files()

    mcpctl.spawn("set", "a", "disabled_tools=erase", "clients-=codex")
    assert "a" not in entries("codex")
    assert tools_through(entries("claude-code")["a"]) == ["read", "write"]
    synced.log.unlink()

    mcpctl.spawn("undo")
    assert mcpctl.files() == before


def test_drop_ins_of_the_user_and_of_the_machine(mcpctl, synced):
    os.environ["PROGRAMDATA"] = str(mcpctl.base / "ProgramData")
    as_saved = "\ufeff[mcp_servers.{}]\r\ncommand = 'tool'\r\n".format
    mine = write(mcpctl.state / "conf.d" / "Café.toml", as_saved("mine"))
    write(mcpctl.base / "ProgramData" / "mcpctl" / "conf.d" / "acme.toml", as_saved("acme"))
    mcpctl.spawn("sync", "--client", "codex")
    assert sorted(entries("codex")) == ["acme", "mine"]

    mcpctl.spawn("set", "mine", "env.A=1")
    assert entries("codex")["mine"]["env"] == {"A": "1"} and mine.read_bytes() == as_saved("mine").encode()

    mine.unlink()
    mcpctl.spawn("sync", "--client", "codex")
    assert list(entries("codex")) == ["acme"]


def test_logs_has_what_a_crashing_server_said_with_its_secret_masked(mcpctl):
    script = "import os, sys; sys.exit('no database for ' + os.environ['TOKEN'])"
    mcpctl("secret", "set", "k", stdin="value-of-secret")
    mcpctl(
        "add", "a", "--required", "-e", "TOKEN=${secret:k}", "--launcher", "--", sys.executable, "-c", script
    )
    greeting = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {}}
    mcpctl.spawn("run", "a", stdin=json.dumps(greeting) + "\n", code=1)

    lines = {line["event"]: line["message"] for line in mcpctl.spawn("logs", "a", "--json").json}
    assert lines["stderr"] == "no database for ***" and "code 1" in lines["failure"]


def test_after_eject_a_client_starts_the_server_without_mcpctl(mcpctl, synced):
    mcpctl("secret", "set", "k", stdin="pässword")
    mcpctl("add", "a", "--scope", "user", "-e", "TOKEN=${secret:k}", "--", "tool")
    before = mcpctl.files()
    assert all("run" in entries(client)["a"]["args"] for client in CLIENTS)

    mcpctl.spawn("eject", "--yes")
    for client in CLIENTS:
        entry = entries(client)["a"]
        assert (entry["command"], entry["env"]) == ("tool", {"TOKEN": "pässword"})
        assert "mcpctl" not in user_file(client).read_text(encoding="utf-8")

    mcpctl.spawn("undo")
    assert mcpctl.files() == before
