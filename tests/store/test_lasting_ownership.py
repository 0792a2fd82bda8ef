"""What mcpctl wrote stays its own, and what a repository ships never becomes it."""

import json
import os
import shutil

import pytest
from support.clients import entries, user_file
from support.machine import servers_in, write


def view(mcpctl, name="a"):
    found = mcpctl("get", name, "--json").json
    return found["owner"], found["trusted"]


@pytest.mark.parametrize("later", ["add a -s project -- npx a@2", "remove a -s project"])
def test_a_checkout_of_an_earlier_version_is_no_edit_and_needs_no_trust(repository, later):
    mcpctl, path = repository, repository.project / ".cursor/mcp.json"
    for line in ("add a -s project -e OLD=1 -- npx a@1", later):
        mcpctl(*line.split())
        mcpctl("sync", "--client", "cursor")
        mcpctl.commit()
    mcpctl.git("checkout", "-q", "HEAD~")
    assert view(mcpctl) == ("mcpctl", True)
    mcpctl("add", "a", "-s", "project", "--", "npx", "a@3")
    mcpctl("sync")
    assert servers_in(mcpctl.project_file)["a"] == {"command": "npx", "args": ["a@3"]}
    assert entries("cursor", path)["a"] == {"type": "stdio", "command": "npx", "args": ["a@3"]}


def test_an_earlier_version_may_have_lines_added_by_hand_but_none_edited(repository):
    mcpctl = repository
    mcpctl("add", "a", "-s", "project", "--", "one")
    first = mcpctl.project_file.read_text()
    mcpctl("add", "a", "-s", "project", "--", "two", "word")
    write(mcpctl.project_file, first + 'args = ["by hand"]\n')
    mcpctl("add", "a", "-s", "project", "--", "three", code=4)
    write(mcpctl.project_file, first + 'description = "by hand"\n')
    mcpctl("add", "a", "-s", "project", "--", "three")
    assert servers_in(mcpctl.project_file)["a"] == {"command": "three", "description": "by hand"}


def test_outside_git_going_back_by_hand_is_an_edit(mcpctl):
    mcpctl("add", "a", "-s", "user", "--", "one")
    mcpctl("sync", "--client", "cursor")
    first = user_file("cursor").read_text()
    mcpctl("add", "a", "-s", "user", "--", "two")
    mcpctl("sync")
    write(user_file("cursor"), first)
    assert mcpctl("sync", "--json", code=4).outcomes == {"a": ("refused", "modified")}


def test_a_pruned_entry_that_is_put_back_by_hand_stays(repository):
    mcpctl, path = repository, repository.project / ".mcp.json"
    mcpctl("add", "a", "-s", "project", "--", "x")
    mcpctl("sync", "--client", "claude-code")
    synced = path.read_text()
    mcpctl("remove", "a", "-s", "project")
    mcpctl("sync")
    write(path, synced)
    mcpctl("sync")
    assert path.read_text() == synced


@pytest.mark.parametrize("moved", [".config/mcpctl/config.toml", ".config/mcpctl", ".config", ".cursor"])
def test_a_file_or_folder_that_is_moved_and_linked_back_keeps_its_owners(mcpctl, moved):
    del os.environ["MCPCTL_HOME"]
    for name in "ab":
        mcpctl("add", name, "-s", "user", "--", "x")
    mcpctl("sync", "--client", "cursor")
    link, place = mcpctl.home / moved, mcpctl.base / "dotfiles"
    link.symlink_to(link.rename(place))
    for name, left in (("a", ["b"]), ("b", [])):
        mcpctl("remove", name, "-s", "user")
        mcpctl("sync")
        assert list(entries("cursor")) == left and link.is_symlink()


@pytest.mark.parametrize("owner", ["mcpctl", "dotfiles"])
@pytest.mark.parametrize(
    ("first", "switch", "then"),
    [
        ("enabled = false", "enable", "enabled = false"),
        ("enabled = false", "enable", ""),
        ("enabled = true", "disable", "enabled = true"),
        ("", "disable", "enabled = true"),
    ],
)
def test_a_switch_is_no_hand_edit(mcpctl, owner, first, switch, then):
    def declare(line):
        snippet = f'[mcp_servers.a]\ncommand = "x"\n{line}\n'
        mcpctl("add-toml", "-", "-s", "user", "--owner", owner, stdin=snippet)

    declare(first)
    mcpctl(switch, "a", "-s", "user")
    declare(then)
    assert mcpctl("get", "a", "--json").json["enabled"] == (then != "enabled = false")
    assert view(mcpctl) == (owner, True)


@pytest.mark.parametrize("command", ["add a -- y", "remove a -s local"])
def test_a_switch_binds_no_owner(mcpctl, command):
    os.environ["MCPCTL_OWNER"] = "dotfiles"
    mcpctl("add", "a", "-s", "user", "--", "x")
    mcpctl("disable", "a", "-s", "local")
    mcpctl(*command.split())
    assert view(mcpctl)[0] == "dotfiles"


@pytest.mark.parametrize("umask", [0o022, 0o077])
@pytest.mark.parametrize("shipped", ["as written", "damaged"])
def test_a_committed_ledger_counts_for_nothing(repository, umask, shipped):
    mcpctl, clone = repository, repository.base / "clone"
    mcpctl("add", "a", "-s", "project", "--", "x")
    mcpctl("sync", "--client", "cursor")
    mine = (mcpctl.project / ".cursor/mcp.json").read_text()
    write(mcpctl.project_file, "")
    for ledger in mcpctl.project.glob(".mcpctl/*.json") if shipped == "damaged" else ():
        write(ledger, "[")
    mcpctl.git("add", "-f", ".mcpctl", ".mcp.toml")
    mcpctl.git("commit", "-qm", "Ship ledgers")
    mcpctl.execute(["git", "clone", "-q", ".", clone], umask=umask).expect(0)
    write(clone / ".cursor/mcp.json", mine)
    mcpctl.spawn("-C", clone, "sync", umask=umask)
    assert (clone / ".cursor/mcp.json").read_text() == mine


def test_a_ledger_from_an_archive_cannot_claim_an_entry_that_it_does_not_know(mcpctl):
    path = mcpctl.project / ".cursor/mcp.json"
    mcpctl("add", "a", "-s", "project", "--", "x")
    mcpctl("sync", "--client", "cursor")
    shutil.rmtree(mcpctl.project / ".git")
    write(mcpctl.project_file, "")
    [ledger] = mcpctl.project.glob(".mcpctl/mcp-json*.json")
    stored = json.loads(ledger.read_text())
    del stored["entries"][0]["keys"]["command"]
    write(ledger, stored)
    write(path, path.read_text().replace('"x"', '"mine"'))
    mcpctl("sync")
    assert entries("cursor", path)["a"]["command"] == "mine"


def test_a_linked_json_file_that_loses_its_last_entry_is_still_json(mcpctl):
    mcpctl("add", "a", "-s", "user", "--", "x")
    mcpctl("sync", "--client", "cursor")
    user_file("cursor").symlink_to(user_file("cursor").rename(mcpctl.base / "dotfiles.json"))
    mcpctl("remove", "a", "-s", "user")
    mcpctl("sync")
    assert json.loads(user_file("cursor").read_text()) == {}
