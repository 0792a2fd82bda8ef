"""A client's own allow and deny lists, as the user's settings have them. tests/real has the managed ones."""

import json
import re

import pytest
from support.clients import entries, user_file
from support.machine import write
from support.team import GATE, found

URL = "https://wiki.example/mcp"


@pytest.fixture
def claudes(mcpctl):
    return lambda **lists: write(mcpctl.home / ".claude/settings.json", lists)


def states(mcpctl, client):
    return {row.split("\t")[3] for row in mcpctl("status", "--client", client).out.splitlines()}


@pytest.mark.parametrize("scope", ["user", "local"])
@pytest.mark.parametrize(
    "lists",
    [
        {"deniedMcpServers": [{"serverUrl": "https://WIKI.example"}]},
        {"allowedMcpServers": [{"serverName": "wiki"}, {"serverUrl": "https://other.example/*"}]},
    ],
)
def test_no_launcher_gets_around_a_denial(mcpctl, claudes, lists, scope):
    mcpctl("add", "wiki", URL, "-s", scope, "-H", "X-Key: ${secret:wiki}")
    mcpctl("sync", "--client", "claude-code")
    assert "wiki" in user_file("claude-code").read_text()
    file = claudes(**lists)
    assert str(file) in mcpctl("sync", "--force").err
    assert mcpctl("export", "--client", "claude-code", code=4).json == {"mcpServers": {}}
    assert not user_file("claude-code").exists() and states(mcpctl, "claude-code") == {"blocked"}


def test_a_teams_launcher_is_switched_off_for_this_person_instead(repository, claudes):
    author = found(repository, ["claude-code"])
    author("add", "wiki", URL, "-s", "project", "-H", "X-Key: ${secret:wiki}")
    author("sync", "--client", "claude-code")
    author.commit()
    claudes(deniedMcpServers=[{"serverUrl": "https://*.example/*"}])
    author("sync")
    [project] = json.loads(user_file("claude-code").read_text())["projects"].values()
    assert project["disabledMcpServers"] == ["wiki"] and "blocked" in states(author, "claude-code")
    assert author.git("status", "-s") == ""
    author(*GATE)
    claudes()
    author("sync")
    assert not user_file("claude-code").exists()


def test_an_allowed_entry_is_not_traded_for_a_blocked_one(mcpctl, claudes):
    allowed = [{"serverCommand": ["server", "--fast"]}]
    claudes(allowedMcpServers=allowed)
    mcpctl("add", "wiki", "-s", "user", "--", "server", "--fast")
    assert mcpctl("sync", "--client", "claude-code").err == ""
    assert "Ask the administrator" in mcpctl("set", "wiki", "launcher=true").err
    said = mcpctl("sync", code=4).err
    assert entries("claude-code")["wiki"]["command"] == "server"
    mcpctl("sync", "--force")
    assert states(mcpctl, "claude-code") == {"blocked"}
    claudes(allowedMcpServers=[*allowed, json.loads(re.search(r"to add (\{.*\})", said)[1])])
    assert mcpctl("sync").err == "" and "blocked" not in states(mcpctl, "claude-code")


@pytest.mark.parametrize(
    "settings",
    [
        {"chat.mcp.access": "none"},
        {"chat.mcp.deniedServers": [{"serverName": "wiki"}]},
        {"chat.mcp.allowedServers": [{"serverUrl": "https://other.example"}]},
    ],
)
def test_the_settings_of_vs_code(mcpctl, settings):
    mcpctl("add", "wiki", URL, "-s", "user")
    mcpctl("sync", "--client", "vscode")
    file = write(user_file("vscode").with_name("settings.json"), settings)
    [row] = mcpctl("status", "--client", "vscode", "--json").json["servers"]
    assert str(file) in row["blocked"]
