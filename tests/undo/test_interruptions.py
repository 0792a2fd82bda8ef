"""A command to several clients is killed before each of its changes to the disk."""

import itertools
import os
import shutil

import pytest
from support.clients import user_file
from support.crashing import run_until_killed
from support.machine import write

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="crashes are forked")

SYNC = ["sync", "--client", "codex,claude-code,cursor"]


@pytest.fixture
def restore(repository):
    """The next sync adds, updates, prunes, creates a file and deletes one. Returns the way back to now."""
    mcpctl, saved = repository, repository.base.with_name(repository.base.name + "-saved")
    write(user_file("codex"), "# Mine.\nmodel = 'm'\n")
    write(user_file("claude-code"), {"mcpServers": {"theirs": {"command": "t"}}})
    for line in ("add a -s user -- x", "add gone -s project -- x", "sync --client codex,claude-code"):
        mcpctl(*line.split())
    for line in ("add a -s user -- x 2", "remove gone -s project", "add mine -- x", "history --clear"):
        mcpctl(*line.split())
    shutil.copytree(mcpctl.base, saved)

    def back():
        shutil.rmtree(mcpctl.base)
        shutil.copytree(saved, mcpctl.base)
        mcpctl.enter()

    return back


def state(mcpctl):
    return mcpctl.files(), mcpctl("status", "--json", *SYNC[1:]).json["servers"]


def each_kill(mcpctl, start_anew, *command):
    for step in itertools.count(1):
        start_anew()
        if not run_until_killed(mcpctl, step, *command):
            return
        assert ".cursor" not in mcpctl.git("status", "-s")  # It has a personal entry.
        yield step


@pytest.mark.slow
def test_running_it_again_completes_it_and_undo_takes_back_both_runs(repository, restore):
    mcpctl, old = repository, state(repository)
    mcpctl(*SYNC)
    new, seen = state(mcpctl), set()
    for step in each_kill(mcpctl, restore, *SYNC):
        seen.add(str(mcpctl.files()))
        mcpctl(*SYNC)
        assert state(mcpctl) == new, step
        for _ in mcpctl("history", "--json").json:
            mcpctl("undo")
        assert state(mcpctl) == old, step
    assert len(seen) == 7  # Before the first of the six files, and after each.


@pytest.mark.slow
def test_undo_takes_back_the_part_that_was_done(repository, restore):
    mcpctl, old, states = repository, state(repository), set()
    for step in each_kill(mcpctl, restore, *SYNC):
        states.update(each["state"] for each in mcpctl("history", "--json").json)
        mcpctl("undo")
        assert state(mcpctl) == old, step
    assert states == {"interrupted"}


@pytest.mark.slow
def test_a_killed_undo_is_completed_by_the_next(repository, restore):
    mcpctl, old = repository, state(repository)

    def synced():
        restore()
        mcpctl(*SYNC)

    steps = 0
    for steps in each_kill(mcpctl, synced, "undo"):
        assert "Undoing 1:" in mcpctl("undo").err
        assert state(mcpctl) == old, steps
    assert steps > 20
