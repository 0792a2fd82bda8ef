"""2,000 seeded calls through `serve`, while its servers crash, hang, rotate their tokens and are edited."""

import json
import os
import random
import signal
from collections import Counter
from contextlib import suppress

import psutil
import pytest
from support.machine import write
from support.plain_web import PlainWeb, running
from support.servers import is_running, wait_for
from support.talker import through

CALLS, AT_ONCE = 2000, 8
LOCAL = ("a", "b", "c")


class Storm:
    def __init__(self, mcpctl, plain, remote):
        self.mcpctl, self.remote, self.random = mcpctl, remote, random.Random(30)
        self.token = mcpctl.base / "token"
        self.rotate()
        mcpctl("secret", "set", "k", "--", "cat", self.token)
        mcpctl("add", "web", remote.url, "-s", "user", "-H", "Authorization: Bearer ${secret:k}")
        self.servers = {name: plain(name, flags="-s user") for name in LOCAL}
        mcpctl.spawn("lock", "c")
        for name in (*LOCAL, "web"):
            mcpctl("set", name, "tool_timeout_sec=1")
        self.processes = set()

    def next_call(self):
        name, fate = self.random.choice([*LOCAL, "web"]), self.random.random()
        if name == "web":
            return "web__do", {"hang_up": 1} if fate < 0.01 else {"wait": 1} if fate < 0.015 else {}
        return f"{name}__{'die' if fate < 0.005 else 'wait' if fate < 0.01 else 'echo'}", {"until": "never"}

    def strikes(self):
        """One that returns a function is taken back by that."""
        return [self.rotate, self.end_session, self.kill, self.freeze, self.edit, self.switch, self.damage]

    def rotate(self):
        token = f"token-{self.random.getrandbits(64)}"
        os.replace(write(self.token.with_suffix(".new"), token), self.token)
        self.remote.token = token

    def end_session(self):
        self.remote.session += 1

    def kill(self, number=signal.SIGKILL):
        pid = self.servers[self.random.choice(LOCAL)].events("start")[-1]["pid"]
        for process in [each for each in self.processes if each.pid == pid]:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def freeze(self):
        self.kill(signal.SIGSTOP)

    def edit(self):
        self.mcpctl("set", self.random.choice(LOCAL), f"env.N={self.random.random()}")

    def switch(self):
        name = self.random.choice([*LOCAL, "web"])
        self.mcpctl("disable", name)
        return lambda: self.mcpctl("enable", name)

    def damage(self):
        whole = self.mcpctl.user_file.read_text()
        write(self.mcpctl.user_file, whole + "[oops")
        return lambda: write(self.mcpctl.user_file, whole)


@pytest.mark.slow
def test_each_call_gets_one_answer_and_runs_once_at_most_and_no_process_is_left(mcpctl, plain):
    with running(PlainWeb()) as remote:
        storm, numbers, undo = Storm(mcpctl, plain, remote), [], None
        strikes = storm.strikes() * 6
        storm.random.shuffle(strikes)
        with through("serve") as talker:
            talker.tools()
            for mark in range(CALLS):
                if mark % 48 == 0:
                    storm.processes |= {*psutil.Process(talker.process.pid).children(recursive=True)}
                    undo = strikes.pop()()
                elif mark % 48 == 12 and undo:
                    undo()
                elif mark % 48 == 24 and "failed" in talker.statuses().values():
                    talker.begin("tools/call", name="mcpctl", arguments={"action": "refresh"})
                name, arguments = storm.next_call()
                numbers.append(talker.begin("tools/call", name=name, arguments=arguments | {"mark": mark}))
                talker.until(lambda: sum(each not in talker.replies for each in numbers[-200:]) < AT_ONCE)
            results = [talker.reply(number)["result"] for number in numbers]
            for name in (*LOCAL, "web"):
                mcpctl("set", name, "tool_timeout_sec=100")
            wait_for(lambda: set(talker.statuses("refresh").values()) == {"ok"})
            for tool in ("a__echo", "b__echo", "c__echo", "web__do"):
                talker.text(tool)
            storm.processes |= {*psutil.Process(talker.process.pid).children(recursive=True)}
        remote.go.set()
    talker.hear_the_rest()
    assert {talker.answer_counts[number] for number in numbers} == {1}
    heard = [*remote.calls, *(call for server in storm.servers.values() for call in server.events("call"))]
    runs = Counter(call["mark"] for call in heard if call.get("mark") is not None)
    succeeded = [mark for mark, result in enumerate(results) if not result.get("isError")]
    assert set(runs.values()) == {1} and set(succeeded) <= runs.keys()
    assert all(json.loads(results[mark]["content"][0]["text"])["mark"] == mark for mark in succeeded)
    assert 0 < len(succeeded) < CALLS and not strikes
    assert talker.process.returncode == 0 and "Traceback" not in talker.stderr
    wait_for(lambda: not any(is_running(each.pid) for each in storm.processes))
    for server in storm.servers.values():
        server.assert_all_gone()
    print(f"{len(succeeded)} succeeded, with {len(storm.processes)} processes")
