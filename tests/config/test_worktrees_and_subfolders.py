import json
import os
import shutil

import pytest
from support.clients import entries, user_file
from support.machine import servers_in, write
from support.servers import Plain


@pytest.fixture
def linked(repository):
    repository("add", "team", "-s", "project", "--", "x")
    repository("add", "mine", "-e", "A=main", "--", "x")
    return repository.worktree()


def views(mcpctl, folder):
    return {each["name"]: each for each in mcpctl("-C", folder, "list", "--json").json}


def in_claude(mcpctl):
    projects = json.loads(user_file("claude-code").read_text())["projects"]
    assert list(projects) == [str(mcpctl.project)]
    return projects[str(mcpctl.project)]


def sync_both(mcpctl, linked):
    """Neither may undo what the other did."""
    for flags in ([], ["--check"]):
        for folder in (linked, mcpctl.project):
            mcpctl("-C", folder, "sync", "--client", "claude-code", *flags)


def test_trust_is_shared_for_identical_entries_alone(repository, linked):
    mcpctl = repository
    assert views(mcpctl, linked)["team"]["trusted"]
    write(linked / ".mcp.toml", '[mcp_servers.team]\ncommand = "npx"\n')
    assert not views(mcpctl, linked)["team"]["trusted"]
    mcpctl("-C", linked, "trust", "--yes")
    shutil.copy(linked / ".mcp.toml", mcpctl.project_file)
    assert views(mcpctl, mcpctl.project)["team"]["trusted"]
    mcpctl("-C", linked, "trust", "team", "--revoke")
    assert not views(mcpctl, mcpctl.project)["team"]["trusted"]


@pytest.mark.parametrize(
    ("command", "left"), [("add team -s project -- y", ["y"]), ("remove team -s project", [])]
)
def test_what_mcpctl_wrote_in_the_main_checkout_is_its_own_in_a_worktree(repository, command, left):
    mcpctl = repository
    mcpctl("add", "team", "-s", "project", "--", "x")
    mcpctl("sync", "--client", "cursor")
    os.chdir(linked := mcpctl.worktree())
    mcpctl(*command.split())
    mcpctl("sync")
    assert [entry["command"] for entry in entries("cursor", linked / ".cursor/mcp.json").values()] == left


def test_a_folder_that_only_claims_to_be_a_worktree_gets_nothing(repository, linked):
    forged = shutil.copytree(linked, repository.base / "download")
    assert {name: each["trusted"] for name, each in views(repository, forged).items()} == {"team": False}


def test_the_main_checkouts_local_file_counts_below_the_worktrees_own(repository, linked):
    mcpctl = repository
    mine = views(mcpctl, linked)["mine"]
    assert (mine["path"], mine["owner"], mine["trusted"]) == (str(mcpctl.local_file), "mcpctl", True)
    mcpctl("-C", linked, "disable", "mine", "-s", "local")
    assert [views(mcpctl, each)["mine"]["enabled"] for each in (linked, mcpctl.project)] == [False, True]
    mcpctl("-C", linked, "validate", "--strict")
    mcpctl("-C", linked, "enable", "mine")
    assert not (linked / ".mcp.local.toml").exists()
    assert f"-C {mcpctl.project}" in mcpctl("-C", linked, "remove", "mine", code=3).err
    mcpctl("-C", linked, "add", "mine", "--", "own")
    assert views(mcpctl, linked)["mine"]["config"] == {"command": "own", "args": [], "env": {}}
    assert servers_in(mcpctl.local_file)["mine"]["command"] == "x"
    mcpctl("-C", linked, "remove", "mine", "--all")
    assert "mine" not in views(mcpctl, linked)


def test_claude_code_gets_every_checkouts_servers_in_one_place(repository, linked):
    mcpctl = repository
    mcpctl("add", "launched", "--launcher", "--", "x")
    mcpctl("-C", linked, "add", "own", "--launcher", "--", "x")
    sync_both(mcpctl, linked)
    servers = in_claude(mcpctl)["mcpServers"]
    assert servers.keys() == {"mine", "launched", "own"}
    assert servers["launched"]["args"] == ["run", "launched"]
    assert servers["own"]["args"] == ["run", "own", "-C", str(linked)]

    mcpctl.git("worktree", "remove", "--force", linked)
    assert mcpctl("sync", "--json").outcomes["own"] == ("skipped", "source-missing")
    mcpctl("sync", "--prune")
    assert in_claude(mcpctl)["mcpServers"].keys() == {"mine", "launched"}


@pytest.mark.parametrize("name", ["team", "mine"])
def test_a_worktrees_switch_lasts_in_claude_code_until_it_is_taken_back(repository, linked, name):
    mcpctl = repository
    for command, off in (("disable", [name]), ("enable", None)):
        mcpctl("-C", linked, command, name, "-s", "local")
        sync_both(mcpctl, linked)
        assert (
            in_claude(mcpctl).get("disabledMcpServers") == off and "mine" in in_claude(mcpctl)["mcpServers"]
        )


def test_a_worktree_cannot_replace_the_main_checkouts_server_in_claude_code(repository, linked):
    mcpctl = repository
    mcpctl("sync", "--client", "claude-code")
    shutil.copy(mcpctl.local_file, linked)
    sync_both(mcpctl, linked)
    mcpctl("-C", linked, "add", "mine", "--force", "--", "own")
    assert mcpctl("-C", linked, "sync", "--json", code=4).outcomes["mine"] == ("refused", "other-source")
    assert in_claude(mcpctl)["mcpServers"]["mine"]["command"] == "x"


@pytest.mark.slow
def test_commands_for_one_server_look_in_the_projects_above(mcpctl):
    server = Plain(mcpctl.base / "log")
    mcpctl("add", "top", "-s", "user", "--", "the-users")
    mcpctl("add", "top", "-s", "project", "--", *server.command)
    mcpctl("trust", "--revoke")
    write(mcpctl.project / "apps/.mcp.toml", "")
    os.chdir(write(mcpctl.project / "apps/web/.mcp.toml", 'mcp_servers.other.command = "x"\n').parent)
    assert "mcpctl trust top" in mcpctl.spawn("run", "top", code=4).err
    mcpctl("trust", "top", "--yes")
    for line in ("run top", "check top", "tools top", "call top echo"):
        mcpctl.spawn(*line.split())
    assert [start["cwd"] for start in server.events("start")] == [str(mcpctl.project)] * 4
    assert mcpctl("get", "top", "--json").json["path"] == str(mcpctl.project_file)
    assert mcpctl("get", "top", "-s", "user", "--json").json["config"]["command"] == "the-users"
    mcpctl("add", "top", "--", "nearest")
    assert mcpctl("get", "top", "--json").json["config"]["command"] == "nearest"


def test_the_search_ends_with_the_repository(mcpctl):
    mcpctl("add", "top", "-s", "project", "--", "x")
    (mcpctl.project / "vendored/.git").mkdir(parents=True)
    mcpctl("-C", "vendored", "get", "top", code=3)
