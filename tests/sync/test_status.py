"""What `status` says beyond the state of a file."""

import json
import re
import shlex

import pytest
from support.clients import EVERY_CLIENT, set_up, user_file
from support.machine import servers_in, write


def rows(mcpctl, client):
    return {row["name"]: row for row in mcpctl("status", "--client", client, "--json").json["servers"]}


def words(mcpctl, client):
    lines = [line.split("\t") for line in mcpctl("status", "--client", client).out.splitlines()]
    return {name: word for name, _, _, word, _ in lines}


def merge_into(path, more):
    def merged(old, new):
        are_tables = isinstance(old, dict) and isinstance(new, dict)
        return old | {key: merged(old.get(key), new[key]) for key in new} if are_tables else new

    write(path, merged(json.loads(path.read_text()) if path.exists() else {}, more))


@pytest.mark.parametrize(
    ("client", "scope", "file", "setting", "reason"),
    [
        ("qwen", "user", "~/.qwen/settings.json", {"mcp": {"allowed": ["b"]}}, "mcp.allowed"),
        ("gemini", "user", ".gemini/settings.json", {"mcp": {"excluded": ["a"]}}, "mcp.excluded"),
        ("gemini", "user", "~/.gemini/mcp-server-enablement.json", {"a": {"enabled": False}}, "switched off"),
        ("qwen", "user", "~/.qwen/settings.json", {"mcp": {"excluded": ["a", "other"]}}, "mcp.excluded"),
        ("copilot", "user", "~/.copilot/settings.json", {"disabledMcpServers": ["a"]}, "disabledMcpServers"),
        ("claude-code", "project", ".claude/settings.json", {"disabledMcpjsonServers": ["a"]}, "Mcpjson"),
        ("droid", "user", "~/.factory/mcp.json", {"mcpServers": {"a": {"disabled": True}}}, "switched off"),
        ("kimi", "user", "~/.kimi-code/mcp.json", {"mcpServers": {"a": {"enabled": False}}}, "switched off"),
    ],
)
def test_a_clients_switch_blocks_until_it_is_enabled_there(mcpctl, client, scope, file, setting, reason):
    for name in "ab":
        mcpctl("add", name, "--scope", scope, "--", "true")
    mcpctl("sync", "--client", client)
    merge_into(mcpctl.home / file[2:] if file[0] == "~" else mcpctl.project / file, setting)
    before = mcpctl.files()

    row = rows(mcpctl, client)["a"]
    assert row["state"] == "in-sync" and reason in row["blocked"]
    assert words(mcpctl, client) == {"a": "blocked", "b": "in-sync" if scope == "user" else "waiting"}
    assert "blocked" in mcpctl("sync", "--client", client).err and mcpctl.files() == before

    mcpctl(*shlex.split(row["fix"])[1:])
    assert words(mcpctl, client) == dict.fromkeys("ab", "in-sync" if scope == "user" else "waiting")
    mcpctl("undo")
    assert mcpctl.files() == before


def test_another_file_that_wins_blocks(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "true")
    mcpctl("sync", "--client", "cursor")
    winner = write(mcpctl.project / ".cursor" / "mcp.json", {"mcpServers": {"a": {"command": "other"}}})
    found = mcpctl("status", "--client", "cursor", "--json").json["servers"]
    assert [str(winner) in row["blocked"] for row in found if row["scope"] == "user"] == [True]


def test_a_comment_blocks_all_in_kimi(mcpctl):
    write(user_file("kimi"), "// Mine.\n{}\n")
    mcpctl("add", "a", "--scope", "user", "--", "true")
    assert "has a comment" in mcpctl("sync", "--client", "kimi").err
    assert words(mcpctl, "kimi") == {"a": "blocked"}


@pytest.mark.parametrize("flags", [["--", "true", "${workspaceFolder}/x"], ["--cwd", "sub", "--", "true"]])
def test_a_users_server_that_needs_the_project_is_blocked_in_vscode(mcpctl, flags):
    (mcpctl.project / "sub").mkdir()
    mcpctl("add", "a", "--scope", "user", *flags)
    mcpctl("sync", "--client", "vscode")
    row = rows(mcpctl, "vscode")["a"]
    assert "outside the project" in row["blocked"]
    mcpctl.execute(["sh", "-c", row["fix"]]).expect(0)
    assert words(mcpctl, "vscode") == {"a": "in-sync"}


@pytest.mark.parametrize("scope", ["user", "project"])
@pytest.mark.parametrize("client", ["codex", "claude-code", "cursor", "qwen", "vibe"])
def test_a_disabled_server_is_off_whether_or_not_the_client_has_a_switch(mcpctl, client, scope):
    mcpctl("add", "a", "--scope", scope, "--", "true")
    mcpctl("disable", "a", "--scope", scope)
    mcpctl("sync", "--client", client)
    assert words(mcpctl, client) == {"a": "off"}
    assert rows(mcpctl, client)["a"].items() >= {"state": "in-sync", "off": True, "blocked": None}.items()


@pytest.mark.parametrize(("offer", "args"), [("fix", ["old"]), ("keep", ["new"])])
def test_an_edited_entry_shows_what_differs_and_both_ways_out(mcpctl, offer, args):
    mcpctl("add", "a", "--scope", "user", "-e", "API_TOKEN=${HOME}", "--", "true", "old")
    mcpctl("sync", "--client", "claude-code")
    edit = {"args": ["new"], "env": {"API_TOKEN": "second-secret-value"}}
    merge_into(user_file("claude-code"), {"mcpServers": {"a": edit}})

    text, row = mcpctl("status").text, rows(mcpctl, "claude-code")["a"]
    assert [each["key"] for each in row["differences"]] == ["args", "env.API_TOKEN"]
    assert "args: old -> new" in text and row[offer] in text
    assert "secret-value" not in text + json.dumps(row)

    mcpctl(*shlex.split(row[offer])[1:])
    assert servers_in(mcpctl.user_file)["a"]["args"] == args
    assert words(mcpctl, "claude-code") == {"a": "in-sync" if offer == "fix" else "launcher"}
    assert "secret-value" not in user_file("claude-code").read_text()


def test_a_server_is_never_put_on_geminis_list_of_those_that_need_no_approval(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "true")
    mcpctl("sync", "--client", "gemini")
    merge_into(user_file("gemini"), {"mcp": {"allowed": ["b"]}})
    before = mcpctl.files()
    assert "without a prompt" in mcpctl("enable", "a", "--client", "gemini", code=1).err
    assert mcpctl.files() == before and words(mcpctl, "gemini") == {"a": "blocked"}


@pytest.mark.slow
def test_all_clients_fit_80_columns(mcpctl):
    set_up("prx")
    mcpctl("add", "plain", "--scope", "user", "--", "true")
    mcpctl("add", "a-rather-long-name-for-a-server", "--scope", "user", "--disabled-tools", "t", "--", "true")
    mcpctl("sync", EVERY_CLIENT)
    text = re.sub(r"\x1b\[[0-9;]*m", "", mcpctl.terminal("status").read())
    assert max(map(len, text.splitlines())) <= 80
    assert re.search(r"plain +user +in-sync +all 22", text)
    assert "antigravity" in text.partition("FILE FOUND")[0]


@pytest.mark.parametrize(
    ("lists", "word"),
    [({"excluded": ["a*"]}, "blocked"), ({"allowed": ["a?"]}, "in-sync"), ({"allowed": ["b*"]}, "blocked")],
)
def test_qwens_lists_hold_patterns(mcpctl, lists, word):
    write(user_file("qwen"), {"mcp": lists})
    mcpctl("add", "ab", "--scope", "user", "--", "true")
    mcpctl("sync")
    assert words(mcpctl, "qwen") == {"ab": word}
    mcpctl("enable", "ab", "--client", "qwen", code=int("excluded" in lists))


def test_a_byte_order_mark_blocks_all_in_droid(mcpctl):
    write(user_file("droid"), "\ufeff{}")
    mcpctl("add", "a", "--scope", "user", "--", "true")
    assert "byte order mark" in mcpctl("sync").err


def test_nothing_is_enabled_in_a_client_that_lacks_the_server(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "true")
    assert "is not in cursor" in mcpctl("enable", "a", "--client", "cursor", code=1).err


def test_a_switch_that_sync_writes_itself_counts_as_one_too(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "true")
    mcpctl("sync", "--client", "goose")
    write(user_file("goose"), user_file("goose").read_text().replace("enabled: true", "enabled: false"))
    assert words(mcpctl, "goose") == {"a": "blocked"}
    [found] = mcpctl("doctor", "--json", code=1).json
    mcpctl(*shlex.split(found["fix"])[1:])
    assert words(mcpctl, "goose") == {"a": "in-sync"}


def test_a_client_that_gets_no_server_still_has_its_column(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--client", "codex", "--", "true")
    mcpctl("sync", "--client", "codex,cursor")
    text = re.sub(r"\x1b\[[0-9;]*m", "", mcpctl.terminal("status", "--client", "codex,cursor").read())
    assert [line.split() for line in text.splitlines()[:2]] == [
        ["NAME", "SCOPE", "codex", "cursor"],
        ["a", "user", "in-sync", "-"],
    ]
