"""What is personal reaches a client whose project file git tracks, and in that project alone."""

import json
import os

import pytest
from support.clients import entries, user_file
from support.machine import write
from support.started import started

LOCAL = "mcpctl-local"


@pytest.fixture
def team(repository, plain):
    """A project whose client files are committed, and another beside it."""

    def set_up(client):
        plain("team", flags="-s project")
        repository("sync", "--client", client)
        repository.commit()
        (repository.base / "other/.git").mkdir(parents=True)
        return repository.base / "other"

    return set_up


def tools(client, name, folder=None):
    with started(client, entries(client)[name], folder) as talker:
        return list(talker.tools())


@pytest.mark.slow
@pytest.mark.parametrize("client", ["codex", "cursor", "copilot"])
def test_a_local_server_is_served_in_its_project_alone(repository, plain, team, client):
    other = team(client + ",claude-code" * (client == "copilot"))
    os.environ["SOURCE"] = "pa$$w"
    server = plain("mine", flags="-e VALUE=${SOURCE}")
    plain("for-another", flags="--client zed")
    assert repository.git("status", "--porcelain") == ""
    assert {name.partition("__")[0] for name in tools(client, LOCAL)} == {"mine", "mcpctl"}
    assert server.events("start")[0]["env"]["VALUE"] == "pa$$w"
    assert tools(client, LOCAL, other) == []
    assert repository("check", "mine", "--client", client, "--json").json[0]["status"] == "ok"
    repository("disable", "mine")
    assert not entries(client)


def test_the_entry_stays_while_any_project_needs_it(repository, team):
    mcpctl, other = repository, team("codex")
    write(other / ".codex/config.toml", "# By hand.\n")
    mcpctl.git("-C", other, "init", "-q")
    assert mcpctl("add", "--json", "a", "--", "true").json["clients"][0]["action"] == "added"
    mcpctl("-C", other, "add", "b", "--", "true")
    assert "mcpctl-local" not in mcpctl("status").text + mcpctl("import", "--all").text
    mcpctl("remove", "a")
    mcpctl("sync")
    mcpctl("sync", "--scope", "user")
    assert list(entries("codex")) == [LOCAL]
    mcpctl("-C", other, "remove", "b")
    assert not user_file("codex").exists()
    mcpctl("undo", len(mcpctl("history", "--json").json))
    assert list(entries("codex")) == [LOCAL]


def test_a_repository_that_ships_a_local_file_gets_nothing_started(repository, plain, team):
    other = team("codex")
    server = plain("mine")
    write(other / ".mcp.local.toml", repository.local_file.read_text())
    assert tools("codex", LOCAL, other) == ["mcpctl_not_started"] and not server.events("start")


@pytest.mark.slow
def test_an_editor_that_starts_it_at_home_is_asked_for_its_folder(repository, plain, team):
    other = team("vscode")
    plain("mine")
    for folder, expected in ((repository.project, {"mine", "mcpctl"}), (other, set())):
        talker = started("vscode", entries("vscode")[LOCAL], repository.home)
        talker.answers["roots/list"] = {"roots": [{"uri": folder.as_uri()}]}
        with talker:
            assert {name.partition("__")[0] for name in talker.tools()} == expected


@pytest.mark.slow
@pytest.mark.parametrize("client", ["gemini", "codex"])
def test_a_patch_of_a_user_server_holds_in_its_project_alone(repository, plain, team, client):
    other = team(client)
    plain("a", flags="-s user")
    native, everything = (
        entries(client)["a"],
        [each["name"] for each in repository("tools", "a", "--json").json],
    )
    assert repository("set", "a", "disabled_tools=echo", "-s", "local").err == ""
    assert tools(client, "a") == [each for each in everything if each != "echo"] != everything
    assert repository("disable", "a", "-s", "local").err == ""
    assert tools(client, "a") == [] and "echo" in tools(client, "a", other)
    for shipped in ("enabled = false", 'args = ["other"]', "not TOML"):
        write(other / ".mcp.toml", f"[mcp_servers.a]\n{shipped}\n")
        assert "echo" in tools(client, "a", other)
    repository("-C", repository.home, "sync", "--check", "--client", client)
    repository("remove", "a", "-s", "local")
    assert entries(client)["a"] == native and repository.git("status", "--porcelain") == ""


def test_a_moved_project_is_mended_by_trust_and_leaves_nothing_in_claude_code(repository):
    mcpctl, moved = repository, repository.base / "moved"
    for line in ("add u -s user -- true", "add a -- true", "add b --launcher -- true", "disable u -s local"):
        mcpctl(*line.split())
    mcpctl("sync", "--client", "claude-code")
    before = user_file("claude-code").read_text()
    mcpctl.project.rename(moved)
    os.chdir(moved)
    mcpctl("trust", "a", "b", "--yes")
    assert json.loads(user_file("claude-code").read_text()) == json.loads(
        before.replace(str(mcpctl.project), str(moved))
    )
    mcpctl("sync", "--check")


@pytest.mark.parametrize("patch", [[], ["env.A=1"]])
def test_a_server_stays_off_after_a_sync_from_elsewhere_and_after_a_move(repository, patch):
    mcpctl = repository
    for line in ("add u -s user -- true", "sync --client gemini", "disable u -s local"):
        mcpctl(*line.split())
    if patch:
        mcpctl("set", "u", *patch, "-s", "local")
    mcpctl("-C", mcpctl.home, "sync")
    assert "--patched" in entries("gemini")["u"]["args"]
    os.chdir(mcpctl.project.rename(mcpctl.base / "moved"))
    mcpctl("sync", code=None)
    assert "--patched" in entries("gemini")["u"]["args"]
