import json
import os
import signal

import pytest
from support.machine import finish, write
from support.servers import free_port, sdk_command, wait_for


def verdicts(result):
    return {verdict["name"]: verdict for verdict in result.json}


@pytest.mark.slow
def test_check_tools_and_call_over_every_transport(mcpctl, web):
    mcpctl("add", "stdio", "--", *sdk_command(mcpctl.base / "log"))
    for kind in ("http", "sse"):
        mcpctl("add", kind, *web(kind).flags)
    found = verdicts(mcpctl.spawn("check", "--json"))
    assert [(each["status"], each["tool_count"]) for each in found.values()] == [("ok", 7)] * 3
    assert found["http"]["protocol_version"] == "2026-07-28"
    for name in found:
        assert mcpctl.spawn("tools", name).out.startswith("add\ta b?\tAdds two numbers.\t")
        assert mcpctl.spawn("call", name, "add", "a=1", "b=1.5").out == "2.5\n"


@pytest.mark.slow
def test_each_failure_has_its_own_message(mcpctl, plain, web):
    base = web("http").base
    os.environ["T"] = "hunter2hunter2"
    mcpctl("add", "missing", "--", "no-such-program")
    mcpctl("add", "no-folder", "--cwd", "nowhere", "--", "sh")
    plain("crash", "crash", flags="-e API_TOKEN=${T}")
    plain("hang", "hang", flags="--startup-timeout 3")
    plain("noise", "noise", "hang", flags="--startup-timeout 5")
    plain("unset", flags="-e A=${NOPE}")
    plain("no-secret", flags="-e A=${secret:nope}")
    mcpctl("add", "refused", "--url", f"http://127.0.0.1:{free_port()}/mcp?token=${{T}}")
    mcpctl("add", "rejected", "--url", f"{base}/status/401", "--bearer-token-env-var", "T")
    mcpctl("add", "sse-404", "--url", f"{base}/status/404", "--transport", "sse")
    mcpctl("add", "page", "--url", f"{base}/page")
    for status in (401, 404, 500, 307):
        mcpctl("add", f"s{status}", "--url", f"{base}/status/{status}")
    expected = {
        "missing": "command not found: no-such-program",
        "no-folder": "its cwd is not a folder",
        "crash": "exited with code 1 before it answered",
        "hang": "no answer within 3 s",
        "noise": "stdout that is not an MCP message: 'Listening on stdio...'",
        "unset": "env.A needs the variable NOPE",
        "no-secret": "the secret 'nope' is not stored",
        "refused": "connection refused",
        "rejected": "HTTP 401 Unauthorized",
        "sse-404": "HTTP 404 Not Found",
        "page": "is a web page",
        "s401": "needs a login (HTTP 401)",
        "s404": "HTTP 404 Not Found",
        "s500": "HTTP 500",
        "s307": "HTTP 307",
    }
    result = mcpctl.spawn("check", "--json", code=1)
    found = verdicts(result)
    assert {
        name: text if text in found[name]["error"] else found[name]["error"]
        for name, text in expected.items()
    } == expected
    assert found["crash"]["stderr"] == ["Traceless boom, with ***"]
    assert "hunter2" not in result.text
    assert "| Traceless boom, with ***" in mcpctl.spawn("check", "crash", code=1).err
    assert "mcpctl login s401" in mcpctl.spawn("check", "s401", code=6).err


def test_an_approval_rule_for_a_misspelt_tool_is_named(mcpctl, plain):
    plain("a")
    rules = "".join(f'tools.{name}.approval_mode = "prompt"\n' for name in ("echo", "Erase"))
    write(mcpctl.local_file, mcpctl.local_file.read_text() + rules)
    mcpctl("trust", "a", "--yes")
    warnings = verdicts(mcpctl.spawn("check", "--json"))["a"]["warnings"]
    assert warnings == ["its `tools` table names 'Erase', which the server lacks"]


@pytest.mark.slow
def test_older_servers_that_dislike_the_probe_or_print_a_banner(mcpctl, plain):
    plain("exits", "exit-on-probe")
    plain("ignores", "ignore-probe")
    plain("chatty", "noise", flags="--disabled-tools typo")
    found = verdicts(mcpctl.spawn("check", "--json"))
    assert {(each["protocol_version"], each["tool_count"]) for each in found.values()} == {("2025-03-26", 6)}
    assert [warning[:20] for warning in found["chatty"]["warnings"]] == [
        "wrote text to stdout",
        "its tool filter name",
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("quirk", "message"),
    [
        ("flood", "flooded stdout"),
        ("endless-line", "64 MiB"),
        ("flood-stderr", "flooded stderr"),
        ("endless-pages", "does not end"),
    ],
)
def test_a_server_without_end_is_cut_off(mcpctl, plain, quirk, message):
    server = plain("a", quirk)
    assert message in mcpctl.spawn("check", code=1).err
    server.assert_all_gone()


@pytest.mark.slow
def test_required_and_disabled(mcpctl, plain):
    plain("needed", flags="--required")
    off = plain("off")
    mcpctl("disable", "off")
    assert verdicts(mcpctl.spawn("check", "--json"))["off"]["status"] == "disabled"
    mcpctl.spawn("check", "off", code=1)
    mcpctl.spawn("check", "nobody", code=3)
    assert not off.events("start")
    plain("broken", "crash")
    assert list(verdicts(mcpctl.spawn("check", "--required", "--json"))) == ["needed"]


@pytest.mark.slow
def test_mcp_timeout(mcpctl, plain):
    plain("a", "hang")
    os.environ["MCP_TIMEOUT"] = "300"
    assert "within 0.3 s" in mcpctl.spawn("check", code=1).err
    os.environ["MCP_TIMEOUT"] = "soon"
    plain("a")
    assert "MCP_TIMEOUT must be" in mcpctl.spawn("check").err


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ten_hanging_servers_wait_side_by_side_and_a_signal_ends_them(mcpctl, plain, number):
    servers = [plain(f"s{index}", "hang", "stubborn", flags="--startup-timeout 3600") for index in range(10)]
    process = mcpctl.start("check")
    wait_for(lambda: all(server.events("start") for server in servers))
    process.send_signal(number)
    assert finish(process).expect(128 + number).text == ""
    for server in servers:
        server.assert_all_gone()


@pytest.mark.slow
def test_no_child_outlives_a_normal_exit_or_a_timeout(mcpctl, plain):
    servers = [plain("fine", "stubborn"), plain("slow", "stubborn", "hang", flags="--startup-timeout 3")]
    assert [each["status"] for each in mcpctl.spawn("check", "--json", code=1).json] == ["ok", "failed"]
    for server in servers:
        server.assert_all_gone()


@pytest.mark.slow
def test_progress_on_a_terminal(mcpctl, plain):
    plain("slow", "hang", flags="--startup-timeout 1")
    assert "0 of 1 checked, waiting for slow" in mcpctl.terminal("check").read()


def test_what_a_child_is_given(mcpctl, plain):
    os.environ.update(
        STRAY="1", NODE_OPTIONS="--evil", PASSED="2", HTTPS_PROXY="http://127.0.0.1:9", SOURCE="3"
    )
    plain("a", "$(id) *", flags="--cwd sub --env-var PASSED --env-var UNSET -e RENAMED=${SOURCE}")
    write(mcpctl.project / "sub" / "deep" / "file", "")
    os.chdir(mcpctl.project / "sub" / "deep")
    seen = json.loads(mcpctl.spawn("call", "a", "report").out)
    assert (seen["args"], seen["cwd"]) == (["$(id) *"], str(mcpctl.project / "sub"))
    assert (seen["env"]["PASSED"], seen["env"]["RENAMED"]) == ("2", "3")
    assert {"PATH", "HOME", "LANG", "HTTPS_PROXY"} <= seen["env"].keys()
    assert not {"STRAY", "NODE_OPTIONS", "SOURCE", "UNSET"} & seen["env"].keys()


@pytest.mark.slow
def test_what_a_remote_server_is_sent(mcpctl, web):
    server = web("http")
    os.environ.update(T="token-value", V="v")
    flags = "--bearer-token-env-var T --env-header X-V=V --env-header X-Unset=NOPE"
    mcpctl("add", "a", *server.flags, "-H", "X-Plain: pa$$w-${V}", *flags.split())
    mcpctl.spawn("check")
    headers = server.events("request")[-1]["headers"]
    assert (headers["authorization"], headers["x-v"], headers["x-plain"]) == (
        "Bearer token-value",
        "v",
        "pa$$w-v",
    )
    assert "x-unset" not in headers


def test_the_version_and_the_cost_of_the_offered_tools_are_shown(mcpctl, plain):
    tools = [
        {"name": name, "description": "word " * 80, "inputSchema": {}, "title": "x" * 999} for name in "ab"
    ]
    greeting = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
    canned = {"tools/list": {"tools": tools}, "initialize": greeting | {"serverInfo": {"version": "4.5"}}}
    plain("both", canned=canned)
    plain("one", canned=canned, flags="--disabled-tools b")
    [tokens] = {tool["tokens"] for tool in mcpctl("tools", "both", "--json").json}
    assert 100 < tokens < 120
    assert mcpctl("tools", "one").out.endswith(f"\t{tokens}\n")
    verdicts = mcpctl("check", "--json").json
    assert [(each["server_version"], each["tokens"]) for each in verdicts] == [
        ("4.5", 2 * tokens),
        ("4.5", tokens),
    ]
    result = mcpctl("check")
    assert result.out.endswith(f" s\t4.5\t{tokens}\n")
    assert f"3 tools, about {3 * tokens} tokens" in result.err
