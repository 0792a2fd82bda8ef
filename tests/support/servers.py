"""Starts the test servers, and reads what they saw."""

import json
import shlex
import socket
import sys
import time
from contextlib import contextmanager
from urllib.request import urlopen

import psutil

from support.forks import ForkedServer
from support.machine import PATIENCE, SUPPORT

BROWSER = f"{shlex.join([sys.executable, str(SUPPORT / 'browser.py')])} %s"


def wait_for(condition, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Logged:
    def __init__(self, log):
        self.log = log

    def events(self, name):
        lines = self.log.read_text().splitlines(keepends=True) if self.log.exists() else []
        return [event for line in lines if line[-1] == "\n" and (event := json.loads(line))["event"] == name]


class Plain(Logged):
    def __init__(self, log, *quirks):
        super().__init__(log)
        self.command = [sys.executable, str(SUPPORT / "plain_server.py"), str(log), *quirks]

    def offer(self, *tools, **described):
        """With the quirk `tools-from-file`. It says nothing of the change."""
        simple = [
            {"name": n, "description": d, "inputSchema": {"type": "object"}} for n, d in described.items()
        ]
        self.log.with_name(self.log.name + ".tools").write_text(json.dumps([*tools, *simple]))

    def switch(self, name):
        """The file by which it crashes at its start (`crash`), stops listing (`hang`), or goes on (`go`)."""
        return self.log.with_name(f"{self.log.name}.{name}")

    def heard(self):
        return [event["message"] for event in self.events("heard")]

    def assert_all_gone(self):
        pids = [event["pid"] for event in self.events("start") + self.events("grandchild")]
        assert pids
        deadline = time.monotonic() + 30  # SIGKILL takes effect a moment after it is sent.
        while any(map(is_running, pids)) and time.monotonic() < deadline:
            time.sleep(0.02)
        assert not any(map(is_running, pids))


def sdk_command(log):
    return [sys.executable, str(SUPPORT / "sdk_server.py"), str(log), "stdio"]


class Web(Logged):
    def __init__(self, log, kind):
        super().__init__(log)
        self.kind, self.port = kind, 0
        self.start()
        self.base = f"http://127.0.0.1:{self.port}"
        self.url = f"{self.base}/{'sse' if kind == 'sse' else 'mcp'}"
        self.flags = ["--url", self.url, *["--transport", "sse"] * (kind == "sse")]

    def start(self):
        self.server = ForkedServer("sdk_server", self.log, self.kind, port=self.port)
        self.port = self.server.port

    def stop(self):
        self.server.stop()

    def control(self, **knobs):
        urlopen(f"{self.base}/control", json.dumps(knobs).encode()).close()


@contextmanager
def feature_server(transport, protocol="both"):
    """Gives its URL, or for stdio its command."""
    if transport == "stdio":
        yield [sys.executable, str(SUPPORT / "feature_server.py"), protocol]
        return
    server = ForkedServer("feature_server", protocol)
    try:
        yield f"http://127.0.0.1:{server.port}/mcp"
    finally:
        server.stop()


def flags_for(address):
    return ["--url", address] if isinstance(address, str) else ["--", *address]
