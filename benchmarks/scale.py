"""500 against 5,000 servers, and a sync into a 20 MB .claude.json.

With the path of another mcpctl as its argument, that one takes turns at the 5,000.
"""

import json
import subprocess
import sys
from functools import partial

from harness import (
    CLIENTS,
    MCPCTL,
    Case,
    large_claude_file,
    measure,
    print_table,
    servers,
    set_up_prx,
    throwaway_home,
    write,
)

RUNS = 3
LOAD_AND_DUMP = """
import json, sys, time
text = open(sys.argv[1]).read()
def timed(**style):
    start = time.perf_counter()
    json.dumps(json.loads(text), **style)
    return (time.perf_counter() - start) * 1000
print(json.dumps([sorted(timed(**style) for _ in range(5))[2] for style in ({}, {"indent": 2})]))
"""


def cases_for(count, base, program=MCPCTL):
    home, snippet = base / str(count), write(base / f"{count}.toml", servers(count))
    mcpctl = ["env", f"HOME={home}", program]
    start_anew = partial(subprocess.run, ["rm", "-rf", home])
    return [
        Case("`add-toml`", [*mcpctl, "add-toml", snippet, "--scope", "user"], start_anew),
        Case("`list --json`", [*mcpctl, "list", "--json"]),
        Case("`add`", [*mcpctl, "add", "new", "--scope", "user", "--", "npx"]),
        Case(
            "`sync` to 12 clients, all new", [*mcpctl, "sync", "--client", CLIENTS], partial(set_up_prx, home)
        ),
        Case("`sync` to 12 clients, nothing to do", [*mcpctl, "sync", "--client", CLIENTS]),
    ]


with throwaway_home() as home:
    columns = {"500 servers": cases_for(500, home), "5,000 servers": cases_for(5000, home)}
    if sys.argv[1:]:
        columns["5,000 with the other"] = cases_for(5000, home / "other", sys.argv[1])
    rows = list(zip(*columns.values(), strict=True))
    measure([case for row in rows for case in row], RUNS)
    print_table(
        ["command", *columns],
        [
            [row[0].label, *(f"{each.milliseconds:.0f} ms, {each.megabytes:.0f} MB" for each in row)]
            for row in rows
        ],
    )

with throwaway_home() as home:
    state = home / ".claude.json"
    write(home / ".config/mcpctl/config.toml", servers(20))
    sync = Case("sync", [MCPCTL, "sync"], partial(large_claude_file, state, projects=1050))
    measure([sync], 5)
    compact, indented = json.loads(subprocess.check_output([sys.executable, "-c", LOAD_AND_DUMP, state]))
    rows = [
        [
            f"`sync` into {state.stat().st_size / 1e6:.0f} MB, as a whole process",
            f"{sync.milliseconds:.0f}",
            "",
        ],
        ["`json` load and dump, in process", f"{compact:.0f}", f"{sync.milliseconds / compact:.1f}"],
        [
            "the same with `indent=2`, as the file is",
            f"{indented:.0f}",
            f"{sync.milliseconds / indented:.1f}",
        ],
    ]
    print_table(["work", "ms", "sync takes this many times as long"], rows)
