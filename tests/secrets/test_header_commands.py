import json
import os

import pytest
from support.clients import EVERY_CLIENT, entries, set_up, user_file
from support.machine import write

from mcpctl.config.client_ids import CLIENT_IDS

URL = "https://h.example/mcp"


def printing(headers):
    return f"echo '{json.dumps(headers)}'"


def states(mcpctl, clients):
    return {each["client"]: each["state"] for each in mcpctl("status", "--json", clients).json["servers"]}


@pytest.mark.slow
def test_its_headers_are_sent_and_win_over_the_entrys(mcpctl, provider):
    provider.valid.add("hunter2-value")
    os.environ["T"] = "hunter2-value"
    line = """printf '{"Authorization": "Bearer %s", "X-From": "%s"}' """
    line += '"$T" "$CLAUDE_CODE_MCP_SERVER_NAME $PWD"'
    flags = ["-H", "authorization: none", "-H", "X-Team: blue", "--header-command", line]
    mcpctl("add", "a", provider.url, "--scope", "project", *flags)
    mcpctl.spawn("call", "a", "echo", "v=hunter2-value")
    assert (provider.seen_headers[0]["x-from"], provider.seen_headers[0]["x-team"]) == (
        f"a {mcpctl.project}",
        "blue",
    )
    assert not any(b"hunter2" in content for content in mcpctl.snapshot().values() if content)
    provider.valid.clear()
    assert "what its header command prints" in mcpctl.spawn("check", code=1).err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("echo locked >&2; exit 2", "exited with code 2"),
        ("echo hunter2", "not JSON"),
        ("echo '{}'", "printed no headers"),
        (printing({"X-Key": 1}), "no string for the header 'X-Key'"),
        (r"""printf %s '{"X-Key": "hunter2\nuser: me"}'""", "several lines, which HTTP"),
        (r'echo "{\"Authorization\": \"Bearer $(false)\"}"', "without a credential"),
        (printing({"X Key": "hunter2"}), "HTTP does not allow"),
    ],
)
def test_nothing_is_sent_without_its_headers(mcpctl, provider, line, cause):
    mcpctl("add", "a", provider.url, "--header-command", line)
    said = mcpctl.spawn("check", code=5 if "HTTP" in cause else 1).text
    assert cause in said and "hunter2" not in said and not provider.seen_headers


@pytest.mark.slow
def test_it_runs_again_when_its_token_has_expired(mcpctl, provider):
    token = mcpctl.base / "headers"
    mcpctl("add", "a", provider.url, "--header-command", f"cat {token}")

    def renew(value):
        write(token, {"Authorization": f"Bearer {value}"})
        provider.valid = {value}

    def answer_to(method, **params):
        print(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}),
            file=client.stdin,
            flush=True,
        )
        return json.loads(client.stdout.readline())

    renew("first")
    with mcpctl.start("run", "a") as client:
        assert "result" in answer_to(
            "initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo={}
        )
        renew("second")
        assert "result" in answer_to("tools/call", name="echo")
        provider.valid.clear()
        token.unlink()
        assert "header command exited with code 1" in json.dumps(answer_to("tools/call", name="echo"))
        renew("third")
        assert "result" in answer_to("tools/call", name="echo")


@pytest.mark.slow
def test_it_works_beside_a_login(mcpctl, provider):
    mcpctl("add", "a", provider.url, "--header-command", printing({"X-Proxy": "yes"}))
    mcpctl.spawn("check", code=6)
    mcpctl.spawn("login", "a")
    provider.valid.clear()
    mcpctl.spawn("check")
    assert provider.seen_headers[-1]["x-proxy"] == "yes"


@pytest.mark.slow
def test_one_that_gives_the_credential_leaves_nothing_to_log_in_to(mcpctl, provider):
    mcpctl("add", "a", provider.url, "--header-command", printing({"Authorization": "Bearer x"}))
    assert "credentials of its own" in mcpctl.spawn("login", "a", code=2).err


def test_a_reference_that_no_shell_knows_is_pointed_out(mcpctl):
    assert "$(mcpctl secret get X)" in mcpctl("add", "a", URL, "--header-command", "mint ${secret:t}").err
    assert "does not know ${secret:t}" in mcpctl("validate").err


@pytest.mark.parametrize(
    "line",
    [
        r'echo "{\"Authorization\": \"Bearer $(gh auth token)\"}"',
        """echo '{"Authorization": "Bearer '"$(pass show x)"'"}'""",
        """gh auth token | jq -R '{Authorization: ("Bearer " + .)}'""",
        """t=$(op read op://a/b/c); printf '{"X-Api-Key": "%s"}' "$t" """,
    ],
)
def test_it_is_imported_and_two_clients_can_run_it_themselves(mcpctl, line):
    write(
        user_file("claude-code"), {"mcpServers": {"a": {"type": "http", "url": URL, "headersHelper": line}}}
    )
    assert mcpctl("import", "--client", "claude-code").err == ""
    set_up("prx")
    mcpctl("sync", EVERY_CLIENT)
    assert all('"run"' in json.dumps(entries(each)["a"]) for each in CLIENT_IDS)
    mcpctl("set", "a", "launcher=false")
    assert entries("codex")["a"] == {"url": URL, "http_headers_helper": line}
    assert entries("claude-code")["a"]["headersHelper"] == line
    assert all(
        '"run"' in json.dumps(entries(each)["a"]) for each in set(CLIENT_IDS) - {"codex", "claude-code"}
    )


@pytest.mark.parametrize(
    ("scope", "keys", "native"),
    [
        ("user", ["http_headers_helper=mint $MY_TOKEN"], {"claude-code"}),
        ("project", ["http_headers_helper=mint $MY_TOKEN"], set()),
        ("project", ["http_headers_helper=$HOME/mint"], {"claude-code", "codex"}),
        (
            "user",
            ["http_headers_helper=/bin/mint", "http_headers_helper_env_vars=MY_TOKEN"],
            {"claude-code", "codex"},
        ),
        (
            "user",
            ["http_headers_helper=/bin/mint x", "http_headers_helper_env_vars=MY_TOKEN"],
            {"claude-code"},
        ),
        (
            "project",
            ["http_headers_helper=/bin/mint", "http_headers_helper_env_vars=REGION"],
            {"claude-code"},
        ),
        ("user", ["http_headers_helper=mint", "bearer_token_env_var=MY_TOKEN"], {"claude-code"}),
    ],
)
def test_a_client_that_would_run_it_otherwise_gets_the_launcher(mcpctl, scope, keys, native):
    mcpctl("add", "a", URL, "--scope", scope)
    mcpctl("set", "a", "launcher=false", *keys)
    changes = mcpctl("sync", "--json", "--client", "codex,claude-code").json["changes"]
    assert {change["client"] for change in changes if not change["launcher"]} == native
    if "codex" not in native:
        [in_codex] = [
            entries("codex", mcpctl.base / each["path"]) for each in changes if each["client"] == "codex"
        ]
        assert {"MY_TOKEN", "REGION"} & set(in_codex["a"]["env_vars"])


def test_a_copy_without_it_is_not_in_sync(mcpctl):
    clients, plain = "--client=claude-code,codex,cursor", {"type": "http", "url": URL}
    write(user_file("cursor"), {"mcpServers": {"a": {"url": URL, "headersHelper": "mint"}}})
    mcpctl("add", "a", URL, "--scope", "user", "--header-command", "mint")
    mcpctl("sync", clients, code=4)
    write(user_file("claude-code"), {"mcpServers": {"a": plain}})
    assert states(mcpctl, clients) == {"claude-code": "edited", "codex": "in-sync", "cursor": "not-ours"}


def test_one_that_only_a_client_has_is_pointed_out_until_it_is_imported(mcpctl):
    clients = "--client=claude-code,codex"
    mcpctl("add", "a", URL, "--scope", "user")
    mcpctl("sync", "--client", "claude-code")
    write(
        user_file("claude-code"),
        {"mcpServers": {"a": entries("claude-code")["a"] | {"headersHelper": "mint"}}},
    )
    said = mcpctl("sync", clients).err
    assert states(mcpctl, clients) == {"claude-code": "in-sync", "codex": "skipped"}
    mcpctl(*said.partition("To declare that: mcpctl ")[2].split())
    mcpctl("sync", clients)
    assert mcpctl("get", "a", "--json").json["config"]["http_headers_helper"] == "mint"
    assert all("run" in entries(each)["a"]["args"] for each in ("codex", "claude-code"))


def test_a_pasted_one_is_carried(mcpctl):
    mcpctl("add-json", "a", json.dumps({"type": "http", "url": URL, "headersHelper": "mint"}))
    mcpctl("add-json", "b", json.dumps({"command": "x", "envFile": ".env"}))
    assert mcpctl("get", "a", "--json").json["config"]["http_headers_helper"] == "mint"
    assert mcpctl("get", "b", "--json").json["config"]["env_file"] == ".env"
