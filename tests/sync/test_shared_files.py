"""Clients that read another's project file, and clients with ways of their own."""

import json
import os

import pytest
import yaml
from support.clients import actions, entries, set_up, user_file
from support.machine import servers_in, write


def states(mcpctl, client):
    found = mcpctl("status", "--client", client, "--json").json["servers"]
    return {row["name"]: "blocked" if row["blocked"] else row["state"] for row in found}


def test_copilot_is_served_through_the_file_that_it_reads(mcpctl):
    file = write(mcpctl.project / ".mcp.json", {"mcpServers": {"other": {"command": "true"}}})
    mcpctl("add", "team", "--scope", "project", "--", "true")
    mcpctl("add", "mine", "--scope", "local", "--", "true")
    mcpctl("sync", "--client", "copilot")
    assert list(entries("claude-code", file)) == ["other", "team"]
    assert states(mcpctl, "copilot").items() >= {"team": "in-sync", "mine": "in-sync"}.items()
    assert list(entries("copilot")) == ["mcpctl-local"]


def test_an_entry_that_copilot_would_misread_there_is_blocked(mcpctl):
    mcpctl("add", "a", "--scope", "project", "--url", "https://example.invalid/mcp")
    mcpctl("set", "a", "http_headers_helper=print-headers", "launcher=false")
    mcpctl("sync", "--client", "claude-code,copilot")
    assert states(mcpctl, "copilot") == {"a": "blocked"}
    mcpctl("set", "a", "launcher=true", "--scope", "project")
    mcpctl("sync", "--client", "claude-code,copilot")
    assert states(mcpctl, "copilot") == {"a": "in-sync"}


@pytest.mark.parametrize(
    ("client", "lender", "file", "switch"),
    [
        (
            "kimi",
            "claude-code",
            ".kimi-code/mcp.json",
            lambda data: data["mcpServers"]["a"]["enabled"] is False,
        ),
        ("kilo", "opencode", ".kilo/kilo.json", lambda data: data["mcp"]["a"]["enabled"] is False),
        ("qwen", "claude-code", ".qwen/settings.json", lambda data: data["mcp"]["excluded"] == ["a"]),
    ],
)
def test_a_server_for_the_lender_alone_is_switched_off(mcpctl, client, lender, file, switch):
    sync = ["sync", "--client", f"{client},{lender}"]
    mcpctl("add", "a", "--scope", "project", "--client", lender, "--", "true")
    mcpctl(*sync)
    assert switch(json.loads((mcpctl.project / file).read_text()))
    mcpctl("remove", "a", "--scope", "project")
    mcpctl(*sync)
    assert not [path for path, content in mcpctl.files().items() if b'"a"' in content]


def test_a_new_clients_project_file_is_left_alone_until_it_is_installed(mcpctl):
    file = write(mcpctl.project / ".factory" / "mcp.json", "{}")
    mcpctl("add", "a", "--scope", "project", "--", "true")
    mcpctl("sync", code=None)
    assert file.read_text() == "{}"
    write(mcpctl.base / "bin" / "droid", "").chmod(0o755)
    os.environ["PATH"] += f":{mcpctl.base / 'bin'}"
    assert actions(mcpctl("sync", "--json")) == {("droid", "a"): "added"}


def test_what_qwen_adds_to_its_file_is_no_handwriting(repository):
    file = repository.project / ".qwen" / "settings.json"
    repository("add", "a", "--", "true")
    repository("sync", "--client", "qwen")
    write(file, json.loads(file.read_text()) | {"$version": 4})
    assert repository("sync", "--client", "qwen", "--json").outcomes == {"a": ("unchanged", None)}


def test_pi_never_gets_a_text_that_it_would_run_and_its_commands_are_not_imported_as_text(mcpctl):
    mcpctl("add", "a", "--scope", "user", "-e", "A=!echo ran", "--", "true")
    mcpctl("sync", "--client", "pi")
    assert "echo ran" not in user_file("pi").read_text()
    write(user_file("pi"), {"mcpServers": {"b": {"command": "true", "env": {"B": "!pass show b"}}}})
    assert "!" in mcpctl("import", "--client", "pi", code=None).err


@pytest.mark.parametrize(("client", "longest"), [("zed", 600), ("cline", 3600)])
def test_a_timeout_is_cut_to_what_the_client_takes(mcpctl, client, longest):
    mcpctl("add", "a", "--scope", "user", "--tool-timeout", "9000", "--", "true")
    mcpctl("sync", "--client", client)
    assert entries(client)["a"]["timeout"] == longest
    mcpctl("sync", "--client", client, "--check")


def test_an_imported_cline_entry_loses_the_reference_that_its_cli_takes_for_text(mcpctl):
    write(user_file("cline"), {"mcpServers": {"a": {"command": "true", "env": {"A": "${env:VALUE}"}}}})
    mcpctl("import", "--client", "cline")
    mcpctl("sync")
    assert entries("cline")["a"]["args"][:2] == ["run", "a"] and "A" not in entries("cline")["a"]["env"]


def test_prx_is_given_no_file_and_is_followed_into_its_parts(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "true")
    assert mcpctl("sync", "--client", "prx", "--json").outcomes == {"a": ("skipped", "not-set-up")}
    assert not user_file("prx").parent.exists()
    [(config, content)] = set_up("prx").items()
    part = write(config.parent / "config.d" / "integrations.toml", "")
    mcpctl("sync", "--client", "prx")
    assert list(entries("prx", part)) == ["a"] and config.read_bytes() == content


GOOSE = """\
GOOSE_MODEL: m
extensions:
  developer: {enabled: true, type: builtin, name: developer}
  # Mine.
  notes:
    name: notes
    enabled: true
    type: stdio
    cmd: "true"
    args: [a]
    envs: {A: b}
"""


def test_goose_keeps_its_built_in_extensions_through_an_import_and_a_rename(mcpctl):
    write(user_file("goose"), GOOSE)
    mcpctl("import", "--client", "goose")
    assert servers_in(mcpctl.user_file) == {"notes": {"command": "true", "args": ["a"], "env": {"A": "b"}}}
    mcpctl("rename", "notes", "memo")
    assert mcpctl("sync").err == ""
    assert "  # Mine.\n  memo:\n" in user_file("goose").read_text()
    assert {key: entry["name"] for key, entry in entries("goose").items()} == {
        "developer": "developer",
        "memo": "memo",
    }
    assert states(mcpctl, "goose") == {"memo": "in-sync"}


@pytest.mark.usefixtures("no_sync")
def test_goose_may_save_an_entry_anew_with_the_keys_that_it_lacked(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "true")
    mcpctl("sync", "--client", "goose")
    more = {"envs": {}, "env_keys": [], "timeout": None, "bundled": None, "available_tools": []}
    write(user_file("goose"), yaml.safe_dump({"extensions": {"a": entries("goose")["a"] | more}}))
    mcpctl("set", "a", "args=new")
    assert mcpctl("sync", "--json").outcomes == {"a": ("updated", None)}
    assert entries("goose")["a"]["args"] == ["new"]


def test_a_token_in_gooses_own_store_still_reaches_a_changed_entry(mcpctl):
    os.environ["GH_TOKEN"] = "x"
    write(user_file("goose"), GOOSE + "    env_keys: [GH_TOKEN]\n")
    mcpctl("import", "--client", "goose")
    mcpctl("set", "notes", "env.B=${OPTIONAL:-x}")
    mcpctl("sync")
    assert entries("goose")["notes"]["env_keys"] == ["GH_TOKEN"]
    assert mcpctl("doctor", "--json").json == []


@pytest.mark.parametrize(
    ("keys", "headers"),
    [
        ('api_key_env = "K"', {"Authorization": "Bearer ${K}"}),
        (
            'auth = { api_key_env = "K", api_key_header = "X-Key", api_key_format = "{token}" }',
            {"X-Key": "${K}"},
        ),
    ],
)
def test_vibes_api_key_is_imported_as_a_header(mcpctl, keys, headers):
    text = f'[[mcp_servers]]\nname = "a"\ntransport = "http"\nurl = "https://example.invalid"\n{keys}\n'
    write(user_file("vibe"), text)
    mcpctl("import", "--client", "vibe")
    assert servers_in(mcpctl.user_file)["a"]["http_headers"] == headers
    mcpctl("sync")
    assert user_file("vibe").read_text() == text


@pytest.mark.parametrize(
    ("client", "lender", "scope", "file"),
    [
        ("vscode", "claude-code", "project", ".mcp.json"),
        ("vscode", "copilot", "user", "mcp-config.json"),
        ("windsurf", "claude-code", "user", ".claude.json"),
        ("windsurf", "claude-code", "local", ".claude.json"),
    ],
)
def test_a_client_that_finds_a_server_in_anothers_file_is_not_said_to_lack_it(
    mcpctl, client, lender, scope, file
):
    devin = write(mcpctl.home / ".config/devin/config.json", {})
    mcpctl("add", "both", "--scope", scope, "--", "true")
    mcpctl("add", "a", "--scope", scope, "--", "true")
    mcpctl("set", "a", f'clients=["{lender}"]')
    assert f"it reads {file} too" in mcpctl("sync", "--client", f"{client},{lender}").err
    assert states(mcpctl, client) == {"both": "in-sync", "a": "skipped"}
    write(devin, {"read_config_from": {"claude": False}})
    assert ("a" in states(mcpctl, client)) == (client == "vscode")


def test_a_team_server_that_one_person_disables_is_known_to_stay_on_in_vs_code(mcpctl):
    mcpctl("add", "a", "--scope", "project", "--", "true")
    mcpctl("sync", "--client", "claude-code,vscode")
    assert "it reads .mcp.json too" in mcpctl("disable", "a", code=4).err
