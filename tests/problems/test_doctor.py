"""Faults are planted on a healthy machine. `doctor` must find each, and its `fix` must mend it."""

import json
import os
import shlex
import shutil
import sys

import pytest
from support.clients import user_file
from support.machine import write
from support.servers import Plain

TOKEN = "ghp_" + "a1B2c3D4e5" * 4
PYTHON = json.dumps(sys.executable)


@pytest.fixture
def healthy(repository):
    repository.server = Plain(repository.base / "log")
    for client in ("cursor", "gemini"):
        user_file(client).parent.mkdir()
    write(user_file("gemini"), {"security": {"folderTrust": {"enabled": False}}}).chmod(0o600)
    repository("add", "mine", "--scope", "user", "--", *repository.server.command)
    repository("add", "team", "--scope", "project", "--", *repository.server.command)
    repository("sync")
    return repository


def add(mcpctl, *flags, command=(sys.executable,)):
    mcpctl("add", "x", "--scope", "user", *flags, "--", *command)
    mcpctl("sync")


def append(path, text):
    write(path, f"{path.read_text()}\n{text}\n")


def change_json(path, change):
    data = json.loads(path.read_text())
    change(data)
    write(path, data)


def editor(mcpctl, before, after):
    """Stands in for the person who is sent to an editor."""
    script = "import pathlib, sys; a, b, f = sys.argv[1:]; f = pathlib.Path(f); "
    script += "f.write_text(f.read_text().replace(a, b))"
    line = shlex.join([sys.executable, "-c", script, before, after])
    program = write(mcpctl.base / "editor", f'#!/bin/sh\nexec {line} "$1"\n')
    program.chmod(0o755)
    os.environ["EDITOR"] = str(program)


def invalid_entry(mcpctl):
    append(mcpctl.user_file, f'[mcp_servers.x]\ncommand = {PYTHON}\nenabled = "no"\nclients = []')
    editor(mcpctl, '"no"', "false")
    return "error", "x", None, "enabled"


def syntax_error(mcpctl):
    append(mcpctl.project_file, "[[broken")
    editor(mcpctl, "[[broken", "")
    return "error", None, None, ".mcp.toml"


def placeholder(mcpctl):
    add(mcpctl, "-e", "REGION=YOUR_REGION_HERE")
    return "error", "x", None, "placeholder"


def command_line_as_command(mcpctl):
    append(mcpctl.user_file, '[mcp_servers.x]\ncommand = "sh -c true"')
    mcpctl("sync")
    return "error", "x", None, "whole command line"


def missing_program(mcpctl):
    add(mcpctl, command=["uvx", "server"])
    return "error", "x", None, "uvx is not found. Install uv"


def missing_program_of_the_team(mcpctl):
    write(mcpctl.base / "tools" / "tool", "#!/bin/sh\n").chmod(0o755)
    mcpctl("add", "x", "--scope", "project", "--", "tool")
    mcpctl("sync")
    return "error", "x", None, "tool is not found"


def program_that_is_not_executable(mcpctl):
    add(mcpctl, command=[write(mcpctl.base / "my server", "#!/bin/sh\n")])
    return "error", "x", None, "not executable"


def missing_interpreter(mcpctl):
    write(mcpctl.base / "tools" / "node", "#!/bin/sh\n").chmod(0o755)
    write(mcpctl.base / "server", "#!/usr/bin/env node\n").chmod(0o755)
    add(mcpctl, command=[mcpctl.base / "server"])
    return "error", "x", None, "needs node"


def missing_folder(mcpctl):
    add(mcpctl, "--cwd", mcpctl.base / "no folder")
    return "error", "x", None, "cwd is not a folder"


def missing_variable(mcpctl):
    add(mcpctl, "-e", "REGION=${REGION}")
    return "error", "x", None, "REGION, which is not set"


def missing_secret(mcpctl):
    add(mcpctl, "-e", "TOKEN=${secret:k}")
    return "error", "x", None, "secret 'k' is not set"


def missing_trust(mcpctl):
    mcpctl("trust", "team", "--revoke")
    return "error", "team", None, "trusted"


def not_synced(mcpctl):
    mcpctl("add", "x", "--scope", "user", "--client", "cursor", "--no-sync", "--", sys.executable)
    return "error", "x", "cursor", "not in the client's file"


def stale(mcpctl):
    mcpctl("set", "mine", "env.A=b", "--no-sync")
    return "error", "mine", "cursor", "differs from the declared one"


def edited_in_the_client(mcpctl):
    change_json(user_file("cursor"), lambda data: data["mcpServers"]["mine"].update(args=["other"]))
    return "error", "mine", "cursor", "mcp.json"


def broken_client_file(mcpctl):
    append(user_file("cursor"), "junk")
    editor(mcpctl, "junk", "")
    return "error", None, "cursor", "mcp.json"


def client_file_of_another_shape(mcpctl):
    write(user_file("cursor"), {"mcpServers": []})
    editor(mcpctl, "[]", "{}")
    return "error", None, "cursor", "must be a table"


def variable_that_a_desktop_app_lacks(mcpctl):
    os.environ["API_TOKEN"] = TOKEN
    user_file("claude-desktop").parent.mkdir(parents=True)
    add(mcpctl, "-e", "AUTH=Bearer ${API_TOKEN}")
    return "error", "x", "claude-desktop", "lacks $API_TOKEN"


def blocked_by_a_list_of_the_client(mcpctl):
    change_json(user_file("gemini"), lambda data: data.update(mcp={"excluded": ["mine"]}))
    return "error", "mine", "gemini", "mcp.excluded"


def folder_not_trusted_by_the_client(mcpctl):
    change_json(user_file("gemini"), lambda data: data.pop("security"))
    answer = shlex.quote(json.dumps({str(mcpctl.project): "TRUST_FOLDER"}))
    stand_in = f"#!/bin/sh\necho {answer} > ~/.gemini/trustedFolders.json\n"
    write(mcpctl.base / "bin" / "gemini", stand_in).chmod(0o755)
    os.environ["PATH"] += f":{mcpctl.base / 'bin'}"
    return "error", "team", "gemini", "not trusted this folder"


def launcher_path_that_is_gone(mcpctl):
    """As after the virtual environment was moved."""
    old = mcpctl.base / "old" / "bin"
    write(old / "mcpctl", "#!/bin/sh\n").chmod(0o755)
    mcpctl("add", "x", "--scope", "user", "--launcher", "--", sys.executable)
    as_old = f"import sys; from mcpctl.cli.app import run; sys.executable = '{old}/python'; run(['sync'])"
    mcpctl.execute([sys.executable, "-c", as_old]).expect(0)
    shutil.rmtree(old)
    return "error", "x", "cursor", f"{old}/mcpctl, which is gone"


def leftover_of_a_removed_server(mcpctl):
    mcpctl("remove", "mine", "--scope", "user", "--no-sync")
    return "warning", "mine", "cursor", "left over"


def leftover_of_a_missing_file(mcpctl):
    mcpctl.project_file.unlink()
    return "warning", "team", "cursor", "left over"


def readable_secret(mcpctl):
    add(mcpctl, "-e", f"GITHUB_TOKEN={TOKEN}")
    mcpctl.user_file.chmod(0o644)
    for folder in (mcpctl.state, mcpctl.home):
        folder.chmod(0o755)
    return "warning", "x", None, "other users can read"


FAULTS = [
    invalid_entry,
    syntax_error,
    placeholder,
    command_line_as_command,
    missing_program,
    missing_program_of_the_team,
    program_that_is_not_executable,
    missing_interpreter,
    missing_folder,
    missing_variable,
    missing_secret,
    missing_trust,
    not_synced,
    stale,
    edited_in_the_client,
    broken_client_file,
    client_file_of_another_shape,
    variable_that_a_desktop_app_lacks,
    blocked_by_a_list_of_the_client,
    folder_not_trusted_by_the_client,
    launcher_path_that_is_gone,
    leftover_of_a_removed_server,
    leftover_of_a_missing_file,
    readable_secret,
]
# These change what is declared or found, so the clients need it next.
NEED_A_SYNC = (invalid_entry, placeholder, command_line_as_command, missing_program, missing_interpreter)
NEED_A_SYNC += (program_that_is_not_executable, client_file_of_another_shape)


def mend(mcpctl, fix, then):
    """In a shell, with the words in capitals filled in, and a yes to what it asks."""
    filled = {"=VALUE": "=north", "FULL_PATH": sys.executable, "FOLDER": str(mcpctl.base / "tools")}
    for word, value in filled.items():
        fix = fix.replace(word, value)
    fix += " --yes" * fix.startswith("mcpctl trust")
    return mcpctl.execute(["sh", "-ec", f"{{ {fix}; }} >/dev/null 2>&1; {then}"], stdin="a-value")


@pytest.mark.slow
@pytest.mark.parametrize("plant", FAULTS, ids=lambda plant: plant.__name__)
def test_it_finds_the_fault_and_its_fix_mends_it(healthy, plant):
    level, name, client, words = plant(healthy)
    before = healthy.files()

    result = healthy("doctor", "--json", code=int(level == "error"))

    assert healthy.files() == before and TOKEN not in result.text
    found = next(each for each in result.json if words in each["message"] and each["client"] == client)
    assert list(found) == ["level", "name", "client", "message", "fix", "code"]
    assert (found["level"], found["name"]) == (level, name)
    then = "mcpctl sync >/dev/null; " * (plant in NEED_A_SYNC) + "mcpctl doctor --json"
    assert mend(healthy, found["fix"], then).expect(0).json == []


def test_a_healthy_machine_gets_one_line_and_nothing_is_started(healthy):
    healthy("secret", "set", "k", "--", "touch", healthy.base / "ran")
    (healthy.base / "ran").unlink(missing_ok=True)
    add(healthy, "-e", "TOKEN=${secret:k}")
    assert healthy("doctor").text == "All is well: 3 servers, 2 clients.\n"
    assert not healthy.server.events("start") and not (healthy.base / "ran").exists()


@pytest.mark.slow
def test_a_missing_login_is_mended_by_logging_in(healthy, web):
    healthy("add", "x", "--scope", "user", "--launcher", *web("oauth").flags)
    healthy("set", "x", "scopes=read")
    healthy("sync")
    [found] = healthy("doctor", "--json", code=1).json
    assert (found["name"], found["message"]) == ("x", "it needs a login")
    assert mend(healthy, found["fix"], "mcpctl doctor --json").expect(0).json == []


def test_a_disabled_server_needs_nothing(healthy):
    add(healthy, "-e", "A=${UNSET}", "-e", "B=${secret:k}", command=["absent"])
    healthy("disable", "x", "--scope", "user")
    healthy("sync")
    assert healthy("doctor", "--json").json == []


@pytest.mark.slow
def test_the_fix_reaches_a_client_that_was_only_named(healthy):
    [fix] = {each["fix"] for each in healthy("doctor", "--client", "zed", "--json", code=1).json}
    assert mend(healthy, fix, "mcpctl doctor --client zed --json").expect(0).json == []


@pytest.mark.usefixtures("no_sync")
def test_one_cause_is_said_once_on_a_terminal(healthy):
    for name in ("a", "b"):
        healthy("add", name, "--scope", "user", "--", sys.executable)
    text = healthy.terminal("doctor").read()
    assert text.count("fix: mcpctl sync") == 1 and "a, b in gemini, cursor" in text


@pytest.mark.slow
def test_a_repositorys_name_cannot_put_a_command_into_a_fix(healthy):
    append(healthy.project_file, '[mcp_servers."a; touch ran $(touch ran)"]\ncommand = "absent"')
    for found in healthy("doctor", "--json", code=1).json:
        mend(healthy, found["fix"], "true")
    assert not (healthy.project / "ran").exists()


def test_validate_can_pass_over_what_a_ci_machine_lacks(mcpctl):
    write(mcpctl.project_file, '[mcp_servers.a]\ncommand = "x"\nenv = { A = "${UNSET}" }\n')
    mcpctl("validate", "--strict", code=5)
    assert mcpctl("validate", "--strict", "--ignore-unset", "--json").json == {"valid": True, "findings": []}
    append(mcpctl.project_file, 'args = ["${broken"]')
    mcpctl("validate", "--ignore-unset", code=5)
