"""What others added to an entry goes along when sync gives it another name or form."""

import json
import os

import pytest
from support.clients import entries, user_file
from support.machine import write
from support.servers import Plain

ADDED = 'disabled_tools = ["erase"]\nenv = { API_TOKEN = "added-by-hand" }\n'


@pytest.mark.parametrize("theirs", [["--url", "https://project"], ["--launcher", "--", "x"]])
def test_through_a_rename_and_back(mcpctl, theirs):
    mcpctl("add", "a", "-s", "user", "--", "npx")
    mcpctl("sync", "--client", "codex")
    write(user_file("codex"), user_file("codex").read_text() + ADDED)
    whole = entries("codex")["a"]
    mcpctl("add", "a", "-s", "project", *theirs)
    assert "goes with" not in mcpctl("sync").err
    assert entries("codex") == {"a-user": whole}
    mcpctl("sync", "--check")
    mcpctl("remove", "a", "-s", "project")
    mcpctl("sync")
    assert entries("codex") == {"a": whole}


def test_not_to_another_server_that_gets_the_name(mcpctl):
    mcpctl("add", "a-user", "-s", "user", "--", "npx")
    mcpctl("sync", "--client", "codex")
    write(user_file("codex"), user_file("codex").read_text() + ADDED)
    mcpctl("remove", "a-user", "-s", "user")
    mcpctl("add", "a", "-s", "user", "--", "another")
    mcpctl("sync")
    assert entries("codex") == {"a": {"command": "another"}}


@pytest.mark.parametrize(("client", "env"), [("cursor", "env"), ("opencode", "environment")])
def test_to_the_launcher_which_hands_them_to_the_server_and_back(mcpctl, client, env):
    server, path = Plain(mcpctl.base / "log"), user_file(client)
    mcpctl("add", "a", "-s", "user", "--", *server.command)
    mcpctl("sync", "--client", client)
    data = json.loads(path.read_text())
    next(iter(data.values()))["a"] |= {env: {"API_TOKEN": "added-by-hand"}, "note": "mine"}
    native, declared = entries(client, write(path, data))["a"], mcpctl.user_file.read_text()

    write(mcpctl.user_file, declared + "launcher = true\n")
    mcpctl("sync")
    mcpctl("sync", "--check")
    launcher = entries(client)["a"]
    assert launcher["note"] == "mine"
    words = launcher["command"] if client == "opencode" else [launcher["command"], *launcher["args"]]
    assert "run" in words
    mcpctl.execute(words, env=os.environ | launcher[env]).expect(0)
    assert server.events("start")[0]["env"]["API_TOKEN"] == "added-by-hand"

    write(mcpctl.user_file, declared)
    mcpctl("sync")
    assert entries(client)["a"] == native


def test_a_launcher_hands_them_to_no_other_program(mcpctl):
    server, path = Plain(mcpctl.base / "log"), user_file("cursor")
    mcpctl("add", "a", "-s", "user", "--", "first")
    mcpctl("sync", "--client", "cursor")
    write(path, {"mcpServers": {"a": entries("cursor")["a"] | {"env": {"API_TOKEN": "added-by-hand"}}}})
    mcpctl("set", "a", "launcher=true")
    mcpctl("sync")
    mcpctl("add", "a", "-s", "user", "--", *server.command)
    mcpctl("sync")
    launcher = entries("cursor")["a"]
    mcpctl.execute([launcher["command"], *launcher["args"]], env=os.environ | launcher["env"]).expect(0)
    assert "API_TOKEN" in launcher["env"] and "API_TOKEN" not in server.events("start")[0]["env"]
    mcpctl("set", "a", "--unset", "launcher")
    assert mcpctl("sync", "--json", code=4).outcomes["a"] == ("refused", "modified")


def test_a_header_that_the_launcher_would_not_send_keeps_the_entry_as_it_is(mcpctl):
    mcpctl("add", "a", "-s", "user", "--url", "https://h")
    mcpctl("sync", "--client", "codex")
    text = write(user_file("codex"), user_file("codex").read_text() + 'http_headers.K = "mine"\n').read_text()
    mcpctl("add", "a", "-s", "user", "--launcher", "--url", "https://h")
    assert mcpctl("sync", "--json", code=4).outcomes == {"a": ("refused", "modified")}
    assert user_file("codex").read_text() == text


def test_the_teams_launcher_is_never_required_and_is_announced_once(mcpctl):
    path = mcpctl.project / ".codex/config.toml"
    for scope in ("user", "project"):
        mcpctl("add", scope, "-s", scope, "--required", "--launcher", "--", "x")
    assert mcpctl("sync", "--client", "codex,cursor").err.count("teammates will need mcpctl") == 1
    assert entries("codex")["user"]["required"] and "required" not in entries("codex", path)["project"]
    clean = path.read_text()

    for ledger in mcpctl.project.glob(".mcpctl/config-toml*.json"):
        ledger.unlink()  # As in a clone of what an earlier release wrote.
    write(path, clean + "required = true\n")
    mcpctl("sync", "--check", code=1)
    assert "teammates" not in mcpctl("sync").err
    assert path.read_text() == clean
    assert mcpctl("add", "second", "-s", "project", "--launcher", "--", "x").err == ""
