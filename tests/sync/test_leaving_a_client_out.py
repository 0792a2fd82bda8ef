"""A patch whose `clients` leaves a client out keeps the server from it, or the command fails."""

import json

import pytest
from support.clients import entries

CLIENTS = "codex,claude-code,opencode"


@pytest.fixture(params=["user", "project"])
def scope(repository, request):
    repository("add", "a", "-s", request.param, "--", "true")
    repository("sync", "--client", CLIENTS)
    return request.param


def test_it_is_off_in_that_client_and_the_others_are_as_before(mcpctl, scope):
    before = mcpctl.files()
    assert mcpctl("set", "a", "clients-=claude-code", "-s", "local").err == ""
    claude = mcpctl.home / ".claude.json"
    assert json.loads(claude.read_text())["projects"][str(mcpctl.project)] == {"disabledMcpServers": ["a"]}
    changed = [path for path, content in mcpctl.files().items() if content != before.get(path)]
    assert changed == [claude, mcpctl.local_file]
    mcpctl("sync", "--check", "--client", CLIENTS)

    mcpctl("set", "a", "clients+=claude-code", "-s", "local")
    assert mcpctl.files() == before


def test_a_client_that_can_disable_gets_it_disabled_in_this_project(mcpctl, scope):
    mcpctl("set", "a", "clients-=codex", "-s", "local")
    assert entries("codex", mcpctl.project / ".codex/config.toml")["a"]["enabled"] is False
    assert entries("codex").get("a") == ({"command": "true"} if scope == "user" else None)


@pytest.mark.parametrize("launcher", ["true", "false"])
def test_where_git_tracks_the_only_place_it_fails(mcpctl, scope, launcher):
    mcpctl("add", "other", "-s", "project", "--", "true")
    mcpctl("set", "a", f"launcher={launcher}")
    mcpctl.commit()
    for command in (["set", "a", "clients-=codex", "-s", "local"], ["sync", "--client", CLIENTS]):
        said = mcpctl(*command, code=4).err
        assert "error: codex can still use 'a'" in said and "launcher" not in said
    assert mcpctl.git("status", "--short") == ""
