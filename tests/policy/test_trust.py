import json
import os
import shutil

import pytest
from support.machine import write
from support.servers import Plain

REACHING = ["check", "tools a", "call a echo", "run a", "serve a"]


def declare(path, server, extra=""):
    command, *args = ["python3", *server.command[1:]]
    write(path, f"[mcp_servers.a]\ncommand = {json.dumps(command)}\nargs = {json.dumps(args)}\n{extra}")


def is_trusted(mcpctl, name="a"):
    return mcpctl("get", name, "--json").json["trusted"]


@pytest.mark.slow
@pytest.mark.parametrize("file", ["project_file", "local_file"])
def test_nothing_starts_before_trust_or_after_a_change(mcpctl, file):
    server = Plain(mcpctl.base / "log")
    declare(getattr(mcpctl, file), server, '[mcpctl]\ntrust = true\ncredentials_store = "file"\n')
    os.environ["CI"] = "true"
    for command in REACHING:
        assert "mcpctl trust a" in mcpctl.spawn(*command.split(), code=4).err
    mcpctl.spawn("serve")
    assert "--yes" in mcpctl("trust", code=4).err
    assert not server.events("start")
    mcpctl("trust", "--yes")
    mcpctl.spawn("check")
    declare(getattr(mcpctl, file), server, 'env.A = "1"\n')
    assert "has changed" in mcpctl.spawn("check", code=4).err
    assert len(server.events("start")) == 1


def test_it_names_the_secrets_that_the_trusted_servers_still_lack(mcpctl):
    entry = '[mcp_servers.{0}]\ncommand = "npx"\nenv.V = "${{secret:{0}}}"\n'.format
    write(mcpctl.project_file, entry("stored") + entry("lacking") + entry("off") + "enabled = false\n")
    mcpctl("secret", "set", "stored", stdin="a value")
    warnings = [line for line in mcpctl("trust", "--yes").err.splitlines() if "warning" in line]
    assert warnings == ["warning: not stored yet: lacking. To store a secret: mcpctl secret set lacking"]


@pytest.mark.slow
def test_a_patch_on_a_users_server_opens_no_connection(mcpctl, web):
    server = web("oauth")
    mcpctl("add", "a", "--scope", "user", *server.flags)
    write(mcpctl.project_file, '[mcp_servers.a]\nhttp_headers.X = "${HOME}"\n')
    for command in [*REACHING, "login a"]:
        mcpctl.spawn(*command.split(), code=4)
    mcpctl.spawn("logout", "a")
    assert not server.events("request")
    [review] = mcpctl("trust", "--yes", "--json").json
    assert (review["config"]["url"], review["variables"], review["approved"]) == (server.url, ["HOME"], True)


def test_editing_trusts_nothing_else(mcpctl):
    write(mcpctl.project_file, '[mcp_servers.a]\ncommand = "npx"\nenv.NODE_OPTIONS = "x"\n')
    mcpctl("add", "b", "--scope", "project", "--", "x")
    assert is_trusted(mcpctl, "b")
    for command in ("disable a", "enable a", "disable a --scope project", "enable a --scope project"):
        mcpctl(*command.split())
        assert not is_trusted(mcpctl)
    write(mcpctl.project_file, mcpctl.project_file.read_text() + 'env.PYTHONPATH = "slipped in"\n')
    mcpctl("add", "b", "--scope", "project", "--", "x", "y", code=0)
    assert not is_trusted(mcpctl, "b")


def test_toggling_keeps_trust(mcpctl):
    mcpctl("add", "a", "--scope", "project", "--", "x")
    for command in ("disable a --scope project", "enable a", "enable a --scope project"):
        mcpctl(*command.split())
        assert is_trusted(mcpctl)


def test_yes_leaves_out_what_is_risky_until_it_is_named(mcpctl):
    entries = 'ok.command = "npx"\nremote.url = "https://h"\nshell.command = "sh"\nfake.command = "./npx"\n'
    write(
        mcpctl.project_file,
        f'[mcp_servers]\n{entries}inject = {{ command = "node", env.LD_PRELOAD = "x" }}\n',
    )
    result = mcpctl("trust", "--yes", "--json")
    assert {review["name"] for review in result.json if review["approved"]} == {"ok", "remote"}
    assert "it sets LD_PRELOAD" in result.err
    mcpctl("trust", "shell", "--yes")
    mcpctl("trust", "ok", "--revoke")
    assert [server["name"] for server in mcpctl("list", "--json").json if server["trusted"]] == [
        "remote",
        "shell",
    ]


def test_trust_is_bound_to_its_project(mcpctl):
    mcpctl("add", "a", "--scope", "project", "--", "x")
    os.chdir(shutil.copytree(mcpctl.project, mcpctl.base / "clone"))
    assert not is_trusted(mcpctl)


def test_the_prompt_shows_what_the_server_would_get(mcpctl):
    write(mcpctl.project_file, '[mcp_servers.a]\nurl = "https://h/${V}"\nhttp_headers.K = "${secret:s}"\n')
    terminal = mcpctl.terminal("trust")
    terminal.expect(r"(?s)https://h/\$\{V\}.*gets variables.*V.*gets secrets.*s.*\[y/N\]")
    terminal.sendline("y")
    assert "Trusted 1 of 1" in terminal.read()
    assert is_trusted(mcpctl)


def test_earlier_versions_stay_trusted_until_revoked_and_a_new_one_shows_what_changed(mcpctl):
    def declare(version, token):
        text = f'[mcp_servers.a]\ncommand = "npx"\nargs = ["a@{version}"]\nenv.TOKEN = "{token}"\n'
        write(mcpctl.project_file, text)

    declare(1, "first-token")
    assert mcpctl("trust", "--yes", "--json").json[0]["changes"] == []
    declare(2, "first-token")
    assert mcpctl("trust", "--json", code=4).json[0]["changes"] == [
        {"key": "args", "before": ["a@1"], "after": ["a@2"]}
    ]
    assert "changed\targs: a@1 -> a@2" in mcpctl("trust", "--yes").out
    declare(2, "second-token")
    assert "a masked value" in mcpctl("trust", code=4).out
    declare(1, "first-token")
    assert is_trusted(mcpctl)
    mcpctl("trust", "--revoke")
    assert not is_trusted(mcpctl)
    mcpctl("trust", "--yes")
    declare(2, "first-token")
    assert not is_trusted(mcpctl)
