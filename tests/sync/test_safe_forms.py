"""A client gets its own form only where that is right for every value and from every folder."""

import os
import sys
from pathlib import Path

import pytest
from support.clients import entries
from support.machine import write

from mcpctl.system.own_command import own_command

CLIENTS = ("codex", "claude-code", "gemini", "opencode", "vscode", "kimi")
ELSEWHERE = {"codex", "claude-code", "opencode", "kimi"}  # They may start a server in a subfolder.


def with_the_launcher(mcpctl):
    changes = mcpctl("sync", "--client", ",".join(CLIENTS), "--json").json["changes"]
    return {each["client"] for each in changes if each["launcher"]}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("-e A=${A} -- x", {"gemini"}),
        ("-e A=${B} -- x", {"codex", "gemini", "opencode", "kimi"}),
        ("https://h -H X:${A}", {"claude-code", "gemini", "opencode", "kimi"}),
        ("https://h --bearer-token-env-var A", {"gemini", "opencode", "kimi"}),
        ("https://h --header-command mint", set(CLIENTS)),
        ("--env-file .env -- x", set(CLIENTS)),
        ("-- ./bin/server", ELSEWHERE),
        ("-- node dist/index.js", ELSEWHERE),
        ("-- python -m server", ELSEWHERE),
        ("-- uvx server --db=./data", ELSEWHERE),
        ("-- uvx server .", ELSEWHERE),
        ("-- uvx server docs", ELSEWHERE),
        ("-e DB=notes.sqlite -- x", ELSEWHERE),
        ("-- uvx docs", set()),
        ("-- uvx server.py-tools https://example.com/a.json /srv/a.py absent", set()),
        ("-- docker run -i mcp/time", set()),
        ("-- npx -y @scope/next.js", {"kimi"}),  # It cannot start npx on Windows.
        ("-- npx -y server a&b", set(CLIENTS)),
    ],
)
def test_which_clients_get_the_launcher_for_a_teams_server(repository, words, expected):
    write(repository.project / "docs/page", "")
    repository.commit()
    repository("add", "a", "-s", "project", *words.split())
    assert with_the_launcher(repository) == expected
    repository("sync", "--client", ",".join(CLIENTS), "--check")


def test_a_folder_that_only_one_person_has_does_not_shape_the_teams_files(repository):
    write(repository.project / "data/file", "")
    repository("add", "a", "-s", "project", "--", "uvx", "server", "data")
    assert with_the_launcher(repository) == set()
    assert "Begin it with ./" in repository("doctor", "--client", "codex", code=None).out


def test_an_entry_can_ask_for_its_own_form_and_loses_no_restriction_or_secret_by_it(mcpctl):
    mcpctl("add", "a", "-s", "project", "--no-launcher", "-e", "A=${A}", "--", "./server")
    assert with_the_launcher(mcpctl) == set()
    mcpctl("set", "a", "disabled_tools=wipe")
    assert with_the_launcher(mcpctl) == {"claude-code", "opencode", "vscode"}
    mcpctl("remove", "a", "-s", "project")
    mcpctl("add", "b", "-s", "user", "--no-launcher", "-e", "API_KEY=hunter2", "--", "x")
    assert with_the_launcher(mcpctl) == set(CLIENTS)


@pytest.mark.parametrize(
    ("client", "file", "theirs"),
    [
        ("gemini", ".gemini/settings.json", {"mcpServers": {"a": {"command": "x", "env": {"A": "$A"}}}}),
        (
            "opencode",
            "opencode.json",
            {"mcp": {"a": {"type": "local", "command": ["x"], "environment": {"A": "{env:A}"}}}},
        ),
    ],
)
def test_an_unsafe_form_in_a_fresh_clone_is_rewritten_without_a_flag(mcpctl, client, file, theirs):
    path = write(mcpctl.project / file, theirs)
    mcpctl("add", "a", "-s", "project", "-e", "A=${A}", "--", "x")
    assert mcpctl("sync", "--client", client, "--json").outcomes == {"a": ("updated", None)}
    entry = entries(client, path)["a"]
    assert "A" not in entry.get("env", {}) and "environment" not in entry
    mcpctl("sync", "--client", client, "--check")


@pytest.mark.parametrize(
    ("client", "words", "value", "code"),
    [
        ("gemini", "--no-launcher -e PW=${V}", "pa$$w", "misread"),
        ("opencode", "--no-launcher -e PW=${V}", 'pa"ss', "misread"),
        ("claude-code", "-e PW=${V}", None, "unset-variable"),
        ("gemini", "--no-launcher --env-var V", None, "unset-variable"),
    ],
)
def test_what_only_this_machine_knows_fails_doctor_and_check(mcpctl, plain, client, words, value, code):
    server = plain("a", flags=f"-s user {words}")
    mcpctl("sync", "--client", client)
    os.environ.update({"V": value} if value else {})
    assert code in [each["code"] for each in mcpctl("doctor", "--json", code=1).json]
    mcpctl("check", "--client", client, code=1)
    assert not server.events("start")
    os.environ["V"] = "plain"
    mcpctl("doctor")
    mcpctl("check", "--client", client)


@pytest.mark.skipif(sys.platform == "win32", reason="links")
def test_a_launcher_names_the_link_that_an_installer_made(mcpctl):
    [script] = own_command()
    write(mcpctl.home / ".local/bin/mcpctl", "#!/bin/sh\n").chmod(0o755)  # Another installation's.
    mcpctl("add", "a", "-s", "user", "--launcher", "--", "x")
    mcpctl("sync", "--client", "cursor")
    assert entries("cursor")["a"]["command"] == script
    link = mcpctl.home / ".local/bin/mcpctl"
    link.unlink()
    link.symlink_to(Path(script))
    mcpctl("sync")
    assert entries("cursor")["a"]["command"] == str(link)
