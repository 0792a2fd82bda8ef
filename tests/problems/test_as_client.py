"""`check --client`, and programs that only a shell finds."""

import json
import os
import shlex
import sys

import pytest
from support.clients import entries, user_file
from support.machine import servers_in, write
from support.servers import Plain


@pytest.fixture
def server(mcpctl):
    os.environ.update(SHELL="/bin/sh")
    return Plain(mcpctl.base / "log")


def guarded(server, condition):
    """A command that is the server if a shell finds the condition true."""
    return ["/bin/sh", "-c", f"{condition} && exec {shlex.join(server.command)}"]


def verdict(mcpctl, client, code):
    [only] = mcpctl("check", "--client", client, "--json", code=code).json
    return only


@pytest.fixture
def nvm(mcpctl, server):
    """An `npx` whose interpreter stands beside it, in a folder that only this shell has on PATH."""
    folder = mcpctl.home / ".nvm" / "v22" / "bin"
    write(folder / "npx", "#!/usr/bin/env its-node\n").chmod(0o755)
    write(folder / "its-node", f"#!/bin/sh\nexec {shlex.join(server.command)}\n").chmod(0o755)
    os.environ["PATH"] = f"{folder}:{os.environ['PATH']}"
    return folder


@pytest.mark.parametrize(
    "client", ["codex", "claude-code", "claude-desktop", "cursor", "cline", "vibe", "goose"]
)
@pytest.mark.parametrize("flags", [[], ["--launcher"]])
def test_it_starts_the_clients_entry(mcpctl, server, client, flags):
    mcpctl("add", "a", "--scope", "user", "-e", "A=b", *flags, "--", *server.command)
    mcpctl("sync", "--client", client)
    assert verdict(mcpctl, client, 0)["tool_count"] == 6
    assert [start["env"]["A"] for start in server.events("start")] == ["b"]


def test_it_names_the_path(mcpctl, server, nvm):
    mcpctl("add", "a", "--scope", "user", "--", *guarded(server, "command -v its-node >/dev/null"))
    mcpctl("sync", "--client", "claude-desktop,codex")
    assert "works in this shell. The difference is the PATH" in verdict(mcpctl, "claude-desktop", 1)["hint"]
    verdict(mcpctl, "codex", 0)


def test_it_names_the_folder(mcpctl, server):
    write(mcpctl.project / "data", "")
    mcpctl("add", "a", "--scope", "user", "--", *guarded(server, "test -f data"))
    mcpctl("sync", "--client", "vscode")
    assert f"the folder, since vscode starts it in {mcpctl.home}" in verdict(mcpctl, "vscode", 1)["hint"]


@pytest.mark.slow
@pytest.mark.parametrize("client", ["claude-desktop", "cursor"])
def test_it_names_the_variable_and_not_its_value(mcpctl, server, client):
    os.environ["API_TOKEN"] = "only-in-this-shell"
    flags = ["--scope", "user", "-e", "KEY=${API_TOKEN}"]
    mcpctl("add", "a", *flags, "--", *guarded(server, "printenv KEY | grep -q only"))
    mcpctl("sync", "--client", client)
    found = verdict(mcpctl, client, 1)
    assert f"{client} lacks API_TOKEN" in found["hint"] and "only-in-this-shell" not in json.dumps(found)


def test_an_editor_has_the_variables_of_the_profile(mcpctl, server):
    write(mcpctl.home / ".profile", "echo welcome\nexport REGION=north\n")
    mcpctl("add", "a", "--scope", "user", "-e", "WHERE=${REGION}", "--", *server.command)
    mcpctl("sync", "--client", "cursor")
    verdict(mcpctl, "cursor", 0)
    assert [start["env"]["WHERE"] for start in server.events("start")] == ["north"]


def test_a_server_that_fails_everywhere_blames_no_client(mcpctl, server):
    mcpctl("add", "a", "--scope", "user", "--", *server.command, "crash")
    mcpctl("sync", "--client", "claude-desktop")
    assert "works in this shell" not in str(verdict(mcpctl, "claude-desktop", 1)["hint"])


@pytest.mark.slow
def test_a_remote_entry_gets_its_header(mcpctl, web):
    os.environ["WHO"] = "me"
    mcpctl("add", "a", "--scope", "user", "--header", "X-Who: ${WHO}", *web("http").flags)
    mcpctl("sync", "--client", "claude-code")
    assert verdict(mcpctl, "claude-code", 0)["status"] == "ok"


@pytest.mark.parametrize(
    ("change", "status"),
    [({"args": ["other"]}, "edited"), ({"env": {"PYTHONPATH": "."}}, "edited"), (None, "missing")],
)
def test_only_our_unedited_entry_is_started(mcpctl, server, change, status):
    mcpctl("add", "a", "--scope", "project", "--", *server.command)
    mcpctl("sync", "--client", "claude-code")
    file = mcpctl.project / ".mcp.json"
    write(file, {"mcpServers": {"a": entries("claude-code", file)["a"] | change} if change else {}})
    assert verdict(mcpctl, "claude-code", 4 if change else 1)["status"] == status
    assert not server.events("start")


def test_an_untrusted_entry_is_not_started(mcpctl, server):
    mcpctl("add", "a", "--scope", "project", "--", *server.command)
    mcpctl("sync", "--client", "claude-code")
    mcpctl("trust", "a", "--revoke")
    assert verdict(mcpctl, "claude-code", 4)["status"] == "untrusted"
    assert not server.events("start")


def test_a_tools_name_that_a_prefix_makes_too_long(mcpctl, plain):
    plain("a-long-server-name", f"tool={'t' * 42}")
    assert mcpctl("check", "--json").json[0]["warnings"] == []  # No client is installed.
    write(user_file("claude-code"), {})
    [warning] = mcpctl("check", "--json").json[0]["warnings"]
    assert "prefix of claude-code" in warning and "at most 15 characters" in warning
    mcpctl("rename", "a-long-server-name", "n" * 15)
    assert mcpctl("check", "--json").json[0]["warnings"] == []


@pytest.mark.parametrize("flags", [[], ["--launcher"]])
def test_a_desktop_app_finds_a_command_and_its_interpreter(mcpctl, server, nvm, flags):
    mcpctl("add", "a", "--scope", "user", *flags, "--", "npx", "server")
    mcpctl("sync", "--client", "claude-desktop")
    entry = entries("claude-desktop")["a"]
    as_the_app = {"HOME": str(mcpctl.home), "PATH": "/usr/bin:/bin"} | entry.get("env", {})
    mcpctl.execute([entry["command"], *entry["args"]], env=as_the_app).expect(0)
    assert len(server.events("start")) == 1


@pytest.mark.parametrize("client", ["cursor", "vscode", "zed", "cline", "goose", "kiro"])
def test_an_editor_does_so_too(mcpctl, nvm, client):
    mcpctl("add", "a", "--scope", "user", "--", "npx", "server")
    mcpctl("sync", "--client", client)
    verdict(mcpctl, client, 0)


def test_no_project_file_and_no_terminal_client_gets_such_a_path(mcpctl, nvm):
    mcpctl("add", "mine", "--scope", "user", "--client", "codex", "--", "npx", "server")
    mcpctl("add", "team", "--scope", "project", "--", "npx", "server")
    mcpctl("sync", "--client", "cursor,codex")
    written = {path: content for path, content in mcpctl.files().items() if b"npx" in content}
    assert len(written) == 5 and not [path for path in written if b".nvm" in written[path]]


@pytest.mark.parametrize("flags", [[], ["--launcher"]])
def test_a_sync_with_less_path_keeps_it_and_a_new_version_replaces_it(mcpctl, nvm, flags):
    mcpctl("add", "a", "--scope", "user", *flags, "--", "npx", "server")
    sync = ["sync", "--client", "claude-desktop,cursor"]
    mcpctl(*sync)
    os.environ["PATH"] = os.path.dirname(sys.executable)
    mcpctl(*sync, "--check")
    newer = nvm.parent.rename(nvm.parent.with_name("v24")) / "bin"
    os.environ["PATH"] += f":{newer}"
    mcpctl(*sync)
    verdict(mcpctl, "claude-desktop", 0)


def test_importing_such_an_entry_changes_nothing(mcpctl, nvm):
    mcpctl("add", "a", "--scope", "user", "--", "npx", "server")
    mcpctl("sync", "--client", "claude-desktop,cursor")
    before = mcpctl.files()
    mcpctl("import", "--all")
    assert mcpctl.files() == before


def test_a_client_without_projects_is_checked_with_the_users_entry(mcpctl, server):
    mcpctl("add", "a", "--scope", "user", "--", *server.command)
    mcpctl("add", "a", "--scope", "project", "--", "absent")
    mcpctl("sync", "--client", "claude-desktop")
    assert verdict(mcpctl, "claude-desktop", 0)["scope"] == "user"


def test_a_shell_that_finds_the_systems_program_keeps_the_version_managers(mcpctl, nvm):
    write(nvm / "cat", "#!/usr/bin/env sh\n").chmod(0o755)
    write(nvm / "sh", "").chmod(0o755)
    mcpctl("add", "a", "--scope", "user", "--", "cat")
    mcpctl("sync", "--client", "claude-desktop")
    assert entries("claude-desktop")["a"]["env"]["PATH"].startswith(str(nvm))
    os.environ["PATH"] = os.defpath
    mcpctl("sync", "--client", "claude-desktop", "--check")


@pytest.mark.parametrize("client", ["claude-desktop", "cursor"])
def test_keeping_an_edit_declares_no_path_of_this_machine(mcpctl, nvm, client):
    mcpctl("add", "a", "--scope", "user", "--", "npx", "old-server")
    mcpctl("sync", "--client", client)
    write(user_file(client), user_file(client).read_text().replace("old-server", "new-server"))
    mcpctl("import", "--client", client, "--on-conflict", "take")
    assert servers_in(mcpctl.user_file) == {"a": {"command": "npx", "args": ["new-server"]}}
    mcpctl("sync", "--client", client, "--check")
