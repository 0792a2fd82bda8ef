import json
import os
import stat
from datetime import datetime

import pytest
from support.clients import entries, user_file
from support.machine import write

from mcpctl.store import history


def stored(mcpctl):
    return "".join(path.read_text() for path in mcpctl.state.glob("history/*.json*"))


def ids(mcpctl):
    return [each["id"] for each in mcpctl("history", "--json").json]


def test_it_lists_what_changed_a_file_newest_first(mcpctl):
    assert ids(mcpctl) == [] and not mcpctl.state.exists()
    write(user_file("cursor"), {"mcpServers": {"a": {"type": "stdio", "command": "x"}}})
    for line in (
        "add a -s user -- x",
        "add a -s user -- x",
        "sync",
        "add b --dry-run -- x",
        "sync --client zed",
    ):
        mcpctl(*line.split())
    mcpctl("add", "a", "-s", "user", "--owner", "other", "--", "y", code=4)
    mcpctl("undo")
    listed = mcpctl("history", "--json").json
    assert [(each["id"], each["command"], each["state"], each["undoes"]) for each in listed] == [
        (3, "mcpctl undo", "done", 2),
        (2, "mcpctl sync --client zed", "undone", None),
        (1, "mcpctl add a -s user -- x", "done", None),
    ]
    assert listed[1]["changes"] == [
        {"name": "a", "scope": "user", "path": str(user_file("zed")), "action": "added", "client": "zed"}
    ]
    assert datetime.fromisoformat(listed[0]["time"]).tzinfo
    assert mcpctl("history").out.splitlines()[2].split("\t") == [
        *("1", listed[2]["time"], "done", "1", "mcpctl add a -s user -- x", str(mcpctl.project))
    ]
    assert "COMMAND" in mcpctl.terminal("history").read()


def test_an_id_shows_the_diff(mcpctl):
    mcpctl("add", "a", "--", "x", "old")
    mcpctl("add", "a", "--", "x", "new")
    mcpctl("remove", "a")
    assert '-args = ["old"]\n+args = ["new"]\n' in mcpctl("history", 2).out
    [shown] = mcpctl("history", 3, "--json").json
    assert "+++ /dev/null\n@@ -1,3 +0,0 @@\n-[mcp_servers.a]" in shown["diffs"][0]
    mcpctl("history", 4, code=3)


@pytest.mark.parametrize(
    "words",
    [
        ["-e", "API_TOKEN=hush hush", "--", "x"],
        ["--env=PASSWORD=hush hush", "--", "x"],
        ["-eTOKEN=hush", "--", "x"],
        ["--", "x", "--api-key", "hush"],
        ["--", "x", "--password=hush hush"],
        ["--url", "https://me:hush@example.com"],
        ["--url=https://example.com?api_key=hush"],
        ["--url", "https://example.com", "-H", "Authorization: Bearer hush"],
        ["--url", "https://example.com", "--header=X-Api-Key: hush hush"],
        ["--url", "https://example.com", "--oauth-client-id", "id", "--oauth-client-secret", "hush"],
    ],
)
def test_secrets_are_masked_in_the_command_line_and_the_diff(mcpctl, words):
    mcpctl("add", "a", *words)
    for command in ("history", "history --json", "history 1", "history 1 --json", "undo --dry-run"):
        text = mcpctl(*command.split()).text
        assert "hush" not in text and "***" in text
    assert "hush" in mcpctl("history", 1, "--show-secrets").out
    assert "hush" not in (mcpctl.state / "trust.json").read_text()


def test_it_is_private_and_keeps_entries_and_nothing_else_of_a_file(mcpctl):
    write(user_file("claude-code"), {"mcpServers": {}, "login": "theirs " * 100_000, "projects": {}})
    mcpctl("secret", "set", "k", stdin="stored-value")
    mcpctl("add", "a", "--scope", "user", "-e", "K=${secret:k}", "--", "x")
    mcpctl("add", "b", "--", "x")
    mcpctl("sync")
    mcpctl("undo")
    assert len(stored(mcpctl)) < 10_000 and "theirs" not in stored(mcpctl)
    assert "stored-value" not in stored(mcpctl)
    folder = mcpctl.state / "history"
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}


def test_it_can_be_cleared(mcpctl):
    write(user_file("cursor"), {"mcpServers": {"a": {"command": "x", "env": {"TOKEN": "old-literal"}}}})
    mcpctl("import", "--client", "cursor")
    mcpctl("sync")
    assert "Would forget 2 commands" in mcpctl("history", "--clear", "--dry-run").err
    mcpctl("history", 1, "--clear", code=2)
    assert "Forgot 2 commands" in mcpctl("history", "--clear").err
    assert stored(mcpctl) == "" and "nothing to undo" in mcpctl("undo").err
    assert "a" in entries("cursor") and user_file("cursor").with_suffix(".json.bak").exists()


def test_the_oldest_go_at_either_limit(mcpctl):
    mcpctl("add", "a", "--", "x")
    folder, last = mcpctl.state / "history", history.MAX_COMMANDS
    for number in range(2, last + 1):
        os.link(folder / "1.json", folder / f"{number}.json")
    mcpctl("add", "b", "--", "x")
    assert ids(mcpctl) == list(range(last + 1, 1, -1))
    padded = (folder / f"{last}.json").read_text().ljust(history.MAX_BYTES)
    (folder / f"{last}.json").unlink()
    write(folder / f"{last}.json", padded)
    mcpctl("add", "c", "--", "x")
    assert ids(mcpctl) == [last + 2, last + 1]


@pytest.mark.parametrize(
    ("damage", "message"),
    [({"version": 3}, "Upgrade mcpctl"), ({"files": [{}]}, "damaged"), (None, "damaged")],
)
def test_a_damaged_or_newer_record_is_never_passed_over_and_stops_no_other_command(mcpctl, damage, message):
    for name in "ab":
        mcpctl("add", name, "--", "x")
    path = mcpctl.state / "history" / "2.json"
    write(path, json.loads(path.read_text()) | damage if damage else "[")
    before = mcpctl.snapshot()
    for command in ("undo", "history"):
        assert message in mcpctl(command, code=5).err
    assert mcpctl.snapshot() == before
    mcpctl("add", "c", "--", "x")
    mcpctl("undo")
    mcpctl("history", "--clear")


def test_a_file_that_could_not_be_written_is_not_in_it(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "x")
    write(mcpctl.home / ".codex", "a file, where its folder belongs")
    mcpctl("sync", "--client", "codex", code=1)
    assert ids(mcpctl) == [1]
    mcpctl("sync", "--client", "codex,cursor", code=1)
    assert [change["client"] for change in mcpctl("history", "--json").json[0]["changes"]] == ["cursor"]
