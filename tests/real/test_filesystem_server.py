"""Its client's roots replace the folders of its command line, so a launcher that drops them widens access."""

import json
import os
import shlex

import pytest
from support import real_clients
from support.machine import write
from support.servers import wait_for
from support.talker import NEW, OLD, through

pytestmark = pytest.mark.real


@pytest.mark.parametrize("version", [OLD, NEW])
@pytest.mark.parametrize(("command", "prefix"), [(["run", "a"], ""), (["serve"], "a__")])
def test_a_tool_filter_leaves_the_roots_in_force(mcpctl, version, command, prefix):
    inside, outside = write(mcpctl.project / "inside", "mine"), write(mcpctl.home / "outside", "private")
    log = mcpctl.base / "stderr"
    server = f"exec mcp-server-filesystem {mcpctl.base} 2>{log}"
    mcpctl("add", "a", "--required", "--disabled-tools", "write_file", "--", "sh", "-c", server)
    talker = through(*command, version=version)
    talker.answers["roots/list"] = {"roots": [{"uri": mcpctl.project.as_uri()}]}
    with talker:
        talker.call(f"{prefix}list_allowed_directories")
        talker.until(lambda: talker.questions)
        wait_for(lambda: "Updated allowed directories" in log.read_text())
        assert "Access denied" in talker.text(f"{prefix}read_text_file", path=str(outside), is_error=True)
        assert talker.text(f"{prefix}read_text_file", path=str(inside)) == "mine"


@pytest.mark.parametrize("client", ["claude-code", "opencode"])
def test_it_starts_once_and_learns_of_a_real_clients_roots(repository, client):
    del os.environ["MCPCTL_HOME"]
    real_clients.prepare(repository)
    logs = {name: repository.base / f"{name}.log" for name in ("direct", "launched")}
    for name, log in logs.items():
        server = f"tee -a {log} | mcp-server-filesystem {shlex.quote(str(repository.base))}"
        flags = ["--launcher", "--disabled-tools", "write_file"] * (name == "launched")
        repository("add", name, "--startup-timeout", "60", *flags, "--", "sh", "-c", server)
    repository("sync", "--client", client)
    assert real_clients.CONNECTED[client](repository) == set(logs)
    direct, launched = (
        [json.loads(line)["params"] for line in log.read_text().splitlines() if '"initialize"' in line]
        for log in logs.values()
    )
    assert launched == direct and "roots" in direct[0]["capabilities"]
