"""A stdio server and a client that have no library, so that their own cost hides nothing of mcpctl's."""

import itertools
import json
import re
import subprocess
import sys
import time
from pathlib import Path

from harness import Case, write

SERVER = """
import json, os, sys
info = {"name": "bare", "version": "1"}
tools = [{"name": name, "inputSchema": {"type": "object"}} for name in ("echo", "erase", "die")]
results = {
    "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info},
    "tools/list": {"tools": tools},
    "tools/call": {"content": [{"type": "text", "text": "hello"}]},
}
for message in map(json.loads, sys.stdin):
    if message.get("params", {}).get("name") == "die":
        sys.exit("boom")
    if "id" in message:
        result = results.get(message["method"])
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"]} | outcome), flush=True)
"""


def declare(mcpctl, home, name, *flags, source=SERVER):
    server = [sys.executable, str(write(home / f"{name}.py", source))]
    subprocess.run(
        [mcpctl, "add", name, "-s", "user", *flags, "--", *server], check=True, capture_output=True
    )
    return server


def megabytes(pid):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


class Session:
    def __init__(self, *command):
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process, self._numbers = subprocess.Popen(command, **streams), itertools.count()

    def __enter__(self):
        self.ask(
            "initialize",
            protocolVersion="2025-11-25",
            capabilities={},
            clientInfo={"name": "b", "version": "1"},
        )
        self._send(method="notifications/initialized")
        return self

    def __exit__(self, *_):
        self.process.communicate()

    def _send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, method, **params):
        self._send(id=(number := next(self._numbers)), method=method, params=params)
        return next(each for each in map(json.loads, self.process.stdout) if each.get("id") == number)[
            "result"
        ]

    def call(self, tool, **arguments):
        return self.ask("tools/call", name=tool, arguments=arguments)

    def milliseconds(self, tool, **arguments):
        start = time.perf_counter()
        result = self.call(tool, **arguments)
        elapsed = time.perf_counter() - start
        assert not result.get("isError"), result
        return elapsed * 1000


class FirstListing(Case):
    """From the start of the process until a client has its tools."""

    def run(self):
        start = time.perf_counter()
        with Session(*self.command) as session:
            tools = session.ask("tools/list")["tools"]
            self.seconds.append(time.perf_counter() - start)
        assert not tools[0]["name"].startswith("mcpctl")
