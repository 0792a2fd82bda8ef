"""What the history costs, against another installation, and a dry run against the real sync.

python benchmarks/history.py OTHER_MCPCTL
"""

import os
import shutil
import statistics
import subprocess
import sys
from functools import partial

from harness import (
    CLIENTS,
    MCPCTL,
    Case,
    change_every_server,
    large_claude_file,
    measure,
    print_table,
    servers,
    set_up_prx,
    throwaway_home,
    write,
)

from mcpctl.store.history import MAX_COMMANDS

RUNS = 60
LARGE_RUNS = 10
OTHER = os.path.abspath(sys.argv[1])


def run(command):
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def everyday_cases(program, base):
    """Each installation has a home and a repository of its own."""
    home, project = base / "home", base / "project"
    run(["git", "init", "-q", project])
    mcpctl = ["env", f"HOME={home}", program, "-C", project]
    run([*mcpctl, "add-toml", write(base / "servers.toml", servers(20)), "--scope", "user"])
    user_file, sync = home / ".config/mcpctl/config.toml", [*mcpctl, "sync", "--client", CLIENTS]
    run(sync)
    history = home / ".local/state/mcpctl/history"
    for number in range(3, MAX_COMMANDS + 1) if history.exists() else ():
        shutil.copy(history / "2.json", history / f"{number}.json")

    def forget_the_clients():
        for path in [*home.glob(".*"), *home.glob(".config/*"), home / ".local/state/mcpctl/ledgers"]:
            if path.name not in (".config", ".local", "mcpctl"):
                run(["rm", "-rf", path])
        set_up_prx(home)

    return [
        Case("`add`", [*mcpctl, "add", "new", "--", "npx", "package"]),
        Case("`remove`", [*mcpctl, "remove", "new"]),
        Case("`sync` to 12 clients, all new", sync, forget_the_clients),
        Case("`sync` to 12 clients, all changed", sync, partial(change_every_server, user_file)),
        Case("`sync` to 12 clients, nothing to do", sync),
    ]


def large_cases(program, base):
    home = base / "home"
    write(home / ".config/mcpctl/config.toml", servers(200))
    sync = ["env", f"HOME={home}", program, "sync"]

    def start_anew():
        run(["rm", "-rf", home / ".local"])
        large_claude_file(home / ".claude.json", projects=950)

    return [Case("dry run", [*sync, "--dry-run"], start_anew), Case("sync", sync)]


def row(label, first, second):
    """Each run is set against the one beside it, since a shared machine's speed drifts."""
    ratio = statistics.median(b / a for a, b in zip(first.seconds[1:], second.seconds[1:], strict=True))
    return [label, f"{first.milliseconds:.0f}", f"{second.milliseconds:.0f}", f"{ratio:.2f}"]


with throwaway_home() as home:
    pairs = list(
        zip(everyday_cases(OTHER, home / "other"), everyday_cases(MCPCTL, home / "this"), strict=True)
    )
    measure([case for pair in pairs for case in pair], RUNS)
    print_table(["command", "other, ms", "this, ms", "ratio"], [row(pair[0].label, *pair) for pair in pairs])

with throwaway_home() as home:
    large = {"other": large_cases(OTHER, home / "other"), "this": large_cases(MCPCTL, home / "this")}
    measure([case for cases in large.values() for case in cases], LARGE_RUNS)
    size = (home / "this/home/.claude.json").stat().st_size / 1e6
    rows = [row(label, real, dry) for label, (dry, real) in large.items()]
    print_table([f"200 servers into {size:.0f} MB", "sync, ms", "dry run, ms", "ratio"], rows)
