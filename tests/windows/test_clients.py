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


def test_kimi_does_need_cmd_and_the_teams_file_never_has_it(mcpctl, batch_file):
    DRIVERS["kimi"](mcpctl).prepare()
    server = batch_file("tool")
    mcpctl("add", "a", "--scope", "project", "--startup-timeout", "100", "--", "tool")
    assert "blocked in kimi" in mcpctl("sync", "--client", "kimi").err
    assert entries("kimi", mcpctl.project / ".kimi-code/mcp.json")["a"]["command"] == "tool"
    with running("kimi"):
        wait_for(
            lambda: any(b"tool ENOENT" in each.read_bytes() for each in mcpctl.home.rglob("kimi-code.log"))
        )

    os.environ["MCPCTL_SHELL"] = "cmd"
    [finding] = [each for each in mcpctl("doctor", "--json", code=1).json if each["client"] == "kimi"]
    mcpctl.execute(["cmd", "/c", *finding["fix"].split()]).expect(0)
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


def test_doctor_asks_for_the_launcher_where_a_teams_argument_is_at_risk(mcpctl, batch_file):
    batch_file("tool")
    mcpctl("add", "a", "--scope", "project", "--", "tool", "https://h/x?a=1&b=2")
    assert "interpret part of its arguments" in mcpctl("doctor", code=None).text
    mcpctl("set", "a", "launcher=true", "--scope", "project")
    assert "interpret part of its arguments" not in mcpctl("doctor", code=None).text
