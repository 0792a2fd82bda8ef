import os
import shutil
import subprocess
from contextlib import contextmanager, suppress

import psutil
import pytest
from support.clients import EVERY_CLIENT, entries, set_up
from support.machine import servers_in
from support.real_clients import DRIVERS
from support.servers import wait_for

from mcpctl.config.client_ids import CLIENT_IDS

pytestmark = pytest.mark.windows

ARGUMENTS = {"plain": ["a b", "é", "C:\\my files\\"], "special": ["https://h/x?a=1&b=2", '{"a": "b|c"}']}
NO_MODEL = "http://127.0.0.1:9"
# A session honours an entry's timeout, where `gemini mcp list` gives up after a few seconds.
STARTS = {
    "gemini": "--model none --prompt hi",
    "kimi": "--prompt hi",
    "pi": "mcp list",
    "qwen": "--auth-type openai --prompt hi",
}


@contextmanager
def running(client):
    """Under Wine, Node reaches no stand-in model. So the servers' logs are all that shows what it did."""
    os.environ.update(
        KIMI_SHELL_PATH=os.environ["COMSPEC"],  # It asks for Git Bash, and does not use it here.
        KIMI_MODEL_PROVIDER_TYPE="openai",
        KIMI_MODEL_BASE_URL=NO_MODEL,
        KIMI_MODEL_NAME="none",
        KIMI_MODEL_API_KEY="none",
        GOOGLE_GEMINI_BASE_URL=NO_MODEL,
        GEMINI_API_KEY="none",
        OPENAI_BASE_URL=NO_MODEL,
        OPENAI_API_KEY="none",
        OPENAI_MODEL="none",
    )
    nul = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    process = psutil.Popen([shutil.which(f"{client}.cmd"), *STARTS[client].split()], **nul)
    try:
        yield
    finally:
        for each in [process, *process.children(recursive=True)] if process.poll() is None else []:
            with suppress(psutil.Error):
                each.kill()


@pytest.mark.parametrize("client", STARTS)
def test_a_real_client_starts_a_batch_file_with_its_arguments(mcpctl, batch_file, client):
    DRIVERS[client](mcpctl).prepare()
    logs = {name: batch_file(name) for name in ARGUMENTS}
    for name, args in ARGUMENTS.items():
        mcpctl("add", name, "--scope", "user", "--startup-timeout", "100", "--", name, *args)
    mcpctl("sync", "--client", client)

    with running(client):
        wait_for(lambda: all(log.events("start") for log in logs.values()))

    assert {name: log.events("start")[0]["args"] for name, log in logs.items()} == ARGUMENTS
    mcpctl("check", "--client", client)


def test_kimi_needs_cmd_so_the_teams_file_has_the_launcher(mcpctl, batch_file):
    DRIVERS["kimi"](mcpctl).prepare()
    server, teams_file = batch_file("npx"), mcpctl.project / ".kimi-code/mcp.json"
    mcpctl("add", "a", "--scope", "project", "--startup-timeout", "100", "--no-launcher", "--", "npx")
    assert "blocked in kimi" in mcpctl("sync", "--client", "kimi").err
    assert entries("kimi", teams_file)["a"]["command"] == "npx"
    with running("kimi"):
        wait_for(
            lambda: any(b"npx ENOENT" in each.read_bytes() for each in mcpctl.home.rglob("kimi-code.log"))
        )

    mcpctl("set", "a", "--unset", "launcher")
    assert entries("kimi", teams_file)["a"]["command"] == "mcpctl"
    with running("kimi"):
        wait_for(lambda: server.events("start"))


def test_only_those_that_need_it_get_cmd_and_an_import_takes_it_off(mcpctl):
    set_up("prx")
    mcpctl("add", "a", "--scope", "user", "--", "npx", "-y", "server")
    mcpctl("add", "b", "--scope", "user", "--", "node", "server.js")
    mcpctl("sync", EVERY_CLIENT)
    mcpctl("sync", EVERY_CLIENT, "--check")
    wrapped = {
        (client, name) for client in CLIENT_IDS for name, each in entries(client).items() if "/c" in str(each)
    }
    assert wrapped == {("kimi", "a"), ("prx", "a")}

    declared = servers_in(mcpctl.user_file)
    os.environ["MCPCTL_HOME"] = str(mcpctl.base / "new")
    mcpctl("import", "--client", "kimi")
    assert servers_in(mcpctl.base / "new/config.toml") == declared
    mcpctl("sync", "--client", "kimi", "--check")


def test_a_teams_argument_that_is_at_risk_gets_the_launcher(mcpctl, batch_file):
    batch_file("npx")
    mcpctl("add", "a", "--scope", "project", "--", "npx", "server", "https://h/x?a=1&b=2")
    mcpctl("sync", "--client", "claude-code")
    assert entries("claude-code", mcpctl.project / ".mcp.json")["a"]["command"] == "mcpctl"


def test_doctor_fails_where_only_this_machine_knows_of_the_batch_file(mcpctl, batch_file):
    batch_file("tool")
    mcpctl("add", "a", "--scope", "project", "--", "tool", "https://h/x?a=1&b=2")
    mcpctl("sync", "--client", "claude-code")
    os.environ["MCPCTL_SHELL"] = "cmd"
    findings = mcpctl("doctor", "--json", code=1).json
    [finding] = [each for each in findings if (each["client"], each["code"]) == ("claude-code", "blocked")]
    mcpctl.execute(["cmd", "/c", *finding["fix"].split()]).expect(0)
    assert entries("claude-code", mcpctl.project / ".mcp.json")["a"]["command"] == "mcpctl"
