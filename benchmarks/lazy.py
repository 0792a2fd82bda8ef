"""A lazy start beside the filesystem server by npx, whose package must be in npm's cache or a registry.

It takes the variables of npm from the caller, and needs Linux's /proc.
"""

import os
import subprocess

import psutil
from bare import FirstListing, Session, megabytes
from harness import MCPCTL, measure, print_table, throwaway_home

STARTS, MANY = 20, 10
OF_NPM = {name: value for name, value in os.environ.items() if name.lower().startswith("npm_config_")}


def idle_megabytes(*command):
    """Of all its processes, once the client has its tools."""
    with Session(*command) as session:
        session.ask("tools/list")
        process = psutil.Process(session.process.pid)
        return sum(megabytes(each.pid) for each in [process, *process.children(recursive=True)])


with throwaway_home() as home:
    os.environ.update(OF_NPM)
    server = ["npx", "-y", "--prefer-offline", "@modelcontextprotocol/server-filesystem", str(home)]
    subprocess.run(server, input="", check=True, capture_output=True)
    variables = [f"--env={name}={value}" for name, value in OF_NPM.items()]
    for number in range(MANY):
        add = [MCPCTL, "add", f"files{number}", "--scope", "user", "--lazy", *variables, "--", *server]
        subprocess.run(add, check=True, capture_output=True)
    subprocess.run([MCPCTL, "check"], check=True, capture_output=True)
    cases = [
        FirstListing("the server by npx", server),
        FirstListing("a lazy `run`", [MCPCTL, "run", "files0"]),
        FirstListing(f"`serve` with {MANY} lazy ones", [MCPCTL, "serve"]),
    ]
    measure(cases, STARTS)
    figures = [(case.label, case.milliseconds, idle_megabytes(*case.command)) for case in cases]
    _, time, memory = figures[0]
    print_table(
        ["to the first listing", "ms", "ratio", "idle MB", "ratio"],
        [
            [label, f"{ms:.0f}", f"{ms / time:.2f}", f"{mb:.0f}", f"{mb / memory:.2f}"]
            for label, ms, mb in figures
        ],
    )
