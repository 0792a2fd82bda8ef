"""What a script learns of a failure, and of a change."""

import json
import os
import re
from typing import get_args

import pytest
from support.clients import user_file
from support.machine import CHECKOUT, write

from mcpctl.problem import Code


def error_of(result):
    [(key, error)] = json.loads(result.err.splitlines()[-1]).items()
    assert (key, list(error)) == ("error", ["code", "message", "hint", "path"])
    return error


@pytest.mark.parametrize(
    ("line", "exit_code", "code", "words"),
    [
        ("get absent", 3, "not-found", "absent"),
        ("list --no-such-flag", 2, "usage", "--no-such-flag"),
        ("no-such-command", 2, "usage", "no-such-command"),
        ("add by-hand --scope user --url https://example.invalid", 4, "not-owned", "by-hand"),
        ("tools team", 4, "untrusted", "team"),
        ("check by-hand", 1, "missing-program", "by-hand"),
        ("trust", 4, "refused", "nothing was trusted"),
        ("doctor --client cursor", 1, "missing-program", "no-such-program"),
        ("sync --client cursor --scope user --check", 1, "out-of-date", "nothing was written"),
    ],
)
def test_the_last_line_of_stderr_is_the_error(mcpctl, line, exit_code, code, words):
    write(mcpctl.user_file, '[mcp_servers.by-hand]\ncommand = "no-such-program"\n')
    if "doctor" not in line:
        write(mcpctl.project_file, '[mcp_servers.team]\ncommand = "sh"\n')
    error = error_of(mcpctl(*line.split(), "--json", code=exit_code))
    assert error["code"] == code and words in error["message"]
    assert '{"error"' not in mcpctl(*line.split(), code=exit_code).err


def test_the_error_names_a_damaged_file(mcpctl):
    write(mcpctl.user_file, "[[")
    for command in ("list", "validate", "sync"):
        error = error_of(mcpctl(command, "--json", code=5))
        assert (error["code"], error["path"]) == ("invalid", str(mcpctl.user_file))


def test_a_servers_own_flag_asks_for_no_json(mcpctl):
    assert '{"error"' not in mcpctl("add", "bad name", "--", "sh", "--json", code=2).err


@pytest.mark.slow
def test_a_person_gets_no_json_error(mcpctl):
    assert "{" not in mcpctl.terminal("get", "absent", "--json").read()


def test_each_part_that_failed_has_a_row(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "./no-such-program")
    damaged = write(user_file("cursor"), "{")
    synced = mcpctl("sync", "--client", "cursor,codex", "--json", code=5).json
    rows = {row["client"]: (row["action"], row["reason"], row["path"]) for row in synced["changes"]}
    assert synced["changed"] and rows == {
        "codex": ("added", None, str(user_file("codex"))),
        "cursor": ("failed", "invalid", str(damaged)),
    }
    locked = mcpctl("lock", "--json", code=1)
    assert not locked.json["changed"] and locked.outcomes == {"a": ("failed", "missing-program")}


@pytest.mark.parametrize(
    "line",
    [
        "add b --scope user --url https://example.invalid",
        "set a args=x",
        "disable a",
        "remove a --scope user",
        "sync --client cursor",
        "use work",
        "secret set new",
        "secret remove old",
    ],
)
def test_a_writer_says_whether_it_changed_anything(mcpctl, line):
    mcpctl("add", "a", "--scope", "user", "--", "sh")
    mcpctl("secret", "set", "old", stdin="old-value")

    def changed(*flags):
        return mcpctl(*line.split(), *flags, "--json", stdin="a-value").json["changed"]

    before = mcpctl.snapshot()
    assert changed("--dry-run") is True and mcpctl.snapshot() == before
    assert [changed(), changed()] == [True, False]


def test_a_failing_check_says_that_nothing_was_written_and_what_to_run(mcpctl):
    mcpctl("add", "a", "--scope", "project", "--", "sh")
    line = ["sync", "--client", "cursor", "--scope", "project"]
    assert mcpctl(*line, "--check", code=1).err.splitlines() == [
        "error: --check found 1 change to make, and nothing was written",
        f" hint: To mend that: mcpctl {' '.join(line)}",
    ]
    mcpctl(*line)
    assert mcpctl(*line, "--check").err == ""


def test_a_fault_in_mcpctl_gives_one_line_and_a_way_to_the_traceback(mcpctl):
    """A damaged installation stands in for it."""
    write(mcpctl.base / "libraries/tomli.py", "raise ZeroDivisionError('hunter2')")
    os.environ["PYTHONPATH"] = str(mcpctl.base / "libraries")
    del os.environ["MCPCTL_TRACEBACK"]
    [line] = mcpctl.spawn("list", code=1).err.splitlines()
    assert "ZeroDivisionError" in line and "MCPCTL_TRACEBACK=1" in line and "hunter2" not in line
    assert error_of(mcpctl.spawn("list", "--json", code=1))["code"] == "internal"
    os.environ["MCPCTL_TRACEBACK"] = "1"
    assert "tomli.py" in mcpctl.start("list").communicate()[1]


def test_the_manual_explains_each_code_once():
    rows = re.findall(r"(?m)^\| (`.*?) \|", (CHECKOUT / "docs/codes.md").read_text())
    assert sorted(re.findall(r"`(.*?)`", " ".join(rows))) == sorted(get_args(Code))
