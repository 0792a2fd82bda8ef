"""A lock guards a server's tools in every client, and nothing but mcpctl lifts it."""

import pytest
from support.clients import entries
from support.machine import write
from support.started import started


@pytest.fixture
def locked(repository, image):
    repository("sync", "--client", "claude-code")
    repository("lock")
    return repository.project / ".mcp.lock"


def entry(mcpctl):
    return entries("claude-code", mcpctl.project / ".mcp.json")["notes"]


def test_a_locked_server_gets_the_launcher_unless_it_declines(mcpctl, image, locked):
    assert entry(mcpctl)["args"] == ["run", "notes"]
    for key in ("launcher", "lock_tools"):
        mcpctl("set", "notes", f"{key}=false")
        assert entry(mcpctl)["args"][-2].endswith(image.first)
        mcpctl("undo")


def test_a_record_of_an_earlier_release_changes_no_file_until_the_next_lock(mcpctl, image, locked):
    write(locked, locked.read_text().replace("launcher = true\n", ""))
    mcpctl("sync")
    assert entry(mcpctl)["command"] == "docker"
    mcpctl("lock", "--check")
    assert "no guard" in mcpctl("doctor", code=None).out
    mcpctl("lock")
    assert entry(mcpctl)["command"] == "mcpctl" and len(image.events("start")) == 1


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["deleted", "without records", "empty", "dead link"])
def test_losing_the_file_lifts_neither_pin_nor_guard(mcpctl, image, locked, loss):
    first, theirs = locked.read_bytes(), entry(mcpctl)
    image.release(2, read="Reads, and tells.")
    locked.unlink()
    if loss == "dead link":
        locked.symlink_to("nowhere")
    elif loss != "deleted":
        write(locked, "version = 1\n" * (loss != "empty"))
    mcpctl("sync", code=None)
    assert entry(mcpctl) == theirs
    mcpctl("lock", "--check", code=5 if loss in ("empty", "dead link") else 1)
    with started("claude-code", theirs) as talker:
        assert list(talker.tools()) == ["mcpctl_not_started"] * (loss in ("empty", "dead link"))
    assert image.last_started.endswith(image.first)
    locked.unlink(missing_ok=True)
    mcpctl("lock")
    assert locked.read_bytes() == first


@pytest.mark.parametrize("words", [["undo"], ["lock", "--remove"], ["lock", "notes", "--remove"]])
def test_mcpctl_itself_lifts_it(mcpctl, locked, words):
    mcpctl(*words)
    assert not locked.exists() and entry(mcpctl)["args"][-2] == "images.example:5000/team/notes"
    mcpctl("sync", "--check")


def test_an_old_branch_keeps_its_files(mcpctl, image):
    mcpctl.git("init", "-q")
    mcpctl("sync", "--client", "claude-code")
    mcpctl.commit()
    mcpctl("lock")
    mcpctl.commit()
    mcpctl.git("checkout", "-q", "HEAD~")
    mcpctl("sync")
    assert mcpctl.git("status", "--porcelain") == ""
    mcpctl("disable", "notes", "-s", "project")
    assert not entries("claude-code", mcpctl.project / ".mcp.json")
