"""Secrets that a command prints."""

import json
import os
import signal
import sys

import pytest
import tomli
from support.clients import entries
from support.machine import finish, write
from support.servers import is_running, wait_for

VALUE = "plainvalue-of-the-manager"


class Manager:
    """A password manager that does what its script says, and counts its runs."""

    def __init__(self, mcpctl):
        self.path, self.log = mcpctl.base / "manager", mcpctl.base / "manager.runs"
        self.does(f"echo {VALUE}")

    def does(self, script):
        write(self.path, f'#!/bin/sh\necho "$$ $PWD $*" >> {self.log}\n{script}\n').chmod(0o755)

    @property
    def runs(self):
        return [line.split(" ", 2) for line in self.log.read_text().splitlines()] if self.log.exists() else []


@pytest.fixture
def manager(mcpctl):
    manager = Manager(mcpctl)
    mcpctl("secret", "set", "k", "--", manager.path, "read", "$HOME; x")
    return manager


@pytest.mark.slow
def test_a_command_runs_once_and_only_to_connect(mcpctl, manager, plain):
    servers = [plain(name, flags="-e V=${secret:k} --scope user") for name in "abc"]
    for line in ("list", "get a --show-secrets", "validate", "secret list", "sync --client codex", "status"):
        mcpctl(*line.split())
    assert not manager.runs and entries("codex")["a"]["args"][:2] == ["run", "a"]
    assert "PASSWORD_STORE_DIR" in entries("codex")["a"]["env_vars"]

    os.environ["OP_SERVICE_ACCOUNT_TOKEN"] = "for-the-manager"
    mcpctl.spawn("check")
    assert [run[1:] for run in manager.runs] == [[str(mcpctl.home), "read $HOME; x"]]
    for server in servers:
        given = server.events("start")[0]["env"]
        assert given["V"] == VALUE and "for-the-manager" not in given.values()

    assert (
        VALUE
        not in mcpctl.spawn("call", "a", "report").text
        + mcpctl.spawn("call", "a", "echo", "--args", json.dumps({"a": VALUE})).text
    )
    assert not any(
        VALUE.encode() in content
        for path, content in mcpctl.snapshot().items()
        if content and path.is_relative_to(mcpctl.home)
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (f"echo {VALUE}; echo locked, near {VALUE} >&2; exit 3", "exited with code 3"),
        ("echo ' '", "printed nothing"),
        ("yes", "printed more than 64 KiB"),
        (r"printf '\377\0'", "printed something that is not text"),
        (None, "cannot be started"),
    ],
)
def test_a_failure_stops_its_servers_alone_and_says_why(mcpctl, manager, plain, script, cause):
    servers = [plain(name, flags="-e V=${secret:k}") for name in "ab"]
    plain("other")
    manager.does(script) if script else manager.path.unlink()
    result = mcpctl.spawn("check", "--json", code=1)
    assert [each["status"] for each in result.json] == ["failed", "failed", "ok"]
    assert f"the command of the secret 'k' (manager) {cause}" in result.json[0]["error"]
    assert len(manager.runs) == bool(script)
    said = mcpctl.spawn("run", "a", code=1).text
    assert VALUE not in said + result.text and ("locked, near ***" in said) == ("code" in cause)
    assert not any(server.events("start") for server in servers)


@pytest.mark.slow
def test_a_command_that_hangs_is_ended_with_its_children(mcpctl, manager, plain):
    child = mcpctl.base / "child"
    manager.does(f"sleep 600 & echo $! > {child}; wait")
    plain("a", flags="-e V=${secret:k}")
    other = plain("other")
    process = mcpctl.start("check")
    wait_for(lambda: child.exists() and child.read_text() and len(other.heard()) > 2)
    process.send_signal(signal.SIGTERM)
    finish(process).expect(143)
    wait_for(lambda: not is_running(int(child.read_text())))

    write(mcpctl.user_file, "mcpctl.secret_timeout_sec = 0.5\nmcpctl.secrets.k = ['sleep', '600']\n")
    assert "gave no answer within 0.5 s" in mcpctl.spawn("run", "a", code=1).err


@pytest.mark.slow
def test_an_agent_that_keeps_the_pipes_holds_nothing_up(mcpctl, manager):
    child = mcpctl.base / "child"
    manager.does(f"sleep 600 & echo $! > {child}; echo {VALUE}")
    try:
        assert mcpctl.spawn("secret", "get", "k").out == VALUE + "\n"
    finally:
        os.kill(int(child.read_text()), signal.SIGKILL)


def test_a_command_leaves_the_clients_messages_alone(mcpctl, manager, plain):
    manager.does(f"cat > /dev/null; echo {VALUE}")
    plain("a", flags="-e V=${secret:k}")
    listing = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
    process = mcpctl.start("run", "a")
    print(listing, file=process.stdin, flush=True)
    assert json.loads(process.stdout.readline())["id"] == 1
    finish(process)


@pytest.mark.slow
def test_a_command_can_ask_on_the_terminal_and_nothing_draws_over_it(mcpctl, manager, plain):
    manager.does('printf "Passphrase: " > /dev/tty; read word; echo "got-$word"')
    server = plain("a", flags="-e V=${secret:k}")
    terminal = mcpctl.terminal("check")
    terminal.expect("Passphrase: ")
    assert terminal.before == ""
    terminal.sendline("it")
    assert "waiting for" not in terminal.read()
    assert server.events("start")[0]["env"]["V"] == "got-it"


@pytest.mark.slow
def test_a_prompt_that_is_ended_leaves_no_process_and_a_usable_terminal(mcpctl, manager):
    child = mcpctl.base / "child"
    manager.does(f"stty -echo; trap '' HUP; sleep 600 & echo $! > {child}; echo asks > /dev/tty; wait")
    terminal = mcpctl.terminal("secret", "get", "k")
    terminal.expect("asks")
    assert not terminal.getecho()
    terminal.kill(signal.SIGTERM)
    terminal.read()
    assert terminal.getecho() and terminal.wait() == 143
    wait_for(lambda: not is_running(int(child.read_text())))


@pytest.mark.slow
def test_a_command_that_asks_for_its_own_secret_ends(mcpctl):
    mcpctl("secret", "set", "k", "--", sys.executable, "-m", "mcpctl", "secret", "get", "k")
    assert "would loop" in mcpctl.spawn("secret", "get", "k", code=1).err


@pytest.mark.parametrize("file", ["project_file", "local_file"])
def test_only_the_user_file_can_define_one(mcpctl, plain, file):
    manager = Manager(mcpctl)
    write(getattr(mcpctl, file), f"[mcpctl.secrets]\nk = ['{manager.path}']\n")
    plain("a", flags="-e V=${secret:k} --scope project")
    mcpctl("trust", "--yes")
    assert "is not stored" in mcpctl.spawn("check", code=1).err
    assert "only the user file can set it" in mcpctl("validate").err
    mcpctl("secret", "get", "k", code=3)
    assert not manager.runs


def test_recording_keeps_the_files_bytes_and_can_be_undone(mcpctl):
    before = "# Mine.\n[mcpctl]\naudit_log = false  # quiet\n\n[mcp_servers.a]\ncommand = 'x'\n"
    write(mcpctl.user_file, before)
    assert '"gh", "auth"' in mcpctl("secret", "set", "git.hub", "--dry-run", "--", "gh", "auth", "token").out
    assert mcpctl.user_file.read_text() == before
    for _ in range(2):
        recorded = mcpctl("secret", "set", "git.hub", "--json", "--", "./bin/gh", "auth")
    assert recorded.json == {
        "name": "git.hub",
        "reference": "${secret:git.hub}",
        "source": "command",
        "changed": False,
    }
    assert "not found" in recorded.err and not (mcpctl.state / "credentials.json").exists()
    commands = tomli.loads(mcpctl.user_file.read_text())["mcpctl"]["secrets"]
    assert commands == {"git.hub": [str(mcpctl.project / "bin/gh"), "auth"]}
    assert "git.hub" in mcpctl("history", "1").out
    mcpctl("undo")
    assert mcpctl.user_file.read_text() == before
    mcpctl("secret", "set", "k", "--", "x")
    assert mcpctl("secret", "remove", "k", "--json").json == {"name": "k", "removed": True, "changed": True}
    assert mcpctl.user_file.read_text() == before


@pytest.mark.parametrize(
    "words", ["-- Zq8xK2mV9pL4wR7tY1nB", "-- op --token Zq8xK2mV", "-- curl -su me:Zq8xK2mV h", "Zq8xK2mV"]
)
def test_a_value_is_not_taken_for_a_command(mcpctl, words):
    assert "Zq8x" not in mcpctl("secret", "set", "k", *words.split(), code=2).text
    assert not mcpctl.user_file.exists()


@pytest.mark.parametrize(
    "line",
    [
        "gcloud secrets versions access latest --secret=github-token",
        "lpass show --password Work/GitHub",
        "echo sunshine",
    ],
)
def test_a_word_that_may_be_a_name_or_a_secret_is_taken_with_a_warning(mcpctl, line):
    assert "may be a secret itself" in mcpctl("secret", "set", "k", "--", *line.split()).err
    assert tomli.loads(mcpctl.user_file.read_text())["mcpctl"]["secrets"] == {"k": line.split()}


def test_the_source_that_was_set_last_counts(mcpctl, manager):
    assert "takes the place of its command" in mcpctl("secret", "set", "k", stdin="stored").err
    assert mcpctl("secret", "get", "k").out == "stored\n"
    assert "no longer used" in mcpctl("secret", "set", "k", "--", manager.path).err
    assert mcpctl("secret", "get", "k", "--json").json == {"name": "k", "value": VALUE}
    assert "can bring it back" in mcpctl("secret", "remove", "k").err
    mcpctl("secret", "get", "k", code=3)


def test_list_shows_sources_users_and_what_is_missing(mcpctl, manager):
    mcpctl("add", "a", "--scope", "user", "-e", "A=${secret:k}", "-e", "B=${secret:github}", "--", "x")
    mcpctl("add", "b", "https://h/mcp", "-H", "X-Key: ${secret:k}")
    assert (
        "no server here uses it yet. Did you mean 'github'?"
        in mcpctl("secret", "set", "gihtub", stdin="v").err
    )
    rows = [line.split("\t")[:3] for line in mcpctl("secret", "list").out.splitlines()]
    assert rows == [["gihtub", "stored", "-"], ["k", "command", "a,b"]]
    [missing] = mcpctl("secret", "list", "--missing", "--json").json
    assert missing == {
        "name": "github",
        "source": "missing",
        "used_by": ["a"],
        "used_elsewhere": [],
        "command": None,
    }
    assert "warning" not in mcpctl("secret", "set", "github", stdin="v").err
    assert mcpctl("secret", "list", "--missing").out == ""


def test_a_moved_secret_takes_no_name_that_a_command_has(mcpctl, manager):
    mcpctl("secret", "set", "a.API_KEY", "--", manager.path)
    snippet = json.dumps({"a": {"command": "x", "env": {"API_KEY": "hunter2"}}})
    mcpctl("import", "-", "--store-secrets", stdin=snippet)
    assert mcpctl("secret", "get", "a.API_KEY_").out == "hunter2\n" and not manager.runs
