"""What a release stored must open whole in every later one. The samples in formats/1 never change."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from support.clients import entries
from support.machine import SUPPORT, write
from support.servers import Plain

SAMPLES = Path(__file__).parents[1] / "formats" / "1"
READ_TOKEN = """
import asyncio
from mcpctl.cli.invocation import Invocation
from mcpctl.connect.prepare import Preparer
from mcpctl.connect.oauth.tokens import stored_auth
preparer = Preparer(Invocation([]).workspace(), print)
auth = stored_auth(preparer.prepare(preparer.workspace.entry("api")), preparer.vault, [])
print(asyncio.run(auth.get_tokens()).refresh_token, preparer.vault.secret("k"))
"""


def restore(mcpctl, credentials="credentials.json"):
    for sample, name in (("trust.json", "trust.json"), (credentials, "credentials.json")):
        write(
            mcpctl.state / name,
            (SAMPLES / sample).read_text().replace('"ROOT"', json.dumps(str(mcpctl.project))),
        )
    write(mcpctl.project_file, (SAMPLES / "mcp.toml").read_bytes())
    write(mcpctl.project / ".cursor/mcp.json", (SAMPLES / "cursor.json").read_bytes())
    shutil.copytree(SAMPLES / "ledgers", mcpctl.project / ".mcpctl")


def test_ledgers_and_trust(mcpctl):
    restore(mcpctl)
    assert [
        (each["name"], each["owner"], each["trusted"], each["login"])
        for each in mcpctl("list", "--json").json
    ] == [
        ("api", "mcpctl", True, "logged-in"),
        ("late", "team", False, None),  # Its write was interrupted.
        ("plain", "mcpctl", True, None),
        ("tool", "team", True, None),
    ]
    mcpctl("add", "tool", "--scope", "project", "--owner", "team", "--startup-timeout", "2", "--", "uvx")
    for name, owner in (("late", "team"), ("plain", "mcpctl")):
        mcpctl("remove", name, "--scope", "project", "--owner", owner)
    mcpctl("sync")
    synced = entries("cursor", mcpctl.project / ".cursor/mcp.json")
    assert list(synced) == ["api", "tool"] and synced["tool"]["command"] == "uvx"


@pytest.mark.parametrize("sample", ["credentials.json", "credentials-keyring.json"])
def test_credentials(mcpctl, sample):
    restore(mcpctl, sample)
    os.environ.update(PYTHONPATH=str(SUPPORT), PYTHON_KEYRING_BACKEND="fixed_keyring.Keyring")
    token, secret = mcpctl.execute([sys.executable, "-c", READ_TOKEN]).expect(0).out.split()
    assert token.startswith("refresh-") and secret == "stored-value"


@pytest.mark.parametrize(
    ("pattern", "command"),
    [
        ("**/trust.json", "trust --yes"),
        ("**/credentials.json", "secret set k"),
        ("**/mcp-toml-*.json", "add b --scope project -- x"),
    ],
)
@pytest.mark.parametrize(
    ("content", "message"),
    [('{"version": 2}', "Upgrade mcpctl"), ('{"version": 1}', "damaged"), ("[", "damaged")],
)
def test_a_newer_or_damaged_file_is_refused_untouched(mcpctl, pattern, command, content, message):
    restore(mcpctl)
    [path] = mcpctl.base.glob(pattern)
    write(path, content)
    assert message in mcpctl(*command.split(), stdin="value", code=5).err
    assert path.read_text() == content


def test_a_lock(mcpctl):
    """Its hash must fit the same entry for ever, and its tools the same server."""
    server = Plain(mcpctl.base / "log", "tools-from-file")
    write(mcpctl.base / "bin/npx", f'#!/bin/sh\nexec {shlex.join(server.command)} "$@"\n').chmod(0o755)
    os.environ.update(PATH=f"{mcpctl.base}/bin:{os.environ['PATH']}", MCP_TIMEOUT="60000")
    read = {
        "name": "read",
        "description": f"Reads a note.\n\nFrom {mcpctl.home}/notes.",
        "inputSchema": {"type": "object", "required": ["b", "a"]},
        "annotations": {"readOnlyHint": True},
    }
    server.offer(read, later="")
    mcpctl("add", "notes", "--scope", "user", "--", "npx", "-y", "notes")
    write(mcpctl.state / "config.lock", (SAMPLES / "mcp.lock").read_bytes())
    mcpctl("lock", "--check")
    assert mcpctl("check", "--json").json[0]["warnings"] == []
    assert server.events("start")[0]["args"][-1] == "notes@1.0.0+20261102T093000Z"
