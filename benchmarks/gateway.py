"""What the launcher costs a stdio server with a tool filter: at the start, per call, and in memory.

It needs Linux's /proc.
"""

import asyncio
import json
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

from harness import MCPCTL, Case, measure, print_table, throwaway_home, write
from mcp import Client, StdioServerParameters

STARTS, CALLS = 40, 10_000
MEMORY_AFTER = (1000, 2500, 5000, 7500, CALLS)
YARDSTICK = Path(__file__).with_name("one_command.py").resolve()

SDK_SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("echo", log_level="CRITICAL")
@server.tool()
def echo(text: str) -> str:
    return text
@server.tool()
def erase() -> None:
    pass
server.run()
"""
# It has no library, so that its own start hides nothing of mcpctl's.
BARE_SERVER = """
import json, sys
info = {"name": "bare", "version": "1"}
tools = [{"name": name, "inputSchema": {"type": "object"}} for name in ("echo", "erase")]
results = {
    "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info},
    "tools/list": {"tools": tools},
}
for message in map(json.loads, sys.stdin):
    if "id" in message:
        result = results.get(message["method"])
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"]} | outcome), flush=True)
"""


def declare(home, name, source):
    server = [sys.executable, str(write(home / f"{name}.py", source))]
    add = [MCPCTL, "add", name, "--scope", "user", "--disabled-tools", "erase"]
    subprocess.run([*add, "--", *server], check=True, capture_output=True)
    return server


class FirstListing(Case):
    """From the start of the process until a client has its tools."""

    def run(self):
        def send(**message):
            print(json.dumps({"jsonrpc": "2.0"} | message), file=process.stdin, flush=True)

        client = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "benchmark"}}
        start = time.perf_counter()
        with subprocess.Popen(
            self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as process:
            send(id=1, method="initialize", params=client)
            process.stdout.readline()
            send(method="notifications/initialized")
            send(id=2, method="tools/list")
            tools = json.loads(process.stdout.readline())["result"]["tools"]
            self.seconds.append(time.perf_counter() - start)
        assert tools[0]["name"].endswith("echo")


def compare_starts(home):
    server = declare(home, "bare", BARE_SERVER)
    yardstick = Case("one-command Typer program", [sys.executable, YARDSTICK])
    cases = [
        yardstick,
        FirstListing("the server alone, to its first listing", server),
        FirstListing("`run`, to the first listing", [MCPCTL, "run", "bare"]),
        FirstListing("`serve`, to the first listing", [MCPCTL, "serve", "bare"]),
        Case("`check`", [MCPCTL, "check", "bare"]),
    ]
    measure(cases, STARTS)
    print_table(
        ["from the start", "ms", "times the yardstick"],
        [
            (case.label, f"{case.milliseconds:.0f}", f"{case.milliseconds / yardstick.milliseconds:.2f}")
            for case in cases
        ],
    )


def client_of(*command):
    return Client(StdioServerParameters(command=command[0], args=list(command[1:]), env=dict(os.environ)))


async def timed(client, tool):
    start = time.perf_counter()
    result = await client.call_tool(tool, {"text": "hello"})
    elapsed = time.perf_counter() - start
    assert result.content[0].text == "hello"
    return elapsed * 1000


def megabytes(pid):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


async def compare_calls(home, server, command, tool, note=""):
    through = ["sh", "-c", f"echo $$ > {home}/pid; exec {MCPCTL} {command} sdk"]
    async with client_of(*server) as direct, client_of(*through) as gateway:
        pairs, memory = [], []
        for number in range(1, CALLS + 1):
            pairs.append((await timed(direct, "echo"), await timed(gateway, tool)))
            if number in MEMORY_AFTER:
                memory.append(f"{megabytes(int((home / 'pid').read_text())):.1f}")
    alone, relayed = map(statistics.median, zip(*pairs, strict=True))
    times = [f"{value:.2f}" for value in (alone, relayed, relayed - alone, (relayed - alone) / alone)]
    return [f"`{command}`{note}", *times], [f"`{command}`{note}, MB", *memory]


with throwaway_home() as home:
    compare_starts(home)
    server = declare(home, "sdk", SDK_SERVER)
    rows = [
        asyncio.run(compare_calls(home, server, *each)) for each in (("run", "echo"), ("serve", "sdk__echo"))
    ]
    subprocess.run([MCPCTL, "lock", "sdk"], check=True, capture_output=True)
    rows.append(asyncio.run(compare_calls(home, server, "run", "echo", ", locked")))
    times, memory = zip(*rows, strict=True)
    print_table(["a call", "direct, ms", "relayed, ms", "added, ms", "added / direct"], times)
    print_table(["memory after calls", *(f"{count:,}" for count in MEMORY_AFTER)], memory)
