import re

import pytest
from support.machine import servers_in, write

from mcpctl.cli.app import COMMANDS
from mcpctl.cli.completion.outline import read_outline

LEAVES = [path.split()[1:] for path, command in read_outline().items() if not command["commands"]]


def sections(text):
    return dict(re.findall(r"(?m)^(\w.*):\n((?:  .*\n)+)", text))


def test_every_command_is_under_one_task_and_the_everyday_ones_are_first(mcpctl):
    tasks = sections(mcpctl("--help").out)
    del tasks["Common options"]
    listed = [
        re.fullmatch(r"  ([\w-]+) +[A-Z].*[^.]\.", line)[1] for line in "".join(tasks.values()).splitlines()
    ]
    assert listed == list(COMMANDS)
    assert {"list", "add", "check", "sync"} <= set(tasks["Every day"].split()) and next(
        iter(tasks)
    ) == "Every day"


@pytest.mark.parametrize("words", LEAVES, ids=" ".join)
def test_each_command_has_examples_and_explains_each_flag(mcpctl, words):
    text = mcpctl(*words, "--help").out
    assert " ".join(["mcpctl", *words]) in text.partition("Examples:")[2]
    assert max(map(len, text.splitlines())) <= 80
    flags = sections(text)
    assert list(flags)[-1] == "Common options"
    rows = [row for body in flags.values() for row in re.split(r"\n(?=  -)", body.rstrip())]
    assert all(re.search(r"\s\s[A-Z].*\.$", row, re.DOTALL) for row in rows)


def test_the_flags_of_add_are_grouped(mcpctl):
    groups = sections(mcpctl("add", "--help").out)
    assert "--cwd" in groups["For a command"] and "--header" in groups["For a URL"]
    assert max(body.count("\n  -") for body in groups.values()) < 8


def test_whatever_writes_has_a_dry_run_and_json():
    flags = {path.removeprefix("mcpctl "): command["flags"] for path, command in read_outline().items()}
    only_read = {
        "logs",
        "mcpctl",
        "secret",
        "secret get",
        "secret list",
        "list",
        "get",
        "search",
        "outdated",
        "export",
    }
    only_read |= {"validate", "check", "tools", "call", "status", "doctor"}
    no_report = {"mcpctl", "secret", "run", "serve", "schema", "completion"}
    assert {name for name in flags if "--dry-run" not in flags[name]} == only_read | no_report | {"login"}
    assert {name for name in flags if "--json" not in flags[name]} == no_report


def test_a_list_of_scopes_may_be_repeated_like_any_other(mcpctl):
    mcpctl("add", "a", "https://h", "--scopes", "read,write", "--scopes", "admin")
    assert servers_in(mcpctl.local_file)["a"]["scopes"] == ["read", "write", "admin"]


def test_import_takes_several_clients_as_sync_does(mcpctl):
    for name, file in {"a": ".cursor/mcp.json", "b": ".gemini/settings.json", "c": ".claude.json"}.items():
        write(mcpctl.home / file, {"mcpServers": {name: {"command": name}}})
    mcpctl("import", "--client", "cursor,gemini", "--client", "cursor")
    assert set(servers_in(mcpctl.user_file)) == {"a", "b"}
    assert "one --client" in mcpctl("import", "-", "--client", "cursor,gemini", code=2).err


def test_a_dry_run_of_trust_shows_the_entries_and_changes_nothing(mcpctl):
    write(mcpctl.project_file, '[mcp_servers.a]\ncommand = "npx"\n')
    before = mcpctl.snapshot()
    assert "npx" in mcpctl("trust", "--dry-run", "--yes").out
    assert [each["approved"] for each in mcpctl("trust", "--dry-run", "--json").json] == [False]
    assert mcpctl.snapshot() == before
    mcpctl("trust", "--yes")
    assert "Would revoke the trust in 1 server" in mcpctl("trust", "--revoke", "--dry-run").err
    assert mcpctl("get", "a", "--json").json["trusted"]
