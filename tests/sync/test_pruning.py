"""A missing source prunes nothing, and --prune removes what is left."""

import json
import os
import shutil
import sys

import pytest
from support.clients import EVERY_CLIENT, actions, entries, user_file
from support.machine import write


def source(mcpctl, scope):
    return getattr(mcpctl, f"{scope}_file")


@pytest.mark.parametrize("scope", ["user", "project", "local"])
def test_a_missing_source_prunes_nothing_until_told(mcpctl, scope):
    mcpctl("add", "a", "-s", scope, "--", "my-server")
    synced = {
        key for key, action in actions(mcpctl("sync", EVERY_CLIENT, "--json")).items() if action == "added"
    }
    source(mcpctl, scope).unlink()
    before = mcpctl.snapshot()
    result = mcpctl("sync", EVERY_CLIENT, "--force", "--json")
    assert actions(result) == dict.fromkeys(synced, "skipped") and result.outcomes["a"][1] == "source-missing"
    assert result.err.count(f"{source(mcpctl, scope)} went missing") == 1 and "--prune" in result.err
    mcpctl("sync", "--check")
    mcpctl("sync", "--check", "--strict", code=1)
    assert mcpctl.snapshot() == before
    synced.discard(("copilot", "a") if scope == "project" else None)  # Its entry is Claude Code's.
    assert actions(mcpctl("sync", EVERY_CLIENT, "--prune", "--json")) == dict.fromkeys(synced, "removed")
    assert not any(b"my-server" in content for content in mcpctl.files().values())
    assert "nothing to check" in mcpctl("sync", "--check", "--strict", code=1).err


def test_a_dead_link_above_the_user_file_prunes_nothing(mcpctl):
    del os.environ["MCPCTL_HOME"]
    disk = mcpctl.base / "disk"
    disk.mkdir()
    (mcpctl.home / ".config").symlink_to(disk)
    mcpctl("add", "a", "-s", "user", "--", "x")
    mcpctl("sync", "--client", "cursor")
    disk.rename(mcpctl.base / "unmounted")
    assert "went missing" in mcpctl("sync").err
    assert "leads to no folder" in mcpctl("add", "b", "-s", "user", "--", "x", code=1).err
    assert not disk.exists()
    assert list(entries("cursor")) == ["a"]


def test_a_source_made_anew_prunes_nothing_that_went_missing_with_the_old_one(mcpctl):
    mcpctl("add", "a", "-s", "user", "--", "x")
    mcpctl("sync", "--client", "cursor")
    saved = mcpctl.user_file.read_text()
    mcpctl.user_file.unlink()
    for line, left in (("add b -s user -- x", ["a", "b"]), ("remove b -s user", ["a"])):
        mcpctl(*line.split())
        mcpctl("sync")
        assert list(entries("cursor")) == left
    for text, left in ((saved, ["a"]), ("", [])):
        write(mcpctl.user_file, text)
        mcpctl("sync")
        assert list(entries("cursor")) == left


def test_an_old_branch_keeps_its_file_even_after_mcpctl_once_removed_the_source(repository):
    mcpctl = repository
    write(mcpctl.project / ".mcp.json", {"mcpServers": {"db": {"type": "stdio", "command": "npx"}}})
    mcpctl.commit()
    mcpctl.git("branch", "old")
    mcpctl("import", "--client", "claude-code")
    mcpctl("trust", "--yes")
    mcpctl.commit()
    mcpctl("remove", "db", "-s", "project")
    mcpctl.git("checkout", "-q", ".")
    mcpctl("sync")
    mcpctl.git("checkout", "-q", "old")
    assert mcpctl("sync", "--json").outcomes == {"db": ("skipped", "source-missing")}
    assert mcpctl.git("status", "-s") == ""


def test_a_personal_entry_that_never_had_a_local_file_is_pruned(mcpctl):
    mcpctl("add", "team", "-s", "project", "--", "x")
    write(mcpctl.user_file, 'mcpctl.disabled_tools = ["*"]\n')
    mcpctl("sync", "--client", "claude-code")
    assert "team" in user_file("claude-code").read_text()
    write(mcpctl.project_file, "")
    mcpctl("sync")
    assert not user_file("claude-code").exists()


@pytest.mark.usefixtures("no_sync")
def test_prune_clears_a_fresh_clone_of_what_nothing_declares_and_no_user_file(repository):
    mcpctl, path = repository, repository.project / ".cursor/mcp.json"
    write(user_file("cursor"), {"mcpServers": {"by-hand": {"command": "x"}}})
    for name in ("kept", "dropped", "off"):
        mcpctl("add", name, "-s", "project", "--", "x")
    mcpctl("sync")
    mcpctl("remove", "dropped", "-s", "project")
    mcpctl("disable", "off", "-s", "project")
    mcpctl.commit()
    shutil.rmtree(mcpctl.project / ".mcpctl")
    assert "not declared: dropped." in mcpctl("sync", "--check", code=1).err
    mcpctl("sync", "--check", "--strict", code=1)
    assert "'dropped'" in mcpctl("sync", "--strict", code=4).err
    assert list(entries("cursor", path)) == ["dropped", "kept"]  # No commit has declared the first.
    mcpctl("sync", "--prune")
    assert list(entries("cursor", path)) == ["kept"] and list(entries("cursor")) == ["by-hand"]
    mcpctl("sync", "--check", "--strict")
    mcpctl("undo")
    assert "dropped" in entries("cursor", path)


@pytest.mark.parametrize("scope", ["user", "project", "local"])
@pytest.mark.parametrize("flags", [[], ["--prune"]])
def test_an_invalid_entry_holds_back_itself_alone(mcpctl, scope, flags):
    for name in ("broken", "retired"):
        mcpctl("add", name, "-s", scope, "--", "x")
    mcpctl("sync", "--client", "cursor")
    path = user_file("cursor") if scope == "user" else mcpctl.project / ".cursor/mcp.json"
    before = entries("cursor", path)
    write(source(mcpctl, scope), "[mcp_servers.broken]\ncommand = 1\n")
    mcpctl("sync", "--client", "cursor", *flags, code=5)
    assert entries("cursor", path) == {"broken": before["broken"]}


def test_a_fault_of_one_person_does_not_keep_a_server_in_the_teams_file(repository):
    mcpctl, path = repository, repository.project / ".cursor/mcp.json"
    for name in ("kept", "retired"):
        mcpctl("add", name, "-s", "project", "--", "x")
    mcpctl("sync", "--client", "cursor")
    mcpctl.commit()
    write(mcpctl.local_file, "[mcp_servers.retired]\ncommand = 1\n")
    mcpctl("remove", "retired", "-s", "project", "--no-sync")
    mcpctl("sync", "--client", "cursor", code=5)
    assert list(entries("cursor", path)) == ["kept"]


@pytest.mark.parametrize("patching", ["set retired env.FOLDER=drafts -s local", "disable retired"])
def test_a_patch_whose_server_was_retired_is_one_warning_with_its_cure(mcpctl, patching):
    for name in ("kept", "retired"):
        mcpctl("add", name, "-s", "project", "--", sys.executable)
    mcpctl("sync", "--client", "claude-code")
    mcpctl(*patching.split())
    write(mcpctl.project_file, f"[mcp_servers.kept]\ncommand = '{sys.executable}'\n")
    [warning] = mcpctl("sync").err.splitlines()
    assert not any(b"retired" in text for path, text in mcpctl.files().items() if path != mcpctl.local_file)
    for command in ("status", "validate", "sync --check --strict", "export --client cursor", "list"):
        assert mcpctl(*command.split()).err.count("retired") <= 2  # Once as its name, and once in the cure.
    mcpctl(*warning.split("To remove it: mcpctl ")[1].split())
    assert "--force" not in warning and mcpctl("sync").err == ""


def test_an_entry_that_was_deleted_in_the_client_comes_back_with_one_warning(mcpctl):
    for name in "ab":
        mcpctl("add", name, "-s", "user", "--", "x")
    assert mcpctl("sync", "--client", "cursor,gemini").err == ""
    for client in ("cursor", "gemini"):
        write(user_file(client), json.dumps({"mcpServers": {}}))
    [warning] = mcpctl("sync").err.splitlines()
    assert "deleted in gemini, cursor, and put back: 'a', 'b'" in warning and "clients-=" in warning
    assert list(entries("cursor")) == ["a", "b"] and mcpctl("sync").err == ""
