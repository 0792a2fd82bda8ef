"""A command is killed, fails or is overtaken at each of its changes to the disk, and stays one unit."""

import itertools
import json
import os

import pytest
from support.clients import entries, user_file
from support.crashing import (
    at_step,
    checkpoint,
    fail,
    kill,
    outcome_of,
    run_until_killed,
    start_disturbed,
)
from support.machine import finish, write
from support.servers import wait_for

from mcpctl.config.paths import find_paths
from mcpctl.state.state import State

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not hasattr(os, "fork"), reason="crashes are forked")]

COMMANDS = {
    "rename": ([], "rename a b"),
    "move": ([], "move a local"),
    "remove": ([], "remove a --all"),
    "undo": (["rename a b"], "undo"),
}


@pytest.fixture
def server(repository, plain):
    """A user's server with a lock and a local filter, in three clients' files and two more of the project."""
    write(user_file("claude-code"), {"mcpServers": {"theirs": {"command": "t"}}})
    log = plain("a", flags="-s user")
    for line in ("lock", "set a disabled_tools=erase -s local", "sync --client claude-code,cursor"):
        repository(*line.split())
    return log


def whole(mcpctl):
    """All that the next command finds, which is the first to look at what was left."""
    servers = mcpctl("list", "--json").json
    locks = {
        path: path.read_bytes()
        for path in mcpctl.base.rglob("*.lock")
        if path.is_file() and path.stat().st_size
    }
    left = [path for path in mcpctl.base.rglob("*-tmp") if not {"mcpctl", ".git"} & {*path.parts}]
    assert not left and mcpctl.git("status", "-s") == ""
    return servers, mcpctl.files(), locks


@pytest.mark.parametrize("disturb", [kill, fail])
@pytest.mark.parametrize("name", COMMANDS)
def test_at_every_write_it_is_all_or_nothing(repository, server, name, disturb):
    mcpctl, (earlier, line) = repository, COMMANDS[name]
    for each in earlier:
        mcpctl(*each.split())
    back, old = checkpoint(mcpctl), whole(mcpctl)
    mcpctl(*line.split())
    new, outcomes = whole(mcpctl), set()
    for step in itertools.count(1):
        back()
        code = outcome_of(mcpctl, start_disturbed(mcpctl, at_step(step), disturb, *line.split()))
        if code is None:
            break
        now = whole(mcpctl)
        if disturb is fail and now not in (old, new):  # One client was left out, as it could not be written.
            assert (code, now[0], now[2]) == (4 * (name in ("remove", "undo")), new[0], new[2]), step
            mcpctl("sync")
            outcomes.add("one client")
        else:
            assert now == (old if code == 1 else new if code == 0 else now) and now in (old, new), step
            outcomes.add("old" if now == old else "new")
        mcpctl("sync", "--check")
    # The copy of a lock is written after the command has ended, so a kill can leave the new state too.
    assert step > 30 and outcomes | {"new"} == (
        {"old", "new"} if disturb is kill else {"old", "new", "one client"}
    )


def second_file(event, args):
    return event == "os.rename" and str(args[1]).endswith(".mcp.local.toml")


def killed_halfway(mcpctl):
    """The user's file has the new name, and the filter is still on the old one."""
    outcome_of(mcpctl, start_disturbed(mcpctl, second_file, kill, "rename", "a", "b"))
    assert "servers.b" in mcpctl.user_file.read_text() and "servers.a" in mcpctl.local_file.read_text()


def test_a_launcher_rolls_it_back_before_it_starts_anything(repository, server):
    mcpctl, starts = repository, len(server.events("start"))
    killed_halfway(mcpctl)
    assert "`mcpctl rename a b` was not finished" in mcpctl.spawn("run", "b", code=3).err
    assert len(server.events("start")) == starts
    assert "withheld" in mcpctl("call", "a", "erase", code=4).err


@pytest.mark.parametrize("damage", [lambda text: text[:200], lambda text: text.replace('"TOML"', '"other"')])
def test_nothing_starts_while_the_record_of_a_killed_command_is_damaged(repository, server, damage):
    mcpctl, pending = repository, repository.state / "history" / "pending.json"
    killed_halfway(mcpctl)
    write(pending, damage(pending.read_text()))
    before = mcpctl.snapshot()
    assert "pending.json" in mcpctl("call", "b", "erase", code=5).err
    assert mcpctl.snapshot() == before


def test_a_killed_rollback_is_taken_up_again(repository, server):
    mcpctl, old = repository, whole(repository)
    killed_halfway(mcpctl)
    back = checkpoint(mcpctl)
    for step in itertools.count(1):
        back()
        if not run_until_killed(mcpctl, step, "list"):
            break
        assert whole(mcpctl) == old, step
    assert step > 10


def test_what_others_wrote_after_the_kill_stays(repository, server):
    mcpctl, path = repository, user_file("claude-code")

    def last_step(event, args):
        return event == "os.rename" and str(args[0]).endswith("pending.json")

    outcome_of(mcpctl, start_disturbed(mcpctl, last_step, kill, "rename", "a", "b"))
    write(path, json.loads(path.read_text()) | {"starts": 2})
    write(mcpctl.user_file, "# By hand.\n\n" + mcpctl.user_file.read_text())
    mcpctl("sync", "--check")
    assert set(entries("claude-code")) == {"theirs", "a"} and json.loads(path.read_text())["starts"] == 2
    assert mcpctl.user_file.read_text().startswith("# By hand.\n\n[mcp_servers.a]")


def test_a_reader_waits_for_a_command_that_is_halfway(repository, server):
    mcpctl, (paused, go_on) = repository, (repository.base / name for name in ("paused", "go-on"))
    os.environ["MCPCTL_LOCK_TIMEOUT"] = "120"

    def pause():
        paused.touch()
        wait_for(go_on.exists)

    def waits_for_the_lock(event, args):
        return event == "open" and str(args[0]).endswith("history.lock")

    writer = start_disturbed(mcpctl, second_file, pause, "rename", "a", "b")
    wait_for(paused.exists)
    reader = start_disturbed(mcpctl, waits_for_the_lock, go_on.touch, "call", "b", "erase")
    code = outcome_of(mcpctl, reader)
    go_on.touch()
    assert (code, outcome_of(mcpctl, writer)) == (4, 0)


RIVALS = {"set": "set a disabled_tools+=report -s local", "lock": "lock a"}


def assert_nothing_is_stranded(mcpctl, rival, succeeded, name):
    servers = mcpctl("list", "--json").json
    assert len(servers) == (name != "remove")
    mcpctl("validate", "--strict")
    mcpctl("sync", "--check")
    assert "not-declared" not in mcpctl("lock", "--check", "--json", code=None).out
    for each in servers:
        withheld = ["erase", "report"] if succeeded and rival == "set" else ["erase"]
        assert each["config"]["disabled_tools"] == withheld
        if succeeded or rival == "set":
            assert State(find_paths()).entry(each["name"]).is_locked


@pytest.fixture
def race(repository, server, name, rival):
    """The two command lines. `lock` has something to do, and `undo` takes back a move."""
    mcpctl, line = repository, COMMANDS[name][1]
    os.environ["MCPCTL_LOCK_TIMEOUT"] = "120"
    if rival == "lock":
        mcpctl("undo", 2)
    if name == "undo":
        mcpctl("move", "a", "local")
        line = f"undo {mcpctl('history', '--json').json[0]['id']}"
    return line.split(), RIVALS[rival].split()


@pytest.mark.parametrize("rival", RIVALS)
@pytest.mark.parametrize("name", COMMANDS)
def test_a_race_strands_neither_a_filter_nor_a_lock(repository, race, name, rival):
    mcpctl, back = repository, checkpoint(repository)

    def has_planned(event, args):
        return event == "open" and str(args[0]).endswith("history.lock")

    def overtaken(slower, faster):
        """The faster one runs from start to end, between the slower one's plan and its commit."""
        said = mcpctl.base / "code"
        pid = start_disturbed(
            mcpctl, has_planned, lambda: write(said, str(mcpctl.spawn(*faster, code=None).code)), *slower
        )
        return [outcome_of(mcpctl, pid), int(said.read_text())]

    def side_by_side():
        return [finish(each).expect(None).code for each in [mcpctl.start(*words) for words in race]]

    for run in (lambda: overtaken(*race), lambda: overtaken(*race[::-1])[::-1], side_by_side):
        back()
        codes = run()
        assert 0 in codes
        assert_nothing_is_stranded(mcpctl, rival, codes[1] == 0, name)
