"""The memory and the open files of `serve` over 50,000 calls, with crashes and edits. It needs Linux."""

import subprocess

import psutil
from bare import Session, declare, megabytes
from harness import MCPCTL, print_table, throwaway_home

CALLS, NAMES = 50_000, ("a", "b", "c")
CRASH_EVERY, EDIT_EVERY, LOOK_EVERY = 250, 1000, 10_000

with throwaway_home() as home:
    for name in NAMES:
        declare(MCPCTL, home, name, "--tool-timeout", "60")
    rows = []
    with Session(MCPCTL, "serve") as session:
        process = psutil.Process(session.process.pid)
        for number in range(1, CALLS + 1):
            name = NAMES[number % len(NAMES)]
            if number % CRASH_EVERY == 100:
                assert session.call(f"{name}__die")["isError"]
            if number % EDIT_EVERY == 200:
                subprocess.run([MCPCTL, "set", name, f"env.N={number}"], check=True, capture_output=True)
            session.milliseconds(f"{name}__echo", number=number)
            if number % LOOK_EVERY == 0 or number == EDIT_EVERY:
                children = len(process.children(recursive=True))
                rows.append([f"{number:,}", f"{megabytes(process.pid):.1f}", process.num_fds(), children])
    print_table(["after calls", "MB", "open files", "child processes"], rows)
