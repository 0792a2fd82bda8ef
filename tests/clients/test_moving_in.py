import json
import os
import random
import re

import pytest
from support.clients import entries, user_file
from support.machine import servers_in, write

from mcpctl.clients import convert
from mcpctl.clients.registry import client_named
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.references import escape, map_texts
from mcpctl.errors import McpctlError

HOMES = 17  # As many as the corpus has files of one client, so that each file is used.


def cursor(**servers):
    return write(user_file("cursor"), {"mcpServers": servers})


def gemini(**servers):
    return write(user_file("gemini"), {"mcpServers": servers})


def commands(client):
    return {name: entry["command"] for name, entry in entries(client).items()}


def started_by(mcpctl, client_id):
    """What each entry of a client leads to: its command or URL, arguments, variables and headers."""
    client, found = client_named(client_id), {}

    def stored(reference):
        value = mcpctl("secret", "get", reference[1], "--json", code=None)
        return reference[0] if value.code else escape(value.json["value"])

    for name, entry in entries(client_id).items():
        try:
            config = convert.read(client, entry).config
        except Inexpressible:
            config = entry
        if convert.is_launcher(client, entry):
            config = mcpctl("get", config["args"][1], "--raw", "--show-secrets", "--json").json["config"]
            config = map_texts(config, lambda text: re.sub(r"\$\{secret:(.*?)\}", stored, text.value))
        env = {name: f"${{{name}}}" for name in config.get("env_vars", [])} | config.get("env", {})
        headers = {key: f"${{{name}}}" for key, name in config.get("env_http_headers", {}).items()}
        if token := config.get("bearer_token_env_var"):
            headers["Authorization"] = f"Bearer ${{{token}}}"
        found[name] = {
            "address": config.get("command") or config.get("url"),
            "args": config.get("args", []),
            "env": env,
            "headers": config.get("http_headers", {}) | headers,
        }
    return found


def thawed(server, variables):
    text = json.dumps(server)
    for name in variables:
        text = re.sub(rf"\$\$\{{(?:env:|process\.env\.)?{name}\}}|\${name}\b", f"${{{name}}}", text)
    if "CLAUDE_PROJECT_DIR" in variables:
        text = text.replace("${CLAUDE_PROJECT_DIR}", "${workspaceFolder}")
    return json.loads(text)


def beyond_the_shell(client, server):
    """Without the variables that a client passes on unasked."""
    env = {name: text for name, text in server["env"].items() if text != f"${{{name}}}"}
    return server | {"env": env} if client_named(client).inherits == "all" else server


def readable(file):
    try:
        entries(file.parent.name, file)
    except McpctlError:
        return False
    return True


@pytest.mark.parametrize("number", range(int(os.environ.get("MCPCTL_TEST_HOMES", HOMES))))
def test_a_home_with_eight_of_other_peoples_clients(mcpctl, samples, number):
    clients = sorted(path.name for path in (samples / "corpus").iterdir() if path.is_dir())
    assert len(clients) == 8
    for client in clients:
        files = list(filter(readable, sorted((samples / "corpus" / client).iterdir())))
        chosen = (
            files[number % len(files)] if number < HOMES else random.Random(f"{client}{number}").choice(files)
        )
        write(user_file(client), chosen.read_bytes())
    original, before = mcpctl.files(), {client: started_by(mcpctl, client) for client in clients}

    imported = mcpctl("import", "--all", "--on-conflict", "both")
    synced = mcpctl("sync")
    assert len(synced.err.splitlines()) <= 10, synced.err
    mended = re.findall(r"\$\{?(\w+)", "".join(re.findall(r"mended .*", imported.err)))
    for client, servers in before.items():
        after = started_by(mcpctl, client)
        for name, server in servers.items():
            names = [
                each for each in after if each == name or each.startswith(f"{convert.usable_name(name)}-")
            ]
            expected = [beyond_the_shell(client, each) for each in (server, thawed(server, mended))]
            assert any(beyond_the_shell(client, after[each]) in expected for each in names), (client, name)

    settled = mcpctl.files()
    mcpctl("import", "--all", "--on-conflict", "both")
    mcpctl("sync")
    assert mcpctl.files() == settled
    mcpctl("undo")
    mcpctl("undo")
    assert mcpctl.files() == original


def test_one_server_in_several_clients_becomes_one_entry(mcpctl):
    token = {"API_TOKEN": "hunter2"}
    codex = (
        '[mcp_servers.a]\ncommand = "x"\nenv.API_TOKEN = "hunter2"\nenv_vars = ["V"]\ntool_timeout_sec = 5\n'
    )
    write(user_file("codex"), codex)
    write(user_file("claude-code"), {"mcpServers": {"a": {"command": "x", "env": token, "timeout": 9000}}})
    cursor(a={"command": "x", "env": token | {"V": "${env:V}"}, "description": "Mine"})
    mcpctl("import", "--all", "--store-secrets")
    assert servers_in(mcpctl.user_file) == {
        "a": {
            "command": "x",
            "env": {"API_TOKEN": "${secret:a.API_TOKEN}"},
            "env_vars": ["V"],
            "tool_timeout_sec": 9,
            "description": "Mine",
        }
    }
    assert len(mcpctl("history", "--json").json) == 1
    gemini(a={"command": "x", "env": token | {"V": "$V"}})
    assert mcpctl("import", "--client", "gemini", "--json").outcomes == {"a": ("unchanged", None)}
    mcpctl("sync")
    assert not any(b"hunter2" in content for content in mcpctl.files().values())


@pytest.mark.parametrize(
    ("answer", "declared", "in_cursor", "in_gemini"),
    [
        ("keep", {"a": {"command": "g"}}, {"a": "g"}, {"a": "g"}),
        ("take", {"a": {"command": "c"}}, {"a": "c"}, {"a": "c"}),
        (
            "both",
            {
                "a": {"command": "g", "clients": ["gemini"]},
                "a-cursor": {"command": "c", "clients": ["cursor"]},
            },
            {"a-cursor": "c"},
            {"a": "g"},
        ),
        ("skip", {}, {"a": "c"}, {"a": "g"}),
    ],
)
@pytest.mark.parametrize("how", ["flag", "prompt"])
def test_each_answer_to_a_conflict(mcpctl, answer, declared, in_cursor, in_gemini, how):
    gemini(a={"command": "g"}, z={"command": "z"})
    cursor(a={"command": "c", "autoApprove": ["t"]})
    if how == "flag":
        mcpctl("import", "--all", "--on-conflict", answer)
    else:
        terminal = mcpctl.terminal("import", "--all")
        for reply in ("what?", answer[0]):
            terminal.expect_exact("[k/t/b/s]")
            assert reply != "what?" or "command = c" in terminal.before
            terminal.sendline(reply)
        terminal.expect_exact("from now on?")
        terminal.sendline("y")
        terminal.read()
        assert terminal.wait() == 0
    assert servers_in(mcpctl.user_file) == declared | {"z": {"command": "z"}}
    if how == "flag":
        mcpctl("sync")
    assert (commands("cursor"), commands("gemini")) == (in_cursor | {"z": "z"}, in_gemini | {"z": "z"})
    assert entries("cursor")[next(iter(in_cursor))].get("autoApprove") == (
        None if answer == "keep" else ["t"]
    )


def test_without_an_answer_the_rest_is_imported(mcpctl):
    gemini(a={"command": "x", "env": {"API_KEY": "hunter1"}}, off={"command": "x"}, z={"command": "z"})
    cursor(a={"command": "x", "env": {"API_KEY": "hunter2"}}, off={"command": "x", "disabled": True})
    write(
        mcpctl.project / ".mcp.json",
        {"mcpServers": {"leaky": {"command": "x", "env": {"API_KEY": "hunter3"}}}},
    )
    result = mcpctl("import", "--all", "--json", code=4)
    assert result.outcomes == {
        "z": ("added", None),
        "a": ("refused", "collision"),
        "off": ("refused", "collision"),
        "leaky": ("added", None),
    }
    assert (
        "env.API_KEY = ***" in result.err and "enabled = false" in result.err and "hunter" not in result.text
    )
    mcpctl("sync", "--scope", "user")
    assert set(entries("cursor")) == {"a", "off", "z"}


def test_a_broken_file_stops_no_other(mcpctl):
    write(user_file("codex"), "[oops")
    cursor(a={"command": "x"})
    assert mcpctl("import", "--all", "--json", code=5).outcomes == {
        "a": ("added", None),
        None: ("failed", "invalid"),
    }


@pytest.mark.parametrize("answer", ["keep", "take", "both", "skip"])
@pytest.mark.parametrize("source", ["client", "file"])
def test_a_conflict_with_a_hand_written_entry(mcpctl, answer, source):
    write(mcpctl.user_file, '# mine\n[mcp_servers.a]\ncommand = "m"\nenabled = false\nprofiles = ["p"]\n')
    path = cursor(a={"command": "c"})
    line = ["import", *(["--client", "cursor"] if source == "client" else [path, "-s", "user"])]
    mcpctl(*line, code=4)
    mcpctl(*line, "--on-conflict", answer)
    found = servers_in(mcpctl.user_file)
    second = "a-cursor" if source == "client" else "a-2"
    assert {name: each["command"] for name, each in found.items()} == {
        "take": {"a": "c"},
        "both": {"a": "m", second: "c"},
    }.get(answer, {"a": "m"})
    assert found["a"].get("enabled") is (None if answer == "take" else False) and found["a"]["profiles"] == [
        "p"
    ]
    if (answer, source) == ("both", "client"):
        assert found["a"]["clients"] == ["!cursor"]
    settled = mcpctl.user_file.read_text()
    mcpctl(*line, "--on-conflict", answer)
    assert mcpctl.user_file.read_text() == settled and settled.startswith("# mine\n")


def test_a_server_that_is_off_in_one_client_is_not_taken_from_another(mcpctl):
    write(user_file("codex"), '[mcp_servers.a]\ncommand = "x"\nenabled = false\n')
    cursor(a={"command": "x"})
    mcpctl("import", "--client", "codex")
    mcpctl("import", "--client", "cursor", code=4)
    mcpctl("sync")
    assert commands("cursor") == {"a": "x"}


def test_geminis_own_lists_count(mcpctl):
    servers = {name: {"command": "x"} for name in "ab"}
    write(user_file("gemini"), {"mcp": {"allowed": ["a"]}, "mcpServers": servers})
    cursor(c={"command": "y"})
    assert mcpctl("import", "--all").err == ""
    assert [each["enabled"] for each in mcpctl("list", "--json").json] == [True, False, True]
    assert "'c' is blocked in gemini" in mcpctl("sync").err
    assert set(entries("gemini")) == {"a", "b", "c"}


def test_only_and_skip_pick_servers(mcpctl):
    cursor(**{name: {"command": "x"} for name in ("a", "b", "my c")})
    assert "Did you mean 'my-c'?" in mcpctl("import", "--all", "--only", "my-cc", code=3).err
    assert list(mcpctl("import", "--all", "--only", "a,my c", "--skip", "a", "--json").outcomes) == ["my-c"]
    assert list(mcpctl("import", "--client", "cursor", "--skip", "b,my-c", "--json").outcomes) == ["a"]


def test_other_projects_with_servers_are_named(mcpctl):
    roots = {name: mcpctl.base / name for name in ("personal", "team", "empty", "gone")}
    for name in ("personal", "team", "empty"):
        (roots[name] / ".git").mkdir(parents=True)
    servers = {"mcpServers": {"a": {"command": "x"}}}
    write(roots["team"] / ".cursor/mcp.json", servers)
    projects = {str(root): servers if name in ("personal", "gone") else {} for name, root in roots.items()}
    write(user_file("claude-code"), {"projects": projects | {str(mcpctl.home): servers}})
    assert f"({mcpctl.home}, {roots['personal']}, {roots['team']})" in mcpctl("import", "--all").err
    for name in ("personal", "team"):
        mcpctl("import", "--all", "-C", roots[name])
    assert "--scope local" in mcpctl("import", "--all", "-C", mcpctl.home).err
    assert not (mcpctl.home / ".mcp.local.toml").exists()


@pytest.mark.parametrize("flags", [[], ["--launcher"]])
def test_a_variable_that_was_added_in_a_client_is_carried(mcpctl, flags):
    mcpctl("add", "a", "-s", "user", "-e", "A=1", *flags, "--", "x")
    mcpctl("sync", "--client", "cursor,gemini")
    for client, name in (("cursor", "B"), ("gemini", "C")):
        entry = entries(client)["a"]
        write(user_file(client), {"mcpServers": {"a": entry | {"env": entry["env"] | {name: "2"}}}})
    assert mcpctl("import", "--all", "--json").outcomes == {"a": ("updated", None)}
    assert servers_in(mcpctl.user_file)["a"]["env"] == {"A": "1", "B": "2", "C": "2"}
    mcpctl("set", "a", "env.B=3", "--unset", "env.C")
    mcpctl("sync")
    assert mcpctl("import", "--all", "--json").outcomes == {"a": ("unchanged", None)}
    assert flags or entries("gemini")["a"]["env"] == entries("cursor")["a"]["env"] == {"A": "1", "B": "3"}


def test_an_import_between_a_rename_and_its_sync_brings_nothing_back(mcpctl):
    cursor(a={"command": "x"})
    mcpctl("import", "--all")
    mcpctl("rename", "a", "b")
    assert mcpctl("import", "--all", "--json").outcomes == {"b": ("unchanged", None)}


def test_what_mcpctl_has_a_key_for_is_carried_and_labels_are_no_loss(mcpctl):
    entry = {"command": "x", "cwd": "/srv", "description": "Mine", "disabledTools": ["t"]}
    path = cursor(a=entry | {"name": "a", "version": "1", "enabled": True, "type": "stdio"})
    write(user_file("opencode"), {"tools": {"bash": False}})
    content = path.read_bytes()
    assert mcpctl("import", "--all").err == ""
    assert servers_in(mcpctl.user_file)["a"] == {
        "command": "x",
        "cwd": "/srv",
        "description": "Mine",
        "disabled_tools": ["t"],
    }
    mcpctl("sync")
    assert path.read_bytes() == content


def test_another_spelling_of_a_feature_needs_no_launcher(mcpctl):
    cursor(
        home={"command": "x", "args": ["${userHome}/a"]}, passed={"command": "x", "env": {"V": "${env:V}"}}
    )
    mcpctl("import", "--all")
    mcpctl("sync", "--client", "vscode,zed,codex")
    assert entries("vscode")["home"]["args"] == ["${userHome}/a"]
    assert commands("zed")["passed"] == commands("codex")["passed"] == "x"


def test_one_server_under_two_names_is_pointed_out(mcpctl):
    cursor(docs={"url": "https://h"}, other={"url": "https://other"})
    gemini(Docs={"httpUrl": "https://h"})
    assert "twice, as 'Docs' and 'docs'." in mcpctl("import", "--all").err
    assert mcpctl("import", "--all").err == ""


def test_an_entry_that_gave_way_is_not_imported_anew(mcpctl):
    for name in ("gh-user-db", "gh-user"):
        mcpctl("add", name, "-s", "user", "https://user", "-H", "A: b")
        mcpctl("add", name, "-s", "project", "https://project")
    mcpctl("sync", "--client", "codex")
    assert set(entries("codex")) == {"gh-user-db-user", "gh-user-user"}
    assert set(mcpctl("import", "--all", "--json").outcomes.values()) == {("unchanged", None)}


def test_a_repositorys_entry_stays_until_its_second_name_is_trusted(mcpctl):
    write(mcpctl.project / ".mcp.json", {"mcpServers": {name: {"command": "npx"} for name in "abc"}})
    theirs = write(
        mcpctl.project / ".vscode/mcp.json", {"servers": {"a": {"command": "uvx", "dev": {"watch": "*"}}}}
    )
    mcpctl("import", "--all", "--on-conflict", "both")
    assert mcpctl("sync", code=4).err.count("error:") == 1
    assert list(entries("vscode", theirs)) == ["a"]
    mcpctl("trust", "--yes")
    mcpctl("sync")
    assert entries("vscode", theirs)["a-vscode"]["dev"] and "a" not in entries("vscode", theirs)


def test_a_server_that_is_switched_off_outside_its_entry_comes_in_disabled(mcpctl):
    gemini(Off={"command": "x"}, on={"command": "y"})
    write(mcpctl.home / ".gemini/mcp-server-enablement.json", {"off": {"enabled": False}})
    section = {"mcpServers": {"mine": {"command": "z"}}, "disabledMcpServers": ["mine"]}
    write(user_file("claude-code"), {"projects": {str(mcpctl.project): section}})
    mcpctl("import", "--all")
    assert [each["name"] for each in mcpctl("list", "--json").json if each["enabled"]] == ["on"]
    mcpctl("sync")
    assert json.loads(user_file("claude-code").read_text())["projects"][str(mcpctl.project)] == section


def test_servers_from_an_ignored_file_are_named_when_they_go_to_the_team(repository):
    write(repository.project / ".gitignore", ".cursor/\n")
    for path, name in ((".cursor/mcp.json", "mine"), (".mcp.json", "ours")):
        write(repository.project / path, {"mcpServers": {name: {"command": name}}})
    said = repository("import", "--all").err
    assert "mcpctl move mine local" in said and "'ours'" not in said


def test_a_synced_entry_that_was_switched_off_in_one_client_is_a_conflict(mcpctl):
    mcpctl("add", "a", "-s", "user", "--client", "cursor,gemini", "--", "x")
    mcpctl("sync", "--client", "cursor,gemini")
    cursor(a=entries("cursor")["a"] | {"disabled": True})
    mcpctl("import", "--all", code=4)
    mcpctl("import", "--all", "--on-conflict", "both")
    assert servers_in(mcpctl.user_file) == {
        "a": {"command": "x", "clients": ["gemini"]},
        "a-cursor": {"command": "x", "clients": ["cursor"], "enabled": False},
    }


@pytest.mark.parametrize("broken", ["[mcp_servers]\na = 1\n", "[mcp_servers.a]\n"])
def test_an_invalid_entry_of_ours_is_left_as_it_is(mcpctl, broken):
    cursor(a={"command": "x"})
    mcpctl("import", "--all")
    write(mcpctl.user_file, broken)
    mcpctl("import", "--all")
    assert mcpctl.user_file.read_text() == broken
