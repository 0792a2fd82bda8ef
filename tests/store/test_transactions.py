"""A command plans all its files and asks its questions before it writes any."""

import os

import pytest
from filelock import FileLock
from support.clients import actions, entries, user_file
from support.machine import finish, servers_in, write


def by_hand(**commands):
    servers = {name: {"command": command} for name, command in commands.items()}
    return write(user_file("cursor"), {"mcpServers": servers})


def commands():
    return {name: entry["command"] for name, entry in entries("cursor").items()}


def answer(terminal, word):
    terminal.sendline(word)
    terminal.read()
    return terminal.wait()


def asking(mcpctl, *args):
    terminal = mcpctl.terminal(*args)
    terminal.expect(r"\[y/N\]")
    return terminal


def declare(mcpctl, *names):
    for name in names:
        mcpctl("add", name, "--scope", "user", "--", "ours")


@pytest.mark.slow
def test_nothing_is_written_before_the_answer_and_a_no_leaves_the_rest_to_be_done(mcpctl):
    declare(mcpctl, "a", "b")
    by_hand(a="theirs")
    before = mcpctl.snapshot()
    terminal = asking(mcpctl, "sync", "--client", "codex,cursor")
    assert mcpctl.snapshot() == before
    assert answer(terminal, "n") == 4
    assert commands() == {"a": "theirs", "b": "ours"} and list(entries("codex")) == ["a", "b"]


@pytest.mark.slow
def test_a_yes_does_not_cover_an_entry_of_another_source(mcpctl):
    by_hand(a="theirs")
    mcpctl("sync", "--config", write(mcpctl.base / "other.toml", 'mcp_servers.b.command = "other"\n'))
    declare(mcpctl, "a", "b")
    terminal = asking(mcpctl, "sync")
    assert "'b'" not in terminal.before
    assert answer(terminal, "y") == 4
    assert commands() == {"a": "ours", "b": "other"}


@pytest.mark.slow
def test_a_yes_covers_neither_a_later_edit_nor_a_later_entry(mcpctl):
    declare(mcpctl, "a", "b", "c")
    by_hand(a="shown", b="shown")
    terminal = asking(mcpctl, "sync")
    by_hand(a="shown", b="edited meanwhile", c="added meanwhile")
    assert answer(terminal, "y") == 4
    assert commands() == {"a": "ours", "b": "edited meanwhile", "c": "added meanwhile"}


@pytest.mark.parametrize("held", ["config", "mcp-local"])
def test_no_file_is_written_unless_all_can_be_locked(mcpctl, held):
    for scope in ("user", "local"):
        mcpctl("add", "a", "--scope", scope, "--", "x")
    [lock] = mcpctl.base.glob(f"**/{held}-toml-*.json")
    os.environ["MCPCTL_LOCK_TIMEOUT"] = "0.1"
    with FileLock(lock.with_suffix(".lock")):
        assert "held the lock" in mcpctl.spawn("remove", "a", "--all", code=1).err
    assert "a" in servers_in(mcpctl.user_file) and "a" in servers_in(mcpctl.local_file)


@pytest.mark.slow
def test_syncs_that_name_their_clients_in_opposite_orders_do_not_wait_for_each_other(mcpctl):
    declare(mcpctl, "a")
    os.environ["MCPCTL_LOCK_TIMEOUT"] = "100"
    clients = ["codex", "cursor", "zed", "gemini"]
    runs = [mcpctl.start("sync", "--json", "--client", ",".join(clients[::step])) for step in (1, -1) * 4]
    done = [actions(finish(run).expect(0)) for run in runs]
    assert sum(action == "added" for each in done for action in each.values()) == len(clients)


def test_a_client_that_cannot_be_written_keeps_no_other_from_its_servers(mcpctl):
    declare(mcpctl, "a")
    write(mcpctl.home / ".codex", "a file, where its folder belongs")
    result = mcpctl("sync", "--client", "codex,cursor", "--json", code=1)
    assert (
        actions(result) == {("cursor", "a"): "added", ("codex", None): "failed"}
        and "cannot write" in result.err
    )
