"""Machines with several faults at once. All commands agree on them, and each fix mends its problem."""

import json
import os
import shlex
import sys
from itertools import product
from random import Random
from typing import NamedTuple

import pytest
import tomlkit
from hypothesis import settings
from support.clients import user_file
from support.machine import write

CLIENTS = ("cursor", "gemini", "codex")
SCOPES = ["user", "project", "local"]
NAMES = ["a", "b", "-x", "--force", "it's"]
WORKING = {"in-sync", "launcher"}

# What is wrong with an entry. BASE is the machine's folder, and # tells the servers apart.
ENTRIES = {
    "nothing": {},
    "a key of the wrong type": {"enabled": "no"},
    "an unknown key": {"typo": 1},
    "a placeholder": {"env": {"REGION": "YOUR_REGION_HERE"}},
    "a whole command line": {"command": "sh -c true"},
    "a program that is not found": {"command": "tool#"},
    "a program that is not executable": {"command": "BASE/my server#"},
    "a missing interpreter": {"command": "BASE/script"},
    "a missing folder": {"cwd": "BASE/no folder#"},
    "an unset variable": {"env": {"REGION": "${REGION#}"}},
    "a missing secret": {"env": {"TOKEN": "${secret:key#}"}},
}
# All that the person does who is sent to an editor.
CORRECTIONS = {'enabled = "no"': "enabled = true", "typo = 1\n": "", '"sh -c true"': '"sh"', "\njunk": ""}
EDITOR = f"""#!{sys.executable}
import pathlib, sys
file = pathlib.Path(sys.argv[-1])
for wrong, right in {CORRECTIONS!r}.items():
    file.write_text(file.read_text().replace(wrong, right))
"""


class Server(NamedTuple):
    name: str
    scope: str
    fault: str
    mishap: object  # What befalls it after the first sync.


def file_of(mcpctl, scope):
    return getattr(mcpctl, f"{scope}_file")


def change_toml(path, change):
    data = tomlkit.parse(path.read_text()) if path.exists() else {}
    change(data.setdefault("mcp_servers", tomlkit.table(is_super_table=True)))
    write(path, tomlkit.dumps(data))


def change_in_cursor(mcpctl, server, change):
    path = user_file("cursor") if server.scope == "user" else mcpctl.project / ".cursor/mcp.json"
    if path.exists() and "junk" not in path.read_text():
        data = json.loads(path.read_text())
        if server.name in data["mcpServers"]:
            change(data["mcpServers"])
            write(path, data)


def nothing(mcpctl, server):
    pass


def changed(mcpctl, server):
    change_toml(file_of(mcpctl, server.scope), lambda servers: servers[server.name].update(args=["changed"]))


def removed(mcpctl, server):
    change_toml(file_of(mcpctl, server.scope), lambda servers: servers.pop(server.name))


def edited_in_a_client(mcpctl, server):
    change_in_cursor(mcpctl, server, lambda servers: servers[server.name].update(command="other"))


def deleted_in_a_client(mcpctl, server):
    change_in_cursor(mcpctl, server, lambda servers: servers.pop(server.name))


def no_longer_trusted(mcpctl, server):
    mcpctl("trust", "--revoke", "--", server.name, code=None)


def excluded_by_a_client(mcpctl, server):
    data = json.loads(user_file("gemini").read_text())
    data.setdefault("mcp", {}).setdefault("excluded", []).append(server.name)
    write(user_file("gemini"), data)


def beside_junk(mcpctl, server):
    path = user_file("cursor")
    write(path, (path.read_text() if path.exists() else "{}") + "\njunk")


MISHAPS = [nothing, changed, removed, edited_in_a_client, deleted_in_a_client, no_longer_trusted]
MISHAPS += [excluded_by_a_client, beside_junk]


def set_up(mcpctl, declared, is_synced):
    os.environ["EDITOR"] = str(executable(mcpctl.base / "editor", EDITOR))
    executable(mcpctl.base / "script", "#!/usr/bin/env interpreter\n")
    executable(mcpctl.base / "tools/interpreter")
    user_file("cursor").parent.mkdir()
    write(user_file("gemini"), {"security": {"folderTrust": {"enabled": False}}})
    write(user_file("codex"), f'[projects."{mcpctl.project}"]\ntrust_level = "trusted"\n')
    for number, server in enumerate(declared):
        executable(mcpctl.base / f"tools/tool{number}")
        write(mcpctl.base / f"my server{number}", "#!/bin/sh\n")
        fault = json.dumps(ENTRIES[server.fault]).replace("#", str(number)).replace("BASE", str(mcpctl.base))
        entry = {server.name: {"command": "sh"} | json.loads(fault)}
        change_toml(file_of(mcpctl, server.scope), lambda servers, entry=entry: servers.update(entry))
    if is_synced:
        for server in declared:
            mcpctl("trust", "--yes", "--", server.name, code=None)
        mcpctl("sync", code=None)
    for server in declared:
        server.mishap(mcpctl, server)


def executable(path, text="#!/bin/sh\n"):
    write(path, text).chmod(0o755)
    return path


def run_fix(mcpctl, fix):
    """In a shell that keeps its variables, with the words in capitals filled in, and a yes to trust."""
    filled = {"=VALUE": "=north", "FULL_PATH": "/bin/sh", "FOLDER": shlex.quote(f"{mcpctl.base}/tools")}
    for word, value in (filled | {"mcpctl trust": "mcpctl trust --yes"}).items():
        fix = fix.replace(word, value)
    result = mcpctl.execute(["sh", "-c", f"{{ {fix}; }} >&2; env -0"], stdin="a-value")
    os.environ.update(pair.split("=", 1) for pair in result.out.split("\0") if pair)
    return result.expect(0).err


def problems_on_which_all_agree(mcpctl, declared):
    doctor = mcpctl("doctor", "--json", code=None)
    errors = [each for each in doctor.json if each["level"] == "error"]
    assert doctor.code == bool(errors)
    assert all(each["code"] and each["fix"] for each in doctor.json)
    rows = [row.split("\t")[:4] for row in mcpctl("status", code=None).out.splitlines()]
    working = {(name, client) for name, _, client, word in rows if word in WORKING}
    working -= {(name, client) for name, _, client, word in rows if word not in WORKING}  # A leftover's row.
    # A finding has no scope, so it cannot be matched with a row where two scopes have one name.
    for each in errors if len({server.name for server in declared}) == len(declared) else ():
        clients = [each["client"]] if each["client"] else CLIENTS
        assert working.isdisjoint((each["name"], client) for client in clients), each
    if not errors:
        assert {word for *_, word in rows}.isdisjoint(
            ["broken", "untrusted", "waiting", "missing", "blocked"]
        )
        mcpctl("validate")
    return doctor.json


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(settings().max_examples // 6))
def test_each_fix_mends_its_problem_and_all_of_them_the_machine(repository, seed):
    random = Random(seed)
    places = random.sample(list(product(NAMES, SCOPES)), random.randint(1, 3))
    declared = [Server(*place, random.choice(list(ENTRIES)), random.choice(MISHAPS)) for place in places]
    set_up(repository, declared, is_synced=random.random() < 0.7)

    problems, done = problems_on_which_all_agree(repository, declared), []
    while problems:
        problem = random.choice(problems)
        said = run_fix(repository, problem["fix"])
        done.append(problem["fix"])
        problems = problems_on_which_all_agree(repository, declared)
        assert problem not in problems and len(done) < 30, (declared, done, said)

    assert repository("doctor").text.startswith("All is well")
    repository("sync", "--check")
