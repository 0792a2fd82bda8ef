"""Servers that were added or edited in a client are named, and at a terminal offered for all clients."""

import json
import shlex

import pytest
from support.clients import entries, user_file
from support.machine import servers_in, write


@pytest.fixture(autouse=True)
def strays(mcpctl):
    mcpctl("add", "old", "-s", "user", "--", "true")
    mcpctl("sync", "--client", "cursor,codex")
    data = json.loads(user_file("cursor").read_text())
    data["mcpServers"] |= {name: {"command": "true", "args": [name]} for name in ("one", "two")}
    write(user_file("cursor"), data)


def edit_in_codex():
    write(user_file("codex"), user_file("codex").read_text().replace('"true"', '"false"'))


def answered(mcpctl, *answers):
    terminal = mcpctl.terminal("sync")
    for question, answer in answers:
        terminal.expect_exact(question)
        terminal.sendline(answer)
    return terminal.read()


def test_one_line_names_them_and_its_command_takes_them_over(mcpctl):
    edit_in_codex()
    [line] = [each for each in mcpctl("sync", code=4).err.splitlines() if "in a client" in each]
    assert "'old' (codex), 'one' (cursor), 'two' (cursor)" in line
    [found] = [each for each in mcpctl("doctor", "--json", code=1).json if each["code"] == "not-declared"]
    assert line.endswith(found["fix"])
    mcpctl(*shlex.split(found["fix"])[1:])
    assert set(entries("codex")) == {"old", "one", "two"} and entries("cursor")["old"]["command"].endswith(
        "false"
    )
    assert mcpctl("sync").err == ""


def test_a_yes_gives_them_to_all_clients_in_one_command(mcpctl):
    edit_in_codex()
    before = mcpctl.files()
    said = answered(mcpctl, ("for all clients?", "y"))
    assert "warning" not in said and "mcpctl sync" not in said
    assert set(entries("codex")) == {"old", "one", "two"} and entries("cursor")["old"]["command"].endswith(
        "false"
    )
    mcpctl("undo")
    assert mcpctl.files() == before


def test_what_is_declined_is_not_brought_up_again(mcpctl):
    answered(mcpctl, ("for all clients?", "choose"), ("'one'?", "y"), ("'two'?", "n"))
    assert set(servers_in(mcpctl.user_file)) == {"old", "one"} and "two" in entries("cursor")
    assert "two" not in answered(mcpctl) + mcpctl("sync").err + mcpctl("doctor").text


def test_no_answer_is_no_decision(mcpctl):
    answered(mcpctl, ("for all clients?", ""))
    assert "'one' (cursor)" in mcpctl("sync").err


def test_one_in_an_untracked_project_file_needs_no_second_yes(repository):
    write(repository.project / ".cursor/mcp.json", {"mcpServers": {"here": {"command": "true"}}})
    assert "error" not in answered(repository, ("for all clients?", "y"))
    assert "here" in entries("codex", repository.project / ".codex/config.toml")
