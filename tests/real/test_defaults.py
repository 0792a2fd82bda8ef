"""What real clients do after the plain commands, and after leaving."""

import json
import os
import shutil
import sys
import sysconfig
import venv

import pytest
from support import real_clients
from support.clients import user_file
from support.machine import SUPPORT, write
from support.real_clients import CONNECTED, DRIVERS
from support.servers import Logged

pytestmark = pytest.mark.real


@pytest.fixture(autouse=True)
def with_clients(repository):
    del os.environ["MCPCTL_HOME"]
    real_clients.prepare(repository)


def witness(mcpctl, name):
    return [sys.executable, str(SUPPORT / "witness.py"), str(mcpctl.base / f"{name}.log"), name]


def starts(mcpctl, name):
    """Since this was last asked."""
    log = Logged(mcpctl.base / f"{name}.log")
    found = log.events("start")
    log.log.write_text("")
    return found


def test_after_moving_in_each_token_is_in_one_file_and_reaches_its_server_in_every_client(mcpctl):
    tokens = {
        name: f"ghp_{name}A1b2C3d4E5f6G7h8I9j0" for name in ("both", "mine", "codex", "cursor", "gemini")
    }

    def entry(name):
        command, *args = witness(mcpctl, name)
        return {"command": command, "args": args, "env": {"GITHUB_TOKEN": tokens[name]}}

    for client, name, flags in (
        ("claude", "both", ["-s", "user"]),
        ("claude", "mine", []),
        ("codex", "both", []),
        ("codex", "codex", []),
    ):
        variable = ["--env", f"GITHUB_TOKEN={tokens[name]}"]
        mcpctl.execute([client, "mcp", "add", name, *flags, *variable, "--", *witness(mcpctl, name)]).expect(
            0
        )
    write(user_file("cursor"), {"mcpServers": {name: entry(name) for name in ("both", "cursor")}}).chmod(
        0o644
    )
    settings = json.loads(user_file("gemini").read_text())
    write(user_file("gemini"), settings | {"mcpServers": {"gemini": entry("gemini")}})
    before = {path for path, content in mcpctl.snapshot().items() if b"ghp_" in (content or b"")}

    mcpctl("import", "--all")
    mcpctl("sync")
    # Claude Code keeps backups of its own, which are not mcpctl's to change.
    theirs = {path for path in before if "backup" in str(path.relative_to(mcpctl.base))}
    for token in tokens.values():
        holders = {path for path, content in mcpctl.snapshot().items() if token.encode() in (content or b"")}
        assert [path.name for path in holders - theirs] == ["credentials.json"]
    for name in tokens:
        mcpctl("set", name, "startup_timeout_sec=60")
    for client, connected in CONNECTED.items():
        assert connected(mcpctl) == set(tokens), client
        for name, token in tokens.items():
            assert {start["env"]["GITHUB_TOKEN"] for start in starts(mcpctl, name)} == {token}, client


@pytest.mark.parametrize("client", ["codex", "gemini"])
def test_a_local_server_reaches_a_client_whose_project_file_is_committed(mcpctl, client):
    timeouts = ["--startup-timeout", "60", "--tool-timeout", "100"]
    mcpctl("add", "team", "-s", "project", *timeouts, "--", *witness(mcpctl, "team"))
    mcpctl("sync", "--client", client)
    mcpctl.commit()
    os.environ["API_TOKEN"] = "pa$$w0rd"
    mcpctl("add", "mine", *timeouts, "--env-var", "API_TOKEN", "--", *witness(mcpctl, "mine"))
    assert CONNECTED[client](mcpctl) == {"team", "mcpctl-local"} and mcpctl.git("status", "--porcelain") == ""
    assert {start["env"]["API_TOKEN"] for start in starts(mcpctl, "mine")} == {"pa$$w0rd"}
    os.chdir(mcpctl.home)
    os.environ["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    CONNECTED[client](mcpctl)
    assert not starts(mcpctl, "mine")


def test_a_relative_path_works_from_a_subfolder_and_an_untrusted_server_says_what_to_type(mcpctl):
    write(mcpctl.project / "tools/server.py", (SUPPORT / "witness.py").read_text())
    words = [sys.executable, "tools/server.py", mcpctl.base / "a.log", "a"]
    mcpctl("add", "a", "-s", "project", "--startup-timeout", "60", "--", *words)
    mcpctl("sync", "--client", "codex,claude-code")
    os.chdir(mcpctl.project / "tools")
    for client in ("codex", "claude-code"):
        assert ("a", "read") in DRIVERS[client](mcpctl).tools(["a"])
    mcpctl("trust", "--revoke")
    for client in ("codex", "claude-code"):
        assert DRIVERS[client](mcpctl).tools(["a"]) == [("a", "mcpctl_not_started")]


def test_a_crash_under_claude_code_is_in_the_log_and_no_server_is_left(mcpctl, plain):
    plain("a", "crash", flags="-s user --launcher -e API_TOKEN=literal-secret")
    stubborn = plain("b", "stubborn", flags="-s user --disabled-tools erase")
    mcpctl("sync", "--client", "claude-code")
    assert DRIVERS["claude-code"](mcpctl).tools(["a", "b"])
    shown = mcpctl("logs", "a")
    rows = [row.split("\t")[2:] for row in shown.out.splitlines()]
    assert ["claude-code", "stderr", "Traceless boom, with ***"] in rows and shown.err == ""
    assert ["claude-code", "failure", "exited with code 1 before it answered"] in rows
    stubborn.assert_all_gone()


def test_after_eject_the_clients_start_their_servers_with_mcpctl_gone(mcpctl):
    folder = mcpctl.base / "venv"
    venv.create(folder)
    [packages] = folder.glob("lib/*/site-packages")
    write(packages / "libraries.pth", f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")
    script = write(
        folder / "bin/mcpctl", f"#!{folder}/bin/python\nfrom mcpctl.__main__ import main\nmain()\n"
    )
    script.chmod(0o755)

    def installed(*words, **options):
        return mcpctl.execute([script, *words], **options).expect(0)

    installed("secret", "set", "k", stdin='pa$$"w')
    for scope in ("user", "project", "local"):
        flags = ["-s", scope, "-e", "TOKEN=${secret:k}", "--startup-timeout", "60"]
        installed("add", scope, *flags, "--", *witness(mcpctl, scope))
    installed("sync", "--client", "codex,claude-code")
    assert str(script) in user_file("codex").read_text()
    installed("eject", "--yes")

    for gone in (folder, mcpctl.home / ".config/mcpctl", mcpctl.home / ".local/state/mcpctl"):
        shutil.rmtree(gone)
    others = [each for each in os.get_exec_path() if not shutil.which("mcpctl", path=each)]
    os.environ["PATH"] = os.pathsep.join(others)
    for client in ("codex", "claude-code"):
        assert CONNECTED[client](mcpctl) == {"user", "project", "local"}, client
        for scope in ("user", "project", "local"):
            assert {start["env"]["TOKEN"] for start in starts(mcpctl, scope)} == {'pa$$"w'}, (client, scope)
