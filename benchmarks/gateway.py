"""The time that the gateway adds to a call, and its memory over 10,000 calls. Needs Linux's /proc."""

import asyncio
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

from harness import MCPCTL, print_table, throwaway_home, write
from mcp import Client, StdioServerParameters

CALLS = 10_000
SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("echo", log_level="CRITICAL")
@server.tool()
def echo(text: str) -> str:
    return text
server.run()
"""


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


async def compare(home):
    server = [sys.executable, str(write(home / "server.py", SERVER))]
    subprocess.run([MCPCTL, "add", "a", "--", *server], check=True, capture_output=True)
    through = ["sh", "-c", f"echo $$ > {home}/pid; exec {MCPCTL} serve"]
    async with client_of(*server) as direct, client_of(*through) as gateway:
        pairs, memory = [], []
        for number in range(1, CALLS + 1):
            pairs.append((await timed(direct, "echo"), await timed(gateway, "a__echo")))
            if number in (1000, 2500, 5000, 7500, CALLS):
                memory.append((f"{number:,}", f"{megabytes(int((home / 'pid').read_text())):.1f}"))
    alone, bridged = map(statistics.median, zip(*pairs, strict=True))
    times = [
        f"{value:.2f}"
        for value in (alone, bridged, bridged - alone, (bridged - alone) / alone, bridged / alone)
    ]
    print_table(
        ["direct, ms", "through `serve`, ms", "added, ms", "added / direct", "total / direct"], [times]
    )
    print_table(
        ["after calls", *(count for count, _ in memory)],
        [["gateway's memory, MB", *(size for _, size in memory)]],
    )


with throwaway_home() as home:
    asyncio.run(compare(home))
