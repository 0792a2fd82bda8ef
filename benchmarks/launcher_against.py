"""The launcher's start and a relayed call, beside those of another mcpctl, whose path it takes."""

import asyncio
import statistics
import sys

from bare import FirstListing, Session, declare
from harness import MCPCTL, measure, print_table, throwaway_home
from with_sdk import SDK_SERVER, client_of, timed

OTHER = sys.argv[1]
STARTS, CALLS = 60, 10_000


def row(label, theirs, ours):
    ratio = statistics.median(one / other for one, other in zip(ours, theirs, strict=True))
    return [label, f"{statistics.median(theirs):.3g}", f"{statistics.median(ours):.3g}", f"{ratio:.2f}"]


def starts(label, *words):
    cases = [FirstListing(label, [each, *words]) for each in (OTHER, MCPCTL)]
    measure(cases, STARTS)
    return row(label, *([each * 1000 for each in case.seconds[1:]] for case in cases))


def calls(label, tool, *words):
    with Session(OTHER, *words) as theirs, Session(MCPCTL, *words) as ours:
        pairs = [[each.milliseconds(tool, text="hello") for each in (theirs, ours)] for _ in range(CALLS)]
    return row(label, *zip(*pairs, strict=True))


async def calls_with_the_sdk(label, tool, *words):
    async with client_of(OTHER, *words) as theirs, client_of(MCPCTL, *words) as ours:
        pairs = [(await timed(theirs, tool), await timed(ours, tool)) for _ in range(CALLS)]
    return row(label, *zip(*pairs, strict=True))


with throwaway_home() as home:
    declare(OTHER, home, "plain")
    declare(OTHER, home, "filtered", "--disabled-tools", "erase")
    declare(OTHER, home, "sdk", "--disabled-tools", "erase", source=SDK_SERVER)
    rows = [
        starts("start of `run`, which hands over", "run", "plain"),
        starts("start of `run`, which relays", "run", "filtered"),
        starts("start of `serve`", "serve", "filtered"),
        asyncio.run(calls_with_the_sdk("call through `run`", "echo", "run", "sdk")),
        asyncio.run(calls_with_the_sdk("call through `serve`", "sdk__echo", "serve", "sdk")),
        calls("call through `run`, without the SDK", "echo", "run", "filtered"),
        calls("call through `serve`, without the SDK", "filtered__echo", "serve", "filtered"),
    ]
    print_table(["", "the other, ms", "this one, ms", "ratio"], rows)
