"""The commands on an everyday machine, and on one where everything is ten times as large."""

import json
import shutil
import subprocess
from functools import partial

from harness import (
    ALL_CLIENTS,
    MCPCTL,
    Case,
    change_every_server,
    compare_sizes,
    large_claude_file,
    servers,
    set_up_prx,
    throwaway_home,
    write,
)

from mcpctl.store.history import MAX_COMMANDS

RUNS = 3
# The least that passes for a server, so that its own time hides nothing of mcpctl's.
SERVER = r"""#!/bin/sh
while read -r line; do
    case $line in
        *'"initialize"'*) answer='"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}' ;;
        *'"tools/list"'*) answer='"result":{"tools":[{"name":"t","inputSchema":{"type":"object"}}]}' ;;
        *'"tools/call"'*) answer='"result":{"content":[]}' ;;
        *'"id"'*) answer='"error":{"code":-32601,"message":"unknown"}' ;;
        *) continue ;;
    esac
    id=${line#*'"id":'}
    echo "{\"jsonrpc\":\"2.0\",\"id\":${id%%[,\}]*},$answer}"
done
"""


def run(*command):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True).stdout


def project_servers(program):
    return "".join(f'[mcp_servers.p{n}]\ncommand = "{program}"\n' for n in range(3))


def fill(home, size, program):
    """Returns mcpctl's command line for the last of the projects, each of which is trusted and synced."""
    in_home = ["env", f"HOME={home}", MCPCTL]
    set_up_prx(home)
    large_claude_file(home / ".claude.json", projects=95 * size)
    for number in range(10 * size):
        project = home / f"code/{number}"
        run("git", "init", "-q", project)
        mcpctl = [*in_home, "-C", project]
        run(*mcpctl, "add-toml", write(home / "snippet", project_servers(program)), "--scope", "project")
        run(*mcpctl, "sync", "--scope", "project", "--client", "codex,claude-code")
    declared = servers(20 * size).replace('"true"', f'"{program}"').replace("url =", "enabled = false\nurl =")
    run(*mcpctl, "add-toml", write(home / "snippet", declared), "--scope", "user")
    run(*mcpctl, "sync", "--client", ALL_CLIENTS)
    history, done = home / ".local/state/mcpctl/history", len(json.loads(run(*mcpctl, "history", "--json")))
    for number in range(done + 1, MAX_COMMANDS * size // 10 + 1):
        shutil.copy(history / f"{1 + number % done}.json", history / f"{number}.json")
    return mcpctl


def cases_for(size, base):
    home = base / str(size)
    program = write(home / "server", SERVER)
    program.chmod(0o755)
    mcpctl = fill(home, size, program)

    def case(words, note="", prepare=None, code=0):
        return Case(f"`{words}`{note}", [*mcpctl, *words.split()], prepare, code)

    return [
        *map(case, ["list --json", "get s1", "run s1", "validate", "export --client codex", "history"]),
        *map(case, ["status", "import --all --dry-run", "check", "call s1 t", "serve"]),
        case("doctor", code=1),  # The clients have not trusted the project's folder.
        *map(case, ["add new --scope user -- npx", "set new env.A=1", "rename new old", "move old local"]),
        *map(case, ["disable old", "remove old"]),
        case("sync", ", nothing to do"),
        case("sync", ", all changed", partial(change_every_server, home / ".config/mcpctl/config.toml")),
        case("undo", " of that"),
        case("lock", prepare=partial(change_every_server, home / ".config/mcpctl/config.toml")),
        case("lock --check"),
        case("undo", " of the lock"),
    ]


with throwaway_home() as base:
    compare_sizes(cases_for(1, base), cases_for(10, base), ["everyday, ms", "ten times, ms"], RUNS)
