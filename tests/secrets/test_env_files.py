import json
import os
import threading

import pytest
from support.clients import EVERY_CLIENT, entries, set_up, user_file
from support.machine import write

from mcpctl.config.client_ids import CLIENT_IDS

DOTENV = """\
# Ours.
export API_KEY=hunter2-value  # a comment
QUOTED="two
lines"
PLAIN='${HOME} $x'
BOTH=from-file
OURS=from-file
ONLY_A_NAME
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_server_gets_the_variables_and_references_use_them(mcpctl, plain, encoding, line_end):
    write(mcpctl.project / ".env", DOTENV.replace("\n", line_end).encode(encoding))
    server = plain("a", "${BOTH}", flags="--env-file .env -e OURS=from-entry --env-var BOTH")
    os.environ["BOTH"] = "from-shell"
    (mcpctl.project / "deep").mkdir()
    assert "hunter2" not in mcpctl.spawn("call", "a", "report", cwd=mcpctl.project / "deep").text
    [start] = server.events("start")
    wanted = {"API_KEY": "hunter2-value", "QUOTED": "two\nlines", "PLAIN": "${HOME} $x", "OURS": "from-entry"}
    assert (wanted | {"BOTH": "from-file"}).items() <= start["env"].items()
    assert start["args"] == ["from-file"] and "ONLY_A_NAME" not in start["env"]
    view = mcpctl("get", "a", "--json").json
    assert (view["problems"], view["config"]["args"][-1]) == ([], "${BOTH}")
    mcpctl("validate", "--strict")


def test_a_named_pipe_is_read_once_and_only_for_a_start(mcpctl, plain):
    os.mkfifo(pipe := mcpctl.project / ".env")
    servers = [plain(name, "${KEY}", flags="--env-file .env") for name in "ab"]
    # It serves one reader, so a second read would get nothing.
    writer = threading.Thread(target=pipe.write_text, args=["KEY=from-the-pipe\n"], daemon=True)
    writer.start()
    for command in ("list", "validate --strict", "sync --client codex", "status", "doctor"):
        assert "KEY" not in mcpctl(*command.split(), code=None).err
    assert writer.is_alive()
    mcpctl.spawn("check")
    assert [each.events("start")[0]["args"] for each in servers] == [["from-the-pipe"]] * 2


def test_a_pipe_that_gives_nothing_is_given_up(mcpctl, plain):
    write(mcpctl.user_file, "[mcpctl]\nsecret_timeout_sec = 0.1\n")
    os.mkfifo(mcpctl.project / ".env")
    plain("a", flags="--env-file .env")
    assert "is a pipe, and was not written and closed within 0.1 s" in mcpctl.spawn("check", code=1).err


@pytest.mark.slow
def test_a_remote_server_takes_its_token_and_address_from_the_file(mcpctl, provider):
    provider.valid.add("hunter2-value")
    write(mcpctl.project / ".env", f"T=hunter2-value\nBASE={provider.base}\n")
    mcpctl("add", "a", "--url", "${BASE}/mcp", "--bearer-token-env-var", "T", "--env-file", ".env")
    mcpctl.spawn("check")
    mcpctl("set", "a", "--unset", "bearer_token_env_var")
    mcpctl.spawn("login", "a")
    assert mcpctl("get", "a", "--json").json["login"] == "logged-in"


@pytest.mark.parametrize(
    ("content", "code", "cause"),
    [
        (None, 1, "does not exist"),
        ('A=1\n\n\nB="hunter2\n', 5, ".env:4: this is no variable"),
        (b"A=\xff", 5, "UTF-8"),
    ],
)
def test_a_bad_file_stops_the_server(mcpctl, plain, content, code, cause):
    server = plain("a", flags="--env-file .env")
    if content:
        write(mcpctl.project / ".env", content)
    said = mcpctl.spawn("run", "a", code=code).err
    assert cause in said and "hunter2" not in said and not server.events("start")
    assert cause in mcpctl("validate").err and cause in mcpctl("get", "a", "--json").json["problems"][0]


@pytest.mark.slow
@pytest.mark.parametrize("scope", ["user", "local"])
def test_an_unset_variable_that_the_projects_file_has_says_so(mcpctl, plain, scope):
    plain("a", flags=f"-e V=${{API_KEY}} --scope {scope}")
    assert ".env" not in mcpctl.spawn("check", code=1).err
    write(mcpctl.project / ".env", DOTENV)
    said = mcpctl.spawn("check", code=1).err
    assert ".env has API_KEY" in said and ".env has API_KEY" in mcpctl("validate").err
    mcpctl(*said.partition("says so: mcpctl ")[2].splitlines()[0].split())
    mcpctl.spawn("check")


@pytest.mark.slow
def test_a_tracked_file_cannot_change_what_runs(repository, plain):
    mcpctl = repository
    plain("a", flags="--env-file .env --scope project")
    write(mcpctl.project / ".env", "NODE_OPTIONS=--require=./x.js\n")
    mcpctl.spawn("check")
    mcpctl.commit()
    assert "cannot set NODE_OPTIONS" in mcpctl.spawn("check", code=1).err


@pytest.mark.slow
@pytest.mark.parametrize("path", [".env", "${workspaceFolder}/.env", "${PWD}/.env"])
@pytest.mark.parametrize("origin", ["clone", "archive"])
def test_a_users_server_reads_a_projects_file_only_after_trust(mcpctl, request, plain, path, origin):
    os.environ["PWD"] = str(mcpctl.project)
    server = plain("a", flags=f"--env-file {path} --scope user")
    write(mcpctl.project / ".env", "A=1\n")
    if origin == "clone":
        request.getfixturevalue("repository").git("add", ".env")
    assert "not trusted yet" in mcpctl.spawn("run", "a", code=4).err
    assert "gives variables to your 'a'" in mcpctl("trust", "--yes").out
    mcpctl.spawn("check")
    assert server.events("start")[0]["env"]["A"] == "1"


@pytest.mark.slow
def test_a_users_own_file_needs_no_trust(mcpctl, plain):
    write(mcpctl.home / ".env", "PYTHONPATH=lib\n")
    plain("fixed", flags="--env-file ~/.env --scope user")
    plain("relative", flags="--env-file .env --scope user")
    mcpctl.spawn("check", "fixed")
    mcpctl.spawn("check", cwd=mcpctl.home)


@pytest.mark.slow
def test_a_value_that_expects_to_be_expanded_is_pointed_out(mcpctl, plain):
    write(mcpctl.project / ".env", "PW=hunter2\nDSN=db://me:${PW}@h\n")
    server = plain("a", flags="--env-file .env")
    for said in (mcpctl.spawn("check").err, mcpctl("validate").err):
        assert "DSN in its env_file holds ${PW}" in said
    mcpctl("set", "a", "env.DSN=db://me:${PW}@h")
    assert "warning" not in mcpctl.spawn("check").err
    assert server.events("start")[-1]["env"]["DSN"] == "db://me:hunter2@h"


@pytest.mark.parametrize("path", ["../other/.env", "~/.env", "${HOME}/.env", "link"])
def test_a_file_outside_the_project_needs_trust_by_name(mcpctl, path):
    (mcpctl.project / "link").symlink_to(mcpctl.home / ".env")
    write(mcpctl.project_file, f'[mcp_servers.a]\ncommand = "npx"\nenv_file = "{path}"\n')
    assert "outside the project" in mcpctl("trust", "--yes").err
    write(mcpctl.project_file, '[mcp_servers.a]\ncommand = "npx"\nenv_file = "${workspaceFolder}/.env"\n')
    assert "Trusted 1 of 1" in mcpctl("trust", "--yes").err


def test_an_editor_gets_its_own_key_only_if_the_entry_asks_for_that(mcpctl):
    write(user_file("vscode"), {"servers": {"a": {"command": "x", "envFile": "${workspaceFolder}/.env"}}})
    write(user_file("cursor"), {"mcpServers": {"a": {"command": "x", "envFile": ".env"}}})
    assert "not carried" not in mcpctl("import", "--all").err
    mcpctl("add", "b", "--no-launcher", "--scope", "user", "--env-file", "vars/b.env", "--", "x")
    mcpctl("add", "c", "--no-launcher", "--scope", "user", "--env-file", "/c.env", "--", "x", "${FROM_IT}")
    set_up("prx")
    assert "FROM_IT" not in mcpctl("sync", EVERY_CLIENT).err
    assert entries("cursor")["a"]["args"][-2:] == ["-C", "${workspaceFolder}"]
    for client in CLIENT_IDS:
        found = entries(client)
        assert all('"run"' in json.dumps(found[name]) for name in "ac")
        if client in ("cursor", "vscode"):
            assert found["b"]["envFile"] == "${workspaceFolder}/vars/b.env"
        else:
            assert '"run"' in json.dumps(found["b"])
    mcpctl("sync", "--check", EVERY_CLIENT)
