"""`list` with 200 servers in 50 drop-ins, beside the same servers in one file."""

import statistics

from harness import MCPCTL, Case, measure, print_table, servers, throwaway_home, write

RUNS, FILES, EACH = 40, 50, 4

with throwaway_home() as home:
    tables = servers(FILES * EACH).split("\n\n")
    whole, split = (
        write(home / "whole/config.toml", "\n\n".join(tables)),
        write(home / "split/config.toml", ""),
    )
    for number in range(FILES):
        write(split.with_name("conf.d") / f"{number:02}.toml", "\n\n".join(tables[number * EACH :][:EACH]))
    rows = []
    for words in (["list"], ["list", "--json"]):
        one, many = (Case(" ".join(words), [MCPCTL, *words, "--config", file]) for file in (whole, split))
        measure([one, many], RUNS)
        ratio = statistics.median(b / a for a, b in zip(one.seconds[1:], many.seconds[1:], strict=True))
        rows.append([f"`{one.label}`", f"{one.milliseconds:.0f}", f"{many.milliseconds:.0f}", f"{ratio:.2f}"])
    print_table(["command", "one file, ms", f"{FILES} drop-ins, ms", "ratio"], rows)
