"""A relayed start with and without a sandbox. The filesystem server must be in a registry.

It takes the variables of npm from the caller, and needs bubblewrap.
"""

import os
import subprocess
from pathlib import Path

from bare import FirstListing
from harness import MCPCTL, measure, print_table, throwaway_home

STARTS = 20
PACKAGE = "@modelcontextprotocol/server-filesystem"
OF_NPM = {name: value for name, value in os.environ.items() if name.lower().startswith("npm_config_")}


def declared(name, words, *grants):
    flags = ["--launcher", *["--sandbox"] * bool(grants)]
    subprocess.run([MCPCTL, "add", name, *flags, "--", *words], check=True, capture_output=True)
    for grant in grants:
        subprocess.run([MCPCTL, "set", name, f"sandbox.{grant}"], check=True, capture_output=True)
    return FirstListing(name, [MCPCTL, "run", name])


with throwaway_home() as home:
    os.environ.update(OF_NPM)
    by_npx = ["npx", "-y", "--prefer-offline", PACKAGE, "."]
    subprocess.run(by_npx, input="", check=True, capture_output=True)
    cache = subprocess.run(["npm", "config", "get", "cache"], check=True, capture_output=True, text=True)
    by_its_path = [
        next(Path(cache.stdout.strip()).glob("_npx/*/node_modules/.bin/mcp-server-filesystem")),
        ".",
    ]
    grants = ["allow_write+=.", "allowed_domains+=example.com"]
    pairs = {
        label: [declared(f"{label[-3:]}-free", words), declared(f"{label[-3:]}-confined", words, *grants)]
        for label, words in (("by npx", by_npx), ("by its path", by_its_path))
    }
    subprocess.run([MCPCTL, "check"], check=True, capture_output=True)
    measure([case for pair in pairs.values() for case in pair], STARTS)
    times = {label: [case.milliseconds for case in pair] for label, pair in pairs.items()}
    print_table(
        ["the filesystem server", "relayed, ms", "confined, ms", "ratio"],
        [
            [label, f"{free:.0f}", f"{boxed:.0f}", f"{boxed / free:.2f}"]
            for label, (free, boxed) in times.items()
        ],
    )
