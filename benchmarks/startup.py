"""Everyday commands on 20 servers, against a one-command Typer program. Peers on PATH join."""

import json
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

from harness import (
    ALL_CLIENTS,
    MCPCTL,
    Case,
    change_every_server,
    measure,
    print_table,
    servers,
    set_up_prx,
    throwaway_home,
    write,
)

RUNS = 20
YARDSTICK = Path(__file__).resolve().parent / "one_command.py"


def peers(home):
    if shutil.which("codex"):
        folder = write(home / "peer-codex/config.toml", servers(20)).parent
        yield Case(
            "`codex mcp list --json`", ["env", f"CODEX_HOME={folder}", "codex", "mcp", "list", "--json"]
        )
    if shutil.which("claude"):
        # It starts no server in a folder that it has not trusted, so it only lists them, as the others do.
        entries = {f"s{n}": {"command": "true", "args": ["-y", f"package-{n}"]} for n in range(20)}
        folder = write(home / "peer-claude/.claude.json", json.dumps({"mcpServers": entries})).parent
        quiet = ["DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"]
        command = ["env", f"CLAUDE_CONFIG_DIR={folder}", *quiet, "claude", "mcp", "list"]
        assert subprocess.run(command, capture_output=True, text=True).stdout.count("Not checked") == 20
        yield Case("`claude mcp list`", command)


with throwaway_home() as home:
    subprocess.run(
        [MCPCTL, "add-toml", "-", "--scope", "user"],
        input=servers(20).encode(),
        capture_output=True,
        check=True,
    )
    user_file = home / ".config/mcpctl/config.toml"

    def forget_the_clients():
        for path in [*home.glob(".*"), *home.glob(".config/*")]:
            if path.name not in (".config", ".local", "mcpctl"):
                subprocess.run(["rm", "-rf", path], check=True)
        set_up_prx(home)

    def sync_five_clients():
        forget_the_clients()
        (home / ".local/state/mcpctl/synced.json").unlink(missing_ok=True)
        five = [MCPCTL, "sync", "--client", "codex,claude-code,gemini,opencode,cursor"]
        subprocess.run(five, capture_output=True, check=True)

    def never_sync():
        forget_the_clients()
        shutil.rmtree(home / ".local/state/mcpctl/ledgers")
        (home / ".local/state/mcpctl/synced.json").unlink(missing_ok=True)

    sync = [MCPCTL, "sync", "--client", ALL_CLIENTS]
    cases = [
        Case("one-command Typer program", [sys.executable, YARDSTICK]),
        Case("`list --json`", [MCPCTL, "list", "--json"]),
        Case("completing a name", [MCPCTL, "__complete", "get", "s"]),
        Case("`run`, to its exec", [MCPCTL, "run", "s1"]),
        Case("`add`, before any sync", [MCPCTL, "add", "new", "--", "npx", "package"], never_sync),
        Case("`remove`, before any sync", [MCPCTL, "remove", "new"]),
        Case("`add`, with five clients", [MCPCTL, "add", "new", "--", "npx", "package"], sync_five_clients),
        Case("`undo` of that", [MCPCTL, "undo"]),
        Case(
            "`add --scope user`, with five clients",
            [MCPCTL, "add", "new", "-s", "user", "--", "npx", "package"],
        ),
        Case("`set`, with five clients", [MCPCTL, "set", "new", "env.DEBUG=1"]),
        Case("`remove`, with five clients", [MCPCTL, "remove", "new", "-s", "user"]),
        Case("`sync` to 22 clients, all new", sync, forget_the_clients),
        Case("`sync` to 22 clients, all changed", sync, partial(change_every_server, user_file)),
        Case("`sync` to 22 clients, nothing to do", sync),
        Case("`status` of 22 clients", [MCPCTL, "status", "--client", ALL_CLIENTS]),
        Case("`doctor` for 22 clients", [MCPCTL, "doctor", "--client", ALL_CLIENTS]),
        *peers(home),
    ]
    measure(cases, RUNS)
    rows = [
        [case.label, f"{case.milliseconds:.0f}", f"{case.milliseconds / cases[0].milliseconds:.2f}"]
        for case in cases
    ]
    print_table(["command", "ms", "times the yardstick"], rows)
