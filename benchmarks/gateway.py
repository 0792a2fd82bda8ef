"""What the launcher costs a stdio server with a tool filter: at the start, and per call."""

import asyncio
import statistics
import subprocess
import sys
from pathlib import Path

from bare import FirstListing, declare
from harness import MCPCTL, Case, measure, print_table, throwaway_home
from with_sdk import SDK_SERVER, client_of, timed

STARTS, CALLS = 40, 10_000
YARDSTICK = Path(__file__).with_name("one_command.py").resolve()

FILTER = ("--disabled-tools", "erase")


def compare_starts(home):
    server = declare(MCPCTL, home, "bare", *FILTER)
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


async def compare_calls(server, command, tool, note=""):
    async with client_of(*server) as direct, client_of(MCPCTL, command, "sdk") as gateway:
        pairs = [(await timed(direct, "echo"), await timed(gateway, tool)) for _ in range(CALLS)]
    alone, relayed = map(statistics.median, zip(*pairs, strict=True))
    times = [f"{value:.2f}" for value in (alone, relayed, relayed - alone, (relayed - alone) / alone)]
    return [f"`{command}`{note}", *times]


with throwaway_home() as home:
    compare_starts(home)
    server = declare(MCPCTL, home, "sdk", *FILTER, source=SDK_SERVER)
    rows = [asyncio.run(compare_calls(server, *each)) for each in (("run", "echo"), ("serve", "sdk__echo"))]
    subprocess.run([MCPCTL, "lock", "sdk"], check=True, capture_output=True)
    rows.append(asyncio.run(compare_calls(server, "run", "echo", ", locked")))
    print_table(["a call", "direct, ms", "relayed, ms", "added, ms", "added / direct"], rows)
