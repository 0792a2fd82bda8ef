"""Under an administrator's files, `status` calls blocked what the real client does not start.

The files are laid over /etc in a mount namespace of each program's own.
"""

import json
import os
import re
import shutil
import sys

import pytest
from support import real_clients
from support.machine import write
from support.real_clients import CONNECTED
from support.servers import Plain

pytestmark = pytest.mark.real

IN_A_NAMESPACE = """#!/bin/sh
exec unshare --map-root-user --mount sh -c \\
    'mount -t overlay overlay -o "lowerdir=$0:/etc" /etc && exec "$@"' {etc} {program} "$@"
"""


class Administered:
    def __init__(self, mcpctl, remote):
        self.mcpctl, self.etc, self.url = mcpctl, mcpctl.base / "etc", remote.flags[-1]
        self.etc.mkdir()
        real_clients.prepare(mcpctl)
        self.command = Plain(mcpctl.base / "log").command
        for name in ("a", "b", "launched"):
            mcpctl("add", name, "-s", "user", "--startup-timeout", "60", "--", *self.command, name)
        mcpctl("set", "launched", "launcher=true")
        mcpctl("secret", "set", "key", stdin="value-of-key")
        mcpctl("add", "remote", "-s", "user", *remote.flags)
        mcpctl(
            "add",
            "keyed",
            "-s",
            "user",
            "--startup-timeout",
            "60",
            *remote.flags,
            "-H",
            "X-Key: ${secret:key}",
        )
        programs = {name: shutil.which(name) for name in ("claude", "codex", "gemini")}
        for name, program in (programs | {"administered": f"{sys.executable} -m mcpctl"}).items():
            write(mcpctl.base / "bin" / name, IN_A_NAMESPACE.format(etc=self.etc, program=program)).chmod(
                0o755
            )
        os.environ["PATH"] = f"{mcpctl.base}/bin:{os.environ['PATH']}"

    def run(self, *args):
        return self.mcpctl.execute(["administered", *args]).expect(0)

    def started(self, client, files):
        """Asks the client and `status`, which must agree."""
        shutil.rmtree(self.etc)
        self.etc.mkdir()
        for name, content in files.items():
            write(self.etc / name, content)
        self.said = self.run("sync", "--client", client, "--force").err
        rows = self.run("status", "--client", client, "--json").json["servers"]
        assert {each["name"] for each in rows} == {"a", "b", "launched", "remote", "keyed"}
        assert all("/etc/" in each["blocked"] for each in rows if each["blocked"])
        started = CONNECTED[client](self.mcpctl)
        assert started == {each["name"] for each in rows if not each["blocked"]}, rows
        return started

    def wish_for(self, name, client):
        rows = self.run("status", "--client", client, "--json").json["servers"]
        return re.search("to add (.*)", next(each["blocked"] for each in rows if each["name"] == name))[1]


@pytest.fixture
def machine(repository, web):
    return Administered(repository, web("http"))


def test_claude_code(machine):
    def started(**lists):
        return machine.started("claude-code", {"claude-code/managed-settings.json": lists})

    denied = [
        {"serverName": "a"},
        {"serverUrl": "http://127.0.0.1:*"},
        {"serverCommand": [*machine.command, "launched"]},
    ]
    assert started(deniedMcpServers=denied) == {"b"}
    assert started(allowedMcpServers=[]) == set()
    named = [{"serverName": name} for name in ("a", "launched", "keyed")]
    assert started(allowedMcpServers=named) == {"a", "launched", "keyed"}
    assert started(allowedMcpServers=[*named, {"serverUrl": "https://other.example/*"}]) == {"a", "launched"}

    allowed = [
        *named,
        {"serverUrl": machine.url},
        *({"serverCommand": [*machine.command, name]} for name in ("b", "launched")),
    ]
    assert started(allowedMcpServers=allowed) == {"b", "remote"}
    wish = json.loads(machine.wish_for("launched", "claude-code"))
    more = {"claude-code/managed-settings.d/more.json": {"allowedMcpServers": [wish]}}
    files = {"claude-code/managed-settings.json": {"allowedMcpServers": allowed}} | more
    assert machine.started("claude-code", files) == {"b", "remote", "launched"}

    write(machine.mcpctl.home / ".claude/settings.json", {"allowedMcpServers": [{"serverName": "b"}]})
    assert started(allowedMcpServers=named[:1]) == {"a", "b"}
    assert started(allowedMcpServers=named[:1], allowManagedMcpServersOnly=True) == {"a"}
    assert machine.started("claude-code", {"claude-code/managed-mcp.json": {"mcpServers": {}}}) == set()


def test_codex(machine):
    def started(*lines):
        return machine.started("codex", {"codex/requirements.toml": "\n".join(lines)})

    program = json.dumps(machine.command[0])
    any_word = '{ match = "regex", expression = ".+" }'
    arguments = f'[{{ match = "prefix", value = "/" }}, {any_word}, {{ match = "exact", value = "a" }}]'
    lines = [
        *(
            f"mcp_servers.{name}.identity.command = {{ executable = {program}, args = {arguments} }}"
            for name in "ab"
        ),
        f'mcp_servers.remote.identity.url = "{machine.url}"',
    ]
    assert started("[mcp_servers]") == set()
    assert started(*lines, f"mcp_servers.launched.identity.command = {program}") == {"a", "remote"}
    assert started(*lines, machine.wish_for("launched", "codex")) == {"a", "remote", "launched"}
    assert started(f"mcp_servers.b.identity.command = {program}") == {"b"}


def test_gemini(machine):
    def started(system, defaults=None):
        files = {
            "gemini-cli/settings.json": {"mcp": system},
            "gemini-cli/system-defaults.json": {"mcp": defaults or {}},
        }
        return machine.started("gemini", files)

    write(machine.mcpctl.home / ".gemini/trustedFolders.json", {str(machine.mcpctl.project): "TRUST_FOLDER"})
    assert started({"allowed": []}) == set()
    assert started({"allowed": ["A", "b", "keyed"]}, {"allowed": ["a", "keyed", "remote"]}) == {"a", "keyed"}
    assert started({"excluded": ["B"]}, {"excluded": ["launched"]}) == {"a", "remote", "keyed"}
