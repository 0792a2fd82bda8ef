import json
import os
import shutil

import pytest
from support.clients import EVERY_CLIENT, actions, entries, user_file
from support.machine import servers_in, write

COMMENTED = """\ufeff# My servers.\r
\r
# Why a.\r
[mcp_servers.a]   # odd spacing\r
command = 'x'  # the program\r
since = 2024-05-06T07:08:09Z\r
\r
[mcp_servers.b]\r
command = "y\""""


def owners(mcpctl):
    return {each["name"]: (each["owner"], each["trusted"]) for each in mcpctl("list", "--json").json}


@pytest.mark.parametrize(
    "command",
    [
        "add new -- x",
        "add a --adopt -- other word",
        "remove a --force",
        "remove b --all --force",
        "disable a",
        "disable b --scope user",
        "add-toml ../snippet.toml --scope project",
        "import --client cursor",
        f"sync {EVERY_CLIENT} --force",
    ],
)
def test_undo_gives_back_every_byte_and_owner_and_a_redo_the_commands(repository, command):
    mcpctl = repository
    write(mcpctl.user_file, COMMENTED)
    write(mcpctl.local_file, COMMENTED)
    write(mcpctl.base / "snippet.toml", '# New.\n[mcp_servers.c]\ncommand = "z"\n')
    write(user_file("cursor"), '{"mcpServers":{"a":{ /* mine */ "url":"https://h"},"d":{"command":"d"},}}')
    write(mcpctl.project / ".cursor/mcp.json", '{"mcpServers": {"e": {"command": "e"}}}')
    if command.startswith("import"):
        mcpctl.user_file.unlink()
    mcpctl("trust", "a", "b", "--yes")

    def state():
        return mcpctl.files(), owners(mcpctl), mcpctl("status", "--json").json, mcpctl.git("status", "-s")

    before = state()
    mcpctl(*command.split())
    after = state()
    assert after[0] != before[0]
    assert mcpctl("undo", "--dry-run", "--json").json["diffs"] and state() == after
    mcpctl("undo")
    assert state() == before
    mcpctl("undo", 2)
    assert state() == after


def test_repeating_it_walks_back_to_nothing(mcpctl):
    assert "nothing to undo" in mcpctl("undo").err
    for name in "abc":
        mcpctl("add", name, "--", "x")
    for left in (["a", "b"], ["a"], []):
        mcpctl("undo")
        assert list(owners(mcpctl)) == left
    before = mcpctl.snapshot()
    assert mcpctl("undo", "--json").json["changes"] == []
    assert "undone already" in mcpctl("undo", 2).err
    assert "no command 99" in mcpctl("undo", 99, code=3).err
    assert mcpctl.snapshot() == before


def test_a_redo_is_the_latest_command_again(mcpctl):
    mcpctl("add", "a", "--", "x")
    mcpctl("undo")
    mcpctl("add", "b", "--", "x")
    mcpctl("undo", 2)
    for left in (["b"], []):
        mcpctl("undo")
        assert list(owners(mcpctl)) == left
    assert "nothing to undo" in mcpctl("undo").err


def test_whatever_else_changed_since_stays_and_comments_come_back(mcpctl):
    write(mcpctl.user_file, COMMENTED)
    original = servers_in(mcpctl.user_file)
    mcpctl("remove", "a", "--scope", "user", "--force")
    write(mcpctl.user_file, mcpctl.user_file.read_bytes() + b"\r\n# By hand.\r\n[other]\r\n")
    mcpctl("add", "later", "--scope", "user", "--", "x")
    assert mcpctl("undo", 1, "--json").outcomes == {"a": ("added", None)}
    assert servers_in(mcpctl.user_file) == original | {"later": {"command": "x"}}
    text = mcpctl.user_file.read_bytes().decode()
    assert "# Why a.\r\n[mcp_servers.a]   # odd spacing\r\ncommand = 'x'  # the program\r\n" in text
    assert "# By hand.\r\n[other]" in text


@pytest.mark.parametrize("others", [("", ""), ('"z": {},\n', ""), ("", ',\n"z": {}')])
def test_a_json_entry_comes_back_as_it_was_written(mcpctl, others):
    entry = '{\n  // Why.\n  "command": "x", /* and how */ "args": [ "1" ],\n}'
    path = write(
        mcpctl.project / ".cursor/mcp.json", f'{{"mcpServers": {{\n{others[0]}"a": {entry}{others[1]}\n}}}}'
    )
    mcpctl("add", "z", "-s", "project", "--", "z")
    mcpctl("sync", "--prune", "--adopt")
    write(path, "// Later.\n" + path.read_text())
    mcpctl("undo")
    assert entry in path.read_text() and path.read_text().startswith("// Later.")


def test_a_clients_own_changes_stay_in_its_file_and_on_its_list(mcpctl):
    path, project = write(user_file("claude-code"), {"starts": 1}), str(mcpctl.project)
    mcpctl("add", "a", "--scope", "user", "--", "x")
    mcpctl("disable", "a")
    mcpctl("sync")
    data = json.loads(path.read_text())
    data["projects"][project]["disabledMcpServers"].append("theirs")
    write(path, data | {"starts": 2})
    mcpctl("undo")
    assert json.loads(path.read_text()) == {
        "starts": 2,
        "projects": {project: {"disabledMcpServers": ["theirs"]}},
    }


def test_an_entry_that_was_changed_since_is_refused_and_then_no_file_changes(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "x")
    mcpctl("sync", "--client", "codex,cursor")
    write(user_file("cursor"), user_file("cursor").read_text().replace('"x"', '"by hand"'))
    before = mcpctl.snapshot()
    result = mcpctl("undo", "--json", code=4)
    assert actions(result) == {("codex", "a"): "skipped", ("cursor", "a"): "refused"}
    assert "--force" in result.err and mcpctl.snapshot() == before
    mcpctl("undo", "--force")
    assert entries("codex") == entries("cursor") == {}
    mcpctl("undo", 3)
    assert entries("cursor")["a"]["command"] == "by hand"


def test_a_client_that_only_the_command_made_is_not_found_afterwards(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "x")
    mcpctl("sync", EVERY_CLIENT)
    mcpctl("undo")
    assert os.listdir(mcpctl.home) == ["mcpctl"]


def test_the_trust_that_a_command_gave_goes_with_it(mcpctl):
    mcpctl("add", "a", "--scope", "project", "--", "x", "1")
    mcpctl("add", "a", "--scope", "project", "--", "x", "2")
    second = mcpctl.project_file.read_text()
    mcpctl("undo")
    assert owners(mcpctl) == {"a": ("mcpctl", True)}
    write(mcpctl.project_file, second)
    assert owners(mcpctl) == {"a": ("mcpctl", False)}


def test_personal_entries_that_come_back_are_hidden_again(repository):
    mcpctl = repository
    mcpctl("add", "team", "--scope", "project", "--", "x")
    mcpctl("add", "mine", "--", "private")
    mcpctl("sync", "--client", "cursor")
    mcpctl("remove", "mine")
    mcpctl("sync")
    assert ".cursor" in mcpctl.git("status", "-s")
    mcpctl("undo")
    assert "mine" in entries("cursor", mcpctl.project / ".cursor/mcp.json")
    assert ".cursor" not in mcpctl.git("status", "-s")


def test_a_project_that_is_gone_does_not_block_the_way_back(mcpctl):
    other = mcpctl.base / "other"
    other.mkdir()
    mcpctl("add", "a", "--", "x")
    mcpctl("-C", other, "add", "b", "--", "x")
    mcpctl("-C", other, "remove", "b")
    shutil.rmtree(other)
    for _ in range(2):
        assert "is gone" in mcpctl("undo").err
    mcpctl("undo")
    assert not other.exists() and not mcpctl.local_file.exists()


def test_undo_after_the_file_was_moved_and_linked_leaves_no_dangling_link(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "x")
    mcpctl.user_file.symlink_to(mcpctl.user_file.rename(mcpctl.home / "dotfiles.toml"))
    mcpctl("undo")
    assert mcpctl("list", "--json").json == []


def test_on_a_branch_without_the_entry_it_takes_neither_its_owner_nor_its_trust(repository):
    mcpctl = repository
    mcpctl.commit()
    mcpctl("add", "a", "--scope", "project", "--", "x")
    mcpctl.commit()
    mcpctl.git("checkout", "-q", "HEAD~")
    assert "no file changes" in mcpctl("undo").err
    mcpctl.git("checkout", "-q", "-")
    assert owners(mcpctl) == {"a": ("mcpctl", True)}


@pytest.mark.parametrize("which", [[], ["2"]])
def test_what_was_undone_on_the_wrong_branch_can_still_be_undone_on_the_right_one(repository, which):
    mcpctl = repository
    for name in ("a", "b"):
        mcpctl("add", name, "--scope", "project", "--", "x")
        mcpctl.commit()
    mcpctl.git("checkout", "-q", "HEAD~")
    mcpctl("undo")
    assert "Undoing 1" in mcpctl("undo", "--dry-run").err
    mcpctl.git("checkout", "-q", "-")
    assert "Undoing 2" in mcpctl("undo", *which).err
    assert owners(mcpctl) == {"a": ("mcpctl", True)}
    assert "undone already" in mcpctl("undo", "2").err


def test_it_says_when_it_makes_a_file_that_another_branch_has(repository):
    mcpctl = repository
    mcpctl.commit()
    for name in ("a", "b"):
        mcpctl("add", name, "--scope", "project", "--", "x")
    mcpctl("remove", "b", "--scope", "project")
    mcpctl.commit()
    assert "made anew" not in mcpctl("undo", "--dry-run").err
    mcpctl.git("checkout", "-q", "HEAD~")
    assert f"{mcpctl.project_file} was gone, and is made anew" in mcpctl("undo").err


def test_a_redo_does_not_bring_back_trust_that_was_revoked(mcpctl):
    mcpctl("add", "a", "--scope", "project", "--", "x")
    for line in ("trust --revoke", "undo", "undo 2"):
        mcpctl(*line.split())
    assert owners(mcpctl) == {"a": ("mcpctl", False)}


def test_it_calls_each_entry_by_the_scope_that_sync_did(mcpctl):
    for scope in ("user", "project", "local"):
        mcpctl("add", scope, "--scope", scope, "--", "x")
    mcpctl("sync", "--client", "cursor,claude-code")
    assert [change["scope"] == change["name"] for change in mcpctl("undo", "--json").json["changes"]] == [
        True
    ] * 6
