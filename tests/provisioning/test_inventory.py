"""`status --all` lists every server of the machine, and with --check holds them to `allow` and `deny`."""

import json
import os

import pytest
from support.clients import user_file
from support.locks import pin_by_hand
from support.machine import write

TOKEN = "ghp_" + "a1B2c3D4e5" * 4
DIGEST = "sha256:" + "0" * 64


@pytest.fixture
def machine(mcpctl):
    other = mcpctl.base / "other"
    write(other / ".mcp.json", {"mcpServers": {"teams": {"command": "uvx", "args": ["notes==2.0"]}}})
    image = {"command": "docker", "args": ["run", "-e", f"TOKEN={TOKEN}", f"acme/image:1@{DIGEST}"]}
    projects = {
        str(other): {"mcpServers": {"image": image}},
        "/gone": {"mcpServers": {"old": {"command": "x"}}},
    }
    write(user_file("claude-code"), {"projects": projects})
    write(
        user_file("windsurf"),
        {"mcpServers": {"web": {"serverUrl": f"https://web.example/mcp?token={TOKEN}"}}},
    )
    write(mcpctl.user_file, "[mcpctl]\nclients = ['cursor', 'claude-desktop']\n")
    mcpctl("add", "wiki", "-s", "user", "-e", "TOKEN=${secret:wiki}", "--", "npx", "-y", "@acme/wiki")
    pin_by_hand(mcpctl.user_file, "wiki", version="1.2.3")
    mcpctl("sync")
    mcpctl("sync", "--client", "codex")
    return mcpctl


def test_all_covers_each_client_and_project_and_says_what_runs(machine):
    assert {each["client"] for each in machine("status", "--json").json["servers"]} == {
        "cursor",
        "claude-desktop",
    }
    result = machine("status", "--all", "--json")
    keys = ("command", "package", "version", "managed")
    rows = {(each["name"], each["client"]): each for each in result.json["servers"]}
    assert {place: tuple(map(row.get, keys)) for place, row in rows.items()} == {
        **{
            ("wiki", each): ("npx", "@acme/wiki", "1.2.3", True)
            for each in ("cursor", "claude-desktop", "codex")
        },
        ("image", "claude-code"): ("docker", "acme/image", DIGEST, False),
        ("teams", "claude-code"): ("uvx", "notes", "2.0", False),
        ("old", "claude-code"): ("x", None, None, False),
        ("web", "windsurf"): (None, None, None, False),
    }
    assert rows["web", "windsurf"]["url"] == "https://web.example/mcp?token=***" and TOKEN not in result.text
    assert rows["teams", "claude-code"]["project"] == str(machine.base / "other")
    assert rows["wiki", "codex"]["state"] == "unchecked"


EVERYTHING = ["npm:@acme/*", "oci:acme/*", "pypi:notes", "command:x", "https://web.example"]


@pytest.mark.parametrize(("index", "name"), list(enumerate(["wiki", "image", "teams", "old", "web"])))
def test_check_fails_for_any_server_that_breaks_the_policy(machine, system, index, name):
    write(system, f"mcpctl.allow = {json.dumps(EVERYTHING)}")
    machine("status", "--all", "--check")
    write(system, f"mcpctl.allow = {json.dumps([each for each in EVERYTHING if each != EVERYTHING[index]])}")
    before, result = machine.snapshot(), machine("status", "--all", "--check", "--json", code=1)
    assert {each["name"] for each in result.json["servers"] if each["forbidden"]} == {name}
    assert str(system) in machine("status", "--all").err and machine.snapshot() == before


def test_what_a_sync_adds_for_a_desktop_app_breaks_no_rule(mcpctl, system):
    write(mcpctl.base / "bin" / "npx", "#!/bin/sh\n").chmod(0o755)
    os.environ["PATH"] += f":{mcpctl.base}/bin"
    write(system, "mcpctl.allow = ['npm:@acme/*']")
    mcpctl("add", "wiki", "-s", "user", "--", "npx", "-y", "@acme/wiki")
    pin_by_hand(mcpctl.user_file, "wiki", version="1.2.3", cutoff="2026-01-01T00:00:00Z")
    mcpctl("sync", "--client", "claude-desktop")
    [row] = mcpctl("status", "--all", "--check", "--json").json["servers"]
    assert row["command"] == f"{mcpctl.base}/bin/npx"


def test_no_reason_shows_a_secret(mcpctl, system):
    write(system, "mcpctl.allow = []")
    write(user_file("cursor"), {"mcpServers": {"line": {"command": f"server --token {TOKEN}"}}})
    assert TOKEN not in mcpctl("status", "--all", "--check", "--json", code=1).text


def test_a_file_that_cannot_be_read_does_not_pass(machine):
    write(user_file("windsurf"), "{")
    assert str(user_file("windsurf")) in machine("status", "--all", "--check", code=5).err
