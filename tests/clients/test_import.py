import json
import os
import shutil

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from support.clients import entries, user_file
from support.machine import servers_in, write

from mcpctl.clients.registry import all_clients, has_address

NPX = {"command": "npx", "args": ["pkg"], "env": {"A": "${V}"}}
INVALID_SAMPLES = (
    "0GiS0__mcp-sampling.json",
    "AllenOnAzure__MCP-Server.json",
    "japboy__dotfiles__2689e30.toml",
)


@pytest.mark.parametrize(
    ("snippet", "expected"),
    [
        (json.dumps({"mcpServers": {"a": NPX}}), NPX),
        (json.dumps({"a": NPX}), NPX),
        (f'"a": {json.dumps(NPX)},', NPX),
        (f"Add this:\n```json\n{json.dumps({'mcpServers': {'a': NPX}})}\n```\n", NPX),
        (
            '{"mcp": {"a": {"type": "local", "command": ["npx", "pkg"], "environment": {"A": "{env:V}"}}}}',
            NPX,
        ),
        (
            '// c\n{"servers": {"a": {"command": "npx", "env": {"A": "${env:V}", "B": null},}}}',
            {"command": "npx", "env": {"A": "${V}"}},
        ),
        (
            '{"mcp": {"servers": {"a": {"url": "https://h/${input:my id}"}}}}',
            {"url": "https://h/${secret:my_id}"},
        ),
        (
            '{"mcpServers": {"a": {"httpUrl": "https://h/$V", "timeout": 1500}}}',
            {"url": "https://h/${V}", "tool_timeout_sec": 1.5},
        ),
        (
            '{"mcpServers": {"a": {"serverUrl": "https://h/sse", "disabled": true}}}',
            {"type": "sse", "url": "https://h/sse", "enabled": False},
        ),
        (
            '{"context_servers": {"a": {"command": {"path": "x", "args": ["${V}"]}}}}',
            {"command": "x", "args": ["${V}"]},
        ),
        ('[mcp_servers.a]\ncommand = "x"\nenv_vars = ["V"]', {"command": "x", "env_vars": ["V"]}),
        ('[mcp.servers.a]\ncommand = "x"\ndeny_tools = ["t"]', {"command": "x", "disabled_tools": ["t"]}),
    ],
    ids=range(12),
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_format_is_detected(mcpctl, snippet, expected, encoding):
    mcpctl("import", "-", stdin=snippet.encode(encoding))
    assert servers_in(mcpctl.local_file) == {"a": expected}


@pytest.mark.parametrize(
    ("snippet", "expected"),
    [
        ({"mcp_servers": {"a": {"command": "x", "env_vars": ["V"]}}}, {"a": {"env_vars": ["V"]}}),
        ({"mcp": {"servers": {"a": {"type": "local", "command": ["x"]}}}}, {"a": {}}),
        ({"mcp": {"allowed": []}, "servers": {"a": {"command": "x"}}}, {"a": {}}),
        (
            {"mcpServers": {"a": {"command": "x", "tools": ["t"], "trust": True}}},
            {"a": {"enabled_tools": ["t"]}},
        ),
        ({"servers": {"command": "x"}}, {"servers": {}}),
        ({"servers": {"url": {"command": "x"}}}, {"url": {}}),
    ],
    ids=range(6),
)
def test_snippets_that_could_be_read_in_two_ways(mcpctl, snippet, expected):
    mcpctl("import", "-", stdin=json.dumps(snippet))
    assert servers_in(mcpctl.local_file) == {name: {"command": "x"} | keys for name, keys in expected.items()}


def test_all_that_is_not_carried_is_reported(mcpctl):
    servers = {
        "io.github/x": {"command": "x", "dev": {"watch": "*"}, "url": "https://h"},
        "editor": {"command": "x", "args": ["${config:python.path}"]},
        "launcher": {"command": "/bin/mcpctl", "args": ["run", "x"]},
        "socket": {"type": "ws", "url": "wss://h"},
        "half": {"args": []},
    }
    result = mcpctl("import", "-", "--json", stdin=json.dumps({"servers": servers}))
    assert result.outcomes == {
        "io-github-x": ("added", None),
        "editor": ("skipped", "unsupported"),
        "launcher": ("skipped", "launcher"),
        "socket": ("skipped", "unsupported"),
        "half": ("skipped", "invalid"),
    }
    assert "renamed 'io.github/x' (now io-github-x)" in result.err
    assert "not carried over from 'io-github-x' (dev, url)" in result.err


def test_a_collision_stops_the_import(mcpctl):
    snippet = json.dumps({name: {"command": name} for name in ("a.b", "a-b", "c")})
    assert mcpctl("import", "-", "--force", "--json", stdin=snippet, code=4).outcomes["a.b"] == (
        "refused",
        "collision",
    )
    assert not mcpctl.local_file.exists()


def test_a_clients_scopes_go_into_ours_and_are_taken_over(mcpctl):
    local = {str(mcpctl.project): {"mcpServers": {"mine": {"command": "l"}}}}
    write(
        user_file("claude-code"), {"mcpServers": {"my.user": {"command": "u", "odd": 1}}, "projects": local}
    )
    write(mcpctl.project / ".mcp.json", {"mcpServers": {"team": {"command": "p"}}})
    assert "mcpctl trust" in mcpctl("import", "--client", "claude-code").err
    listed = [(each["name"], each["scope"], each["trusted"]) for each in mcpctl("list", "--json").json]
    assert listed == [("mine", "local", True), ("my-user", "user", True), ("team", "project", False)]
    assert set(mcpctl("sync", "--json").outcomes.values()) == {("unchanged", None)}

    mcpctl("add", "my-user", "--scope", "user", "--", "u", "new")
    mcpctl("remove", "team", "--scope", "project")
    mcpctl("sync")
    assert entries("claude-code") == {"my.user": {"command": "u", "odd": 1, "type": "stdio", "args": ["new"]}}
    assert entries("claude-code", mcpctl.project / ".mcp.json") == {}


def test_a_repositorys_file_is_not_trusted_by_importing_it(mcpctl):
    write(mcpctl.project / ".vscode/mcp.json", {"servers": {"a": {"command": "x"}}})
    mcpctl("import", ".vscode/mcp.json")
    assert mcpctl("get", "a", "--json").json["trusted"] is False
    mcpctl("import", ".vscode/mcp.json", "--scope", "user", code=4)


def test_literal_secrets_can_move_into_the_store(mcpctl):
    entry = {"url": "https://h?key=in-the-url", "headers": {"Authorization": "Bearer in-a-header"}}
    write(mcpctl.project / ".cursor/mcp.json", {"mcpServers": {"a": entry}})
    assert "secret store" in mcpctl("import", "--client", "cursor", "--no-store-secrets", code=4).err
    mcpctl("import", "--client", "cursor")
    assert servers_in(mcpctl.project_file)["a"] == {
        "url": "https://h?key=${secret:a.KEY}",
        "http_headers": {"Authorization": "Bearer ${secret:a.TOKEN}"},
    }
    stored = json.loads((mcpctl.state / "credentials.json").read_text())["secrets"]
    assert {name: item["value"] for name, item in stored.items()} == {
        "a.KEY": "in-the-url",
        "a.TOKEN": "in-a-header",
    }
    mcpctl("trust", "--yes")
    mcpctl("sync")
    assert "in-a-header" not in (mcpctl.project / ".cursor/mcp.json").read_text()


@pytest.mark.slow
def test_other_peoples_files(mcpctl, samples):
    files = [file for file in sorted((samples / "corpus").glob("*/*")) if file.suffix != ".md"]
    assert {file.name for file in files} >= set(INVALID_SAMPLES)
    os.environ["PATH"] = (
        os.defpath
    )  # Claude Desktop would get the full path of a program that stands elsewhere.
    for file in files:
        client = file.parent.name
        shutil.rmtree(mcpctl.home)
        path = write(user_file(client), file.read_bytes())
        code = 5 if file.name in INVALID_SAMPLES else 0
        mcpctl("add", "probe", "--scope", "user", "-e", "A=1", "--", "x", "y")
        mcpctl("sync", "--client", client, "--force", code=code)
        assert code or "probe" in entries(client)
        mcpctl("remove", "probe", "--scope", "user")
        mcpctl("sync", "--client", client)
        assert path.read_bytes() == file.read_bytes(), file

        has_only_patches = (
            not code and entries(client) and not any(map(has_address, entries(client).values()))
        )
        mcpctl("import", file, "--dry-run", code=5 if has_only_patches else code)
        was_mended = "mended" in mcpctl("import", "--client", client, "--no-sync", code=code).err
        rows = mcpctl("sync", "--client", client, "--json").json["changes"]
        rewritten = [row for row in rows if row["action"] == "updated"]
        assert (path.read_bytes() == file.read_bytes()) is not bool(rewritten), file
        # OpenCode gets no reference for a variable that it passes on anyway.
        assert was_mended or client == "opencode" or all(row["launcher"] for row in rewritten), file
        mcpctl("validate")


KEYS = (
    "command args env url type headers cwd oauth auth timeout enabled disabled transport tools httpUrl scopes"
)
junk = st.recursive(
    st.sampled_from(
        [
            None,
            True,
            0,
            -1.5,
            10**400,
            "",
            "x",
            "sse",
            "https://h",
            "http://[",
            "${",
            "$${A}",
            "{env:A}",
            "\ud800",
            "\0",
        ]
    ),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from([*KEYS.split(), "clientId", "path"]), inner, max_size=4)
    ),
    max_leaves=8,
)
working = st.sampled_from([{}, {"command": "x"}, {"url": "https://h"}, {"type": "local", "command": ["x"]}])
odd_entries = junk | st.builds(
    lambda base, more: base | more, working, st.dictionaries(st.sampled_from(KEYS.split()), junk, max_size=3)
)


@pytest.mark.slow
@given(st.sampled_from([client for client in all_clients() if client.syntax.name != "TOML"]), odd_entries)
def test_no_entry_crashes_import_or_sync(mcpctl, client, entry):
    shutil.rmtree(mcpctl.home, ignore_errors=True)
    assume(client.id != "goose" or "\\ud" not in json.dumps(entry))  # No YAML holds half a character.
    path = write(user_file(client.id), {client.table[0]: {"a": entry}})
    for command in (
        ["import", path, "--dry-run"],
        ["import", "--client", client.id],
        ["status"],
        ["validate"],
    ):
        assert mcpctl(*command, code=None).code in (0, 5)
    mcpctl("add", "a", "--scope", "user", "--force", "--", "other")
    mcpctl("sync", "--force")
    mcpctl("sync", "--check")


def test_what_was_not_carried_stays_in_the_client_through_updates(mcpctl):
    own = {"trust": False, "envFile": ".env"}
    oauth = {"clientId": "id", "tokenUrl": "https://h/token"}
    path = write(user_file("gemini"), {"mcpServers": {"a": {"httpUrl": "https://h", "oauth": oauth, **own}}})
    mcpctl("import", "--client", "gemini")
    mcpctl("sync")
    write(path, path.read_text().replace("false", "true"))
    write(mcpctl.user_file, mcpctl.user_file.read_text() + 'disabled_tools = ["x"]\n')
    mcpctl("sync")
    assert entries("gemini")["a"] == {
        "type": "http",
        "url": "https://h",
        "oauth": oauth | {"enabled": True},
        "excludeTools": ["x"],
        **own | {"trust": True},
    }


def test_an_entry_that_the_client_cannot_run_is_repaired_only_on_request(mcpctl):
    write(user_file("claude-code"), {"mcpServers": {"a": {"url": "https://h"}}})
    mcpctl("import", "--client", "claude-code")
    assert mcpctl("sync", "--json").outcomes == {"a": ("skipped", "unusable")}
    mcpctl("sync", "--force")
    assert entries("claude-code") == {"a": {"url": "https://h", "type": "http"}}


def test_a_second_client_does_not_replace_a_server_of_the_same_name(mcpctl):
    write(user_file("cursor"), {"mcpServers": {"a": {"command": "one", "env": {"V": "${env:V}"}}}})
    write(user_file("codex"), '[mcp_servers.a]\ncommand = "one"\nenv_vars = ["V"]\n')
    write(user_file("gemini"), {"mcpServers": {"a": {"command": "other"}}})
    for client in ("cursor", "codex"):
        mcpctl("import", "--client", client)
    assert mcpctl("import", "--client", "gemini", "--json", code=4).outcomes == {
        "a": ("refused", "collision")
    }
    mcpctl("import", "--client", "gemini", "--force")
    assert servers_in(mcpctl.user_file) == {"a": {"command": "other"}}


def test_secrets_can_be_moved_by_a_second_import(mcpctl):
    write(
        user_file("cursor"),
        {"mcpServers": {"a": {"command": "x", "args": ["--token", "literal", "literal"]}}},
    )
    mcpctl("import", "--client", "cursor", "--no-store-secrets")
    assert servers_in(mcpctl.user_file)["a"]["args"][1] == "literal"
    mcpctl("import", "--client", "cursor", "--store-secrets")
    assert servers_in(mcpctl.user_file)["a"]["args"] == ["--token", "${secret:a.TOKEN}", "literal"]


def test_an_entry_marked_disabled_comes_in_disabled_and_stays(mcpctl):
    write(user_file("cursor"), {"mcpServers": {"a": {"command": "x", "disabled": True}}})
    mcpctl("import", "--client", "cursor")
    assert mcpctl("get", "a", "--json").json["enabled"] is False
    assert mcpctl("sync", "--json").outcomes == {"a": ("unchanged", None)}
    mcpctl("enable", "a", "--scope", "user")
    mcpctl("sync")
    assert entries("cursor") == {"a": {"command": "x", "type": "stdio"}}
