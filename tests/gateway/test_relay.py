"""What mcpctl does not know passes as it is, and what is wrong spoils nothing else."""

import json
import os
import sys
import time
from itertools import islice
from urllib.parse import urlsplit

import pytest
from support.machine import MCPCTL, PATIENCE, finish, write
from support.servers import wait_for
from support.talker import ANSWERS, NEW, OLD, StdioTalker, through

FILTER = "--disabled-tools erase"
ODD = {"content": [{"type": "hologram", "depth": 2**70}], "vendor": {"kept": None}, "_meta": {"x/y": 0.1}}
commands = pytest.mark.parametrize(("command", "prefix"), [(["run", "a"], ""), (["serve"], "a__")])


def returning(result):
    return {"result": {"json": json.dumps(result)}}


@commands
def test_unknown_fields_methods_and_content_pass_both_ways(plain, command, prefix):
    server = plain("a", flags=FILTER, canned={"vendor/method": ODD, "capabilities": ["vendor"]})
    with through(*command, capabilities={"vendor": {"a": 1}}) as talker:
        assert "vendor" in talker.greeting["capabilities"]
        assert talker.ask("vendor/method", any="thing") == ODD
        assert talker.ask("tools/call", name=f"{prefix}echo", arguments=returning(ODD), extra=[1]) == ODD
        talker.answers["vendor/question"] = ODD
        talker.text(
            f"{prefix}echo",
            send=[{"method": "vendor/news", "params": ODD}, {"id": 1, "method": "vendor/question"}],
        )
        talker.tell("vendor/note", **ODD)
        assert talker.hear("vendor/news") == ODD
        talker.until(lambda: talker.questions)
        wait_for(lambda: {"jsonrpc": "2.0", "id": 1, "result": ODD} in server.heard())
        wait_for(lambda: {"jsonrpc": "2.0", "method": "vendor/note", "params": ODD} in server.heard())
    heard = [each.get("params", {}) for each in server.heard()]
    assert (heard[0]["capabilities"], heard[0]["clientInfo"]["unknownField"]) == ({"vendor": {"a": 1}}, True)
    assert {"any": "thing"} in heard and [1] in [params.get("extra") for params in heard]


@pytest.mark.slow
def test_one_malformed_item_or_list_spoils_nothing_else(plain):
    resources = [{"uri": "a://nameless"}, {"name": "no uri"}, 7, {"uri": "a://good", "name": "good", "x": 1}]
    canned = {"resources/list": {"resources": resources}, "prompts/list": {"prompts": "no list"}}
    plain("a", "odd-tools", flags=FILTER, canned=canned | {"capabilities": ["resources", "prompts"]})
    with through("serve") as talker:
        assert talker.ask("resources/list")["resources"] == [
            {"uri": "a://nameless", "name": "a://nameless"},
            resources[3],
        ]
        assert talker.ask("prompts/list")["prompts"] == []
        assert "a__schemaless" in talker.tools()
    with through("run", "a") as talker:
        assert talker.ask("resources/list")["resources"] == resources
        assert "not valid MCP" in talker.text("echo", **returning(None), is_error=True)
        talker.process.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": 5}\n{"jsonrpc": cut\n')
        assert talker.text("echo", n=1) == '{"n": 1}'
        assert [talker.replies[number]["error"]["code"] for number in (1, None)] == [-32600, -32700]


@pytest.mark.slow
@pytest.mark.parametrize("quirk", ["empty-cursor", "empty-end"])
def test_an_empty_cursor_is_followed_once(mcpctl, plain, quirk):
    plain("a", quirk, flags=FILTER)
    expected = ["report", "echo", "wait", "die", "grow"]
    assert [tool["name"] for tool in mcpctl.spawn("tools", "a", "--json").json] == expected
    with through("run", "a") as talker:
        assert talker.tools() == expected


@commands
def test_no_form_of_a_call_slips_past_a_rule(plain, command, prefix):
    server = plain("a", flags=FILTER)
    with through(*command) as talker:
        call = {"jsonrpc": "2.0", "method": "tools/call", "params": {"name": f"{prefix}erase"}}
        for message in (call, call | {"id": None}, [call | {"id": "in a batch"}]):
            talker.send(message)
        assert talker.reply("in a batch")["result"]["isError"]
        for name in ("ERASE", " erase", "e-rase"):
            talker.text(prefix + name, is_error=True)
        assert "error" in talker.outcome("tools/call", name=[f"{prefix}erase"])
        talker.text(f"{prefix}echo")
    assert [event["tool"] for event in server.events("call")] == ["echo"]


@commands
def test_stderr_and_log_messages_are_passed_on_masked(plain, command, prefix):
    plain("a", flags=f"{FILTER} -e API_TOKEN=literal-secret")
    with through(*command) as talker:
        for piece in ("one {API_TOKEN}\ntwo liter", "al-secret\npassword=hunter2\nunfinished"):
            talker.text(f"{prefix}echo", stderr=piece)
        logged = {"level": "info", "data": {"said": "literal-secret"}}
        talker.text(f"{prefix}echo", send=[{"method": "notifications/message", "params": logged}])
        assert talker.hear("notifications/message")["data"] == {"said": "***"}
    label = "[a] " if prefix else ""
    assert talker.stderr.splitlines() == [
        label + line for line in ("one ***", "two ***", "password=***", "unfinished")
    ]


def test_a_link_leads_to_the_server_that_gave_it(plain):
    for name in ("a", "b"):
        contents = {"contents": [{"uri": "report://latest", "text": f"of {name}"}]}
        canned = {"resources/read": contents, "initialize": {"instructions": f"Use {name}."}}
        plain(name, canned=canned | {"capabilities": ["resources"]})
    link = {"type": "resource_link", "uri": "report://latest", "name": "report"}
    result = {"content": [link], "structuredContent": {"uri": link["uri"]}}
    with through("serve") as talker:
        instructions = talker.greeting["instructions"]
        assert instructions.index("Use a.") < instructions.index("b__") < instructions.index("Use b.")
        results = {name: talker.call(f"{name}__echo", **returning(result)) for name in ("b", "a")}
        assert results["b"] == result and results["a"]["structuredContent"] == result["structuredContent"]
        of_the_web = {"content": [link | {"uri": "https://example.com/a"}]}
        assert [talker.call(f"{name}__echo", **returning(of_the_web)) for name in "ab"] == [of_the_web] * 2
        assert talker.outcome("resources/read", uri="other://a")["error"]["code"] == -32002
        for name, given in results.items():
            uri = given["content"][0]["uri"]
            assert talker.ask("resources/read", uri=uri)["contents"] == [{"uri": uri, "text": f"of {name}"}]


@pytest.mark.slow
@pytest.mark.parametrize("uri", ["ui://board/view.html", "file:///a", "urn:a:b", "/a", "ui://a.mcpctl/b"])
def test_a_uri_that_two_servers_have_keeps_its_scheme_and_leads_back(plain, uri):
    servers = {}
    for name in ("a", "b", "A"):
        canned = {
            "resources/list": {"resources": [{"uri": uri}]},
            "resources/read": {"contents": [{"uri": uri}]},
        }
        servers[name] = plain(name, canned=canned | {"capabilities": ["resources"]})
    with through("serve") as talker:
        served = [each["uri"] for each in talker.ask("resources/list")["resources"]]
        assert len(set(served)) == 3 and {urlsplit(each).scheme for each in served} == {urlsplit(uri).scheme}
        for each in served:
            assert talker.ask("resources/read", uri=each)["contents"] == [{"uri": each}]
    for server in servers.values():
        assert [each["params"] for each in server.heard() if each["method"] == "resources/read"] == [
            {"uri": uri}
        ]


@pytest.mark.slow
def test_an_app_gets_its_own_servers_page_although_none_is_listed(plain):
    page = "ui://board/view.html"
    meta = {"ui": {"resourceUri": page, "csp": {}}, "ui/resourceUri": page, "openai/outputTemplate": page}
    for name in ("a", "b"):
        canned = {"tools/list": {"tools": [{"name": "show", "_meta": meta}]}, "capabilities": ["resources"]}
        plain(name, canned=canned | {"resources/read": {"contents": [{"uri": page, "text": name}]}})
    with through("serve") as talker:
        assert talker.ask("resources/read", uri=page)["contents"][0]["text"] == "a"
        for name, tool in zip("ab", talker.ask("tools/list")["tools"], strict=False):
            uri = tool["_meta"]["ui"]["resourceUri"]
            assert uri.startswith("ui://") and json.dumps(tool["_meta"]) == json.dumps(meta).replace(
                page, uri
            )
            assert talker.ask("resources/read", uri=uri)["contents"] == [{"uri": uri, "text": name}]
            assert talker.call(f"{name}__show", **returning({"_meta": meta}))["_meta"] == tool["_meta"]


@pytest.mark.slow
def test_a_server_that_wants_roots_at_its_start_gets_no_call_before_them(plain):
    server = plain("a", "roots", flags=FILTER)
    with through("run", "a", version=NEW) as talker:
        assert OLD in talker.greeting["supportedVersions"] and NEW not in talker.greeting["supportedVersions"]
        talker.text("echo")
    order = [each.get("method") or each["result"]["roots"][0]["uri"] for each in server.heard()]
    assert order.index("file:///talker") < order.index("tools/call")


@pytest.mark.slow
@commands
def test_a_call_that_waits_for_a_restart_does_not_overtake_the_roots(plain, command, prefix):
    server = plain("a", "roots", flags=FILTER)
    with through(*command) as talker:
        talker.until(lambda: talker.questions)
        talker.answers["roots/list"] = lambda _: time.sleep(0.5) or ANSWERS["roots/list"]  # A slow client.
        talker.text(f"{prefix}die", is_error=True)
        talker.text(f"{prefix}echo")
    order = [
        each.get("method", "roots") for each in server.heard() if each.get("method") in (None, "tools/call")
    ]
    assert order == ["roots", "tools/call"] * 2


def test_a_client_that_falls_back_to_the_old_protocol_keeps_its_server(plain):
    server = plain("a", "roots", flags=FILTER)
    with through("run", "a", version=NEW) as talker:
        talker.version = OLD
        talker.__enter__()
        talker.until(lambda: talker.questions)
        wait_for(lambda: "file:///talker" in str(server.heard()))
    assert len(server.events("start")) == 1


@pytest.mark.slow
def test_a_server_has_two_seconds_to_end_by_itself_and_one_after_sigterm(plain):
    server = plain("a", "stubborn", flags=FILTER)
    with through("run", "a"):
        closing = time.monotonic()
    assert time.monotonic() - closing >= 3  # A busy machine only adds to it.
    server.assert_all_gone()


@pytest.mark.slow
def test_a_client_of_any_old_version_gets_its_own(plain):
    plain("a", flags=FILTER)
    for asked, agreed in (("2024-11-05", "2024-11-05"), (OLD, OLD), ("2099-01-01", "2025-03-26")):
        with through("run", "a", version=asked) as talker:
            assert talker.greeting["protocolVersion"] == agreed


@pytest.mark.slow
def test_run_waits_as_long_as_its_client_unless_a_timeout_is_set(mcpctl, plain):
    server = plain("a", "late", flags=FILTER)
    del os.environ["MCP_TIMEOUT"]
    talker = through("run", "a")
    greeting = talker.begin("initialize", protocolVersion=OLD, capabilities={})
    wait_for(lambda: server.events("start"))
    assert "no answer within 10 s" in mcpctl.spawn("check", code=1).text  # It began later than `run`.
    os.environ["MCP_TIMEOUT"] = "200"
    assert "no answer within 0.2 s" in mcpctl.spawn("run", "a", code=1).err
    server.log.with_name("a.log.go").touch()
    assert "result" in talker.reply(greeting)
    talker.__exit__()


@pytest.mark.slow
def test_a_stdio_server_needs_neither_the_sdk_nor_an_http_library(mcpctl, plain):
    plain("a", flags=FILTER)
    timed = [sys.executable, "-X", "importtime", *MCPCTL[1:]]
    with StdioTalker([*timed, "run", "a"]) as talker:
        talker.text("echo")
    for imports in (talker.stderr, mcpctl.execute([*timed, "check"]).expect(0).err):
        assert " asyncio\n" in imports
        assert not [name for name in ("mcp_types", "httpx2", "anyio") if f" {name}\n" in imports]


def lines_of(*calls):
    messages = [{"method": "initialize", "params": {}}]
    messages += [{"method": "tools/call", "params": {"name": "echo", "arguments": each}} for each in calls]
    return "\n".join(json.dumps({"jsonrpc": "2.0", "id": n} | each) for n, each in enumerate(messages))


def test_a_file_can_be_the_input_even_without_a_last_line_end(mcpctl, plain):
    plain("a", flags=FILTER)
    with write(mcpctl.base / "requests.jsonl", lines_of({"n": 1})).open() as requests:
        answers = finish(mcpctl.start("run", "a", stdin=requests)).expect(0).out.splitlines()
    assert json.loads(answers[1])["result"]["content"][0]["text"] == '{"n": 1}'


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["read", "sigterm"])
def test_a_client_that_does_not_read_blocks_nothing_and_loses_nothing(mcpctl, plain, ending):
    server = plain("a", flags=FILTER)
    calls = [{"text": "x" * size} for size in [3000] * 50 + [200_000, 1] * 3]
    with mcpctl.start("run", "a") as process:
        print(lines_of(*calls), file=process.stdin, flush=True)
        wait_for(lambda: len(server.events("done")) == len(calls))
        if ending == "sigterm":
            process.terminate()
            assert process.wait(PATIENCE) == 143
        else:
            answers = {each["id"]: each for each in map(json.loads, islice(process.stdout, len(calls) + 1))}
            texts = [answers[number + 1]["result"]["content"][0]["text"] for number in range(len(calls))]
            assert list(map(json.loads, texts)) == calls
    server.assert_all_gone()
