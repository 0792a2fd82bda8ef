"""In a tracked file, git says what is mcpctl's, and no person's ledger does."""

import json

import pytest
from support.clients import entries
from support.machine import servers_in, write
from support.team import cloning, found

from mcpctl.clients.registry import all_clients

WITH_PROJECT_FILES = [each.id for each in all_clients() if each.project_files]


@pytest.fixture
def author(repository):
    return found(repository, ["cursor"], "one", "two")


def in_cursor(person):
    return entries("cursor", person.project / ".cursor/mcp.json")


def edit_by_hand(person, name, **keys):
    path = person.project / ".cursor/mcp.json"
    data = json.loads(path.read_text())
    data["mcpServers"].setdefault(name, {}).update(keys)
    write(path, data)


def joining(author, *flags):
    teammate = cloning(author, "teammate", *flags)
    teammate("trust", "one", "two", "--yes")
    return teammate


@pytest.mark.parametrize("edit", [[], ["--no-sync"]])
def test_what_a_pull_brings_is_no_edit_in_any_client(repository, edit):
    author = found(repository, WITH_PROJECT_FILES, "one", "two")
    teammate = joining(author)
    teammate("sync")
    author.enter()("set", "one", "args+=v2", "env.GONE=1", "env.FROM=${SOMEWHERE}")
    author.commit()
    teammate.enter().git("pull", "-q")
    teammate("trust", "one", "--yes")
    changes = ["set", "one", "args+=v3", "command=other", "--unset", "env.GONE", "--unset", "env.FROM"]
    teammate(*changes, *edit)
    teammate("sync")
    teammate.commit()
    author.enter()(*changes)
    author.commit()
    assert author.git("rev-parse", "HEAD:") == teammate.enter().git("rev-parse", "HEAD:")
    assert not any(b"GONE" in text or b"SOMEWHERE" in text for text in teammate.files().values())


@pytest.mark.parametrize("depth", [[], ["--depth=1"]])
def test_a_new_clone_retires_and_replaces_without_force(author, depth):
    teammate = joining(author, *depth)
    teammate("remove", "one", "--scope", "project", "--no-sync")
    teammate("add", "two", "--scope", "project", "--no-sync", "--", "other")
    teammate("sync")
    assert list(servers_in(teammate.project_file)) == list(in_cursor(teammate)) == ["two"]
    assert in_cursor(teammate)["two"]["command"] == "other"
    teammate("undo")
    assert list(in_cursor(teammate)) == ["one", "two"]


def test_a_server_that_was_retired_commits_ago_goes_and_a_hand_written_one_stays(author):
    edit_by_hand(author, "by-hand", command="mine")
    author("remove", "one", "--scope", "project", "--no-sync")
    author.commit()
    author.commit()
    teammate = cloning(author, "teammate")
    teammate("sync")
    assert list(in_cursor(teammate)) == ["two", "by-hand"]


@pytest.mark.parametrize("edit", ["remove one", "disable one", "set one clients=codex"])
def test_an_entry_that_git_has_brought_back_goes_again(author, edit):
    for _ in range(2):
        author(*edit.split(), "--scope", "project")
        assert list(in_cursor(author)) == ["two"]
        author.git("checkout", "-q", ".")


def test_nothing_counts_as_retired_once_the_team_has_left_mcpctl(author):
    author.git("rm", "-q", ".mcp.toml")
    author.commit()
    teammate = cloning(author, "teammate")
    assert teammate("sync").err == "" and teammate.git("status", "-s") == ""


@pytest.mark.parametrize("is_staged", [False, True])
def test_an_uncommitted_hand_edit_is_protected(author, is_staged):
    teammate = joining(author)
    for name in ("one", "two"):
        edit_by_hand(teammate, name, args=["mine"])
    if is_staged:
        teammate.git("add", "-A")
    teammate("set", "one", "args+=v2", "--no-sync")
    teammate("remove", "two", "--scope", "project", "--no-sync")
    outcomes = teammate("sync", "--json", code=4).outcomes
    assert outcomes == dict.fromkeys(["one", "two"], ("refused", "modified"))
    assert [each["args"] for each in in_cursor(teammate).values()] == [["mine"]] * 2


def test_an_uncommitted_entry_of_the_teams_file_is_protected(author):
    teammate = joining(author)
    write(teammate.project_file, teammate.project_file.read_text().replace('"one"]', '"mine"]'))
    teammate("remove", "one", "--scope", "project", code=4)
    teammate("add", "one", "--scope", "project", "--", "other", code=4)
    teammate("remove", "two", "--scope", "project", "--owner", "installer", code=4)


@pytest.mark.parametrize("is_committed", [False, True])
def test_added_keys_outlast_a_teammates_change_and_declared_ones_do_not(author, is_committed):
    author("set", "one", "env.DECLARED=1")
    author.commit()
    teammate = joining(author)
    edit_by_hand(teammate, "one", autoApprove=["read"], env={"DECLARED": "1", "ADDED": "2"})
    if is_committed:
        teammate.commit()
    teammate("set", "one", "args+=v2", "--unset", "env.DECLARED")
    entry = in_cursor(teammate)["one"]
    assert (entry["args"], entry["env"], entry["autoApprove"]) == (["one", "v2"], {"ADDED": "2"}, ["read"])


def test_a_name_comes_off_a_clients_off_list_in_any_clone(repository):
    author, path = found(repository, ["claude-code", "qwen"], "one", "two"), ".qwen/settings.json"
    author("set", "one", "clients=claude-code")
    author.commit()
    assert json.loads((author.project / path).read_text())["mcp"]["excluded"] == ["one"]
    teammate = joining(author)
    teammate("set", "one", "--unset", "clients")
    assert not json.loads((teammate.project / path).read_text()).get("mcp", {}).get("excluded")
