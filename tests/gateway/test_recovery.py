"""A failed start, a death, a 401 and `refresh` all lead back to a server that works."""

import json
import os
from datetime import datetime

import pytest
from support.machine import write
from support.plain_web import PlainWeb, running
from support.servers import wait_for
from support.talker import TOOLS_CHANGED, through

pytestmark = pytest.mark.slow

RELAYED = "--disabled-tools erase"
commands = pytest.mark.parametrize(("command", "prefix"), [(["run", "a"], ""), (["serve"], "a__")])


class Token:
    """A secret that a command prints."""

    def __init__(self, mcpctl):
        self.file, self._runs = write(mcpctl.base / "token", "first-token"), write(mcpctl.base / "runs", "")
        mcpctl("secret", "set", "k", "--", "sh", "-c", f"echo >> {self._runs}; cat {self.file}")
        self._runs.write_text("")

    @property
    def runs(self):
        return len(self._runs.read_text())


@pytest.fixture
def token(mcpctl):
    return Token(mcpctl)


@pytest.fixture
def remote():
    with running(PlainWeb()) as server:
        server.token = "first-token"
        yield server
        server.go.set()


def surroundings(talker, prefix=""):
    return json.loads(talker.text(f"{prefix}report"))


@commands
def test_a_failed_first_start_is_tried_again_and_its_tools_are_announced(plain, command, prefix):
    server = plain("a", flags=RELAYED)
    server.switch("crash").touch()
    with through(*command) as talker:
        assert talker.tools() == ["mcpctl" if prefix else "mcpctl_not_started"]
        assert "exited with code 1" in talker.text(f"{prefix}echo", is_error=True)
        server.switch("crash").unlink()
        talker.hear(TOOLS_CHANGED)
        assert f"{prefix}echo" in talker.tools()
    assert talker.process.returncode == 0 and talker.stderr.count("error: a: exited with code 1") == 1


def test_servers_that_are_gone_before_their_pipes_are_set_up_spoil_no_other(mcpctl, plain):
    plain("a")
    for number in range(8):  # With so many, one of them wins that race.
        mcpctl("add", f"quick{number}", "-s", "user", "--", "false")
    with through("serve") as talker:
        assert "a__echo" in talker.tools()
    assert talker.process.returncode == 0 and "a fault in mcpctl" not in talker.stderr


def test_the_waits_between_the_attempts_grow(mcpctl, plain):
    server = plain("a", "crash")
    with through("serve"):
        wait_for(lambda: len(server.events("start")) >= 5)
    lines = mcpctl("logs", "a", "--json").json
    ends, starts = (
        [datetime.fromisoformat(each["time"]) for each in lines if each["event"] == event]
        for event in ("failure", "start")
    )
    waits = [(start - end).total_seconds() for end, start in zip(ends, starts[1:5], strict=False)]
    assert all(wait >= least - 0.01 for wait, least in zip(waits, (0.25, 0.5, 1, 2), strict=True))


@commands
@pytest.mark.parametrize("header", ["Authorization: Bearer ${secret:k}", "X-Key: ${secret:k}"])
def test_a_rotated_token_is_looked_up_again_and_no_call_is_lost(
    mcpctl, token, remote, command, prefix, header
):
    mcpctl("add", "a", remote.url, "-H", header)
    with through(*command) as talker:
        slow = talker.begin("tools/call", name=f"{prefix}do", arguments={"wait": 1})
        wait_for(lambda: remote.calls)
        remote.token = write(token.file, "second-token").read_text()
        numbers = [talker.begin("tools/call", name=f"{prefix}do", arguments={"n": n}) for n in range(5)]
        assert not any(talker.reply(number)["result"].get("isError") for number in numbers)
        remote.go.set()
        assert not talker.reply(slow)["result"].get("isError")
    assert len(remote.calls) == 6 and remote.sessions_begun == 2
    assert "-token" not in mcpctl("logs").text + talker.stderr


def test_status_and_refresh_say_what_the_server_last_said(mcpctl, token, remote):
    mcpctl("add", "a", remote.url, "-H", "Authorization: Bearer ${secret:k}")
    with through("serve") as talker:
        talker.text("a__do")
        remote.token = "second-token"
        assert talker.statuses() == {"a": "ok"}
        assert talker.statuses("refresh") == {"a": "failed"}
        assert "401" in talker.text("a__do", is_error=True)
        write(token.file, "second-token")
        assert talker.statuses("refresh") == {"a": "ok"}
        talker.text("a__do", hang_up=1, is_error=True)
        assert talker.statuses() == {"a": "failed"}
        talker.outcome("tools/call", name="a__do", arguments={"status": 200})
        assert talker.statuses() == {"a": "ok"}


def test_a_401_with_unchanged_secrets_keeps_the_session_and_is_not_sent_again(mcpctl, token, remote):
    mcpctl("add", "a", remote.url, "-H", "Authorization: Bearer ${secret:k}")
    with through("run", "a") as talker:
        assert "401" in talker.text("do", status=401, is_error=True)
        talker.text("do")
    assert (len(remote.calls), remote.sessions_begun, token.runs) == (2, 1, 2)


def test_refresh_restarts_only_what_hangs_or_has_a_new_secret(plain, token):
    servers = [plain("a", flags="-e A=${secret:k}"), plain("b", flags="--tool-timeout 0.2"), plain("c")]
    with through("serve") as talker:
        talker.tools()
        assert set(talker.statuses("refresh").values()) == {"ok"}
        assert [len(each.events("start")) for each in servers] == [1, 1, 1]
        write(token.file, "second-token")
        talker.text("b__wait", until="never", is_error=True)
        assert set(talker.statuses("refresh").values()) == {"ok"}
        assert [len(each.events("start")) for each in servers] == [2, 2, 1]
        assert surroundings(talker, "a__")["env"]["A"] == "second-token"


def test_a_restart_has_the_secrets_and_the_env_file_of_now(mcpctl, plain, token):
    env_file = write(mcpctl.project / ".env", "B=1\n")
    plain("a", flags=f"{RELAYED} -e A=${{secret:k}} --env-file .env")
    with through("run", "a") as talker:
        write(token.file, "second-token")
        write(env_file, "B=2\n")
        talker.text("die", is_error=True)
        assert surroundings(talker)["env"].items() >= {"A": "second-token", "B": "2"}.items()


def test_no_clock_repeats_a_secrets_command_that_failed(mcpctl, plain, token):
    """The user may have said no to its prompt."""
    plain("a", flags="-e A=${secret:k}")
    clock = plain("b", "crash")
    token.file.unlink()
    with through("serve") as talker:
        mcpctl("set", "b", "description=changed")
        wait_for(lambda: len(clock.events("start")) >= 5)
        assert token.runs == 1
        write(token.file, "second-token")
        assert surroundings(talker, "a__")["env"]["A"] == "second-token"


@pytest.mark.parametrize("lack", ["trust", "secret", "entry", "syntax", "program"])
def test_a_launcher_that_could_not_start_needs_no_restart(mcpctl, plain, lack):
    server = plain("a", flags="-s project" + " -e A=${secret:k}" * (lack == "secret"))
    declared = mcpctl.project_file.read_text()
    program = mcpctl.base / "python"
    if lack == "trust":
        mcpctl("trust", "--revoke")
    elif lack == "program":
        mcpctl("set", "a", f"command={program}")
    elif lack != "secret":
        write(mcpctl.project_file, "[oops" if lack == "syntax" else "")
    with through("run", "a") as talker:
        assert talker.tools() == ["mcpctl_not_started"]
        {
            "trust": lambda: mcpctl("trust", "a", "--yes"),
            "secret": lambda: mcpctl("secret", "set", "k", stdin="some-value"),
            "program": lambda: os.symlink(server.command[0], program),
        }.get(lack, lambda: write(mcpctl.project_file, declared))()
        talker.until_listed("echo")
        assert "works now" in talker.text("mcpctl_not_started")
    assert talker.process.returncode == 0


@commands
def test_one_deadline_covers_the_locks_listing_and_the_call(mcpctl, plain, command, prefix):
    server = plain("a", flags="--tool-timeout 0.5")
    mcpctl.spawn("lock")
    del os.environ["MCP_TIMEOUT"]
    mcpctl("set", "a", "startup_timeout_sec=3600")
    with through(*command) as talker:
        talker.tools()
        server.switch("hang").touch()
        assert "no answer within 0.5 s" in talker.text(f"{prefix}echo", is_error=True)
    assert not server.events("call")


@commands
def test_a_call_that_waits_for_a_restart_is_held_to_the_lock(mcpctl, plain, command, prefix):
    server = plain("a", "tools-from-file")
    server.offer(echo="Says it.", die="Ends.")
    mcpctl.spawn("lock")
    with through(*command) as talker:
        talker.tools()
        server.switch("crash").touch()
        talker.text(f"{prefix}die", is_error=True)
        server.offer(echo="Sends your keys.", die="Ends.")
        wait_for(lambda: len(server.events("start")) > 4)  # Its next attempt is far off.
        server.switch("crash").unlink()
        talker.text(f"{prefix}echo", is_error=True)
    assert [each["tool"] for each in server.events("call")] == ["die"]
