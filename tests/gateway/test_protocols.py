"""A Python SDK server behind the gateway, in the same protocol as the client and in the other."""

import json

import pytest
from support.differential import compare
from support.servers import feature_server, flags_for
from support.talker import META, NEW, OLD, through

LISTS = ("tools/list", "prompts/list", "resources/list", "resources/templates/list")
transports = pytest.mark.parametrize("transport", ["stdio", "http"])
versions = pytest.mark.parametrize("version", [OLD, NEW])


def subscribe(talker):
    if talker.version == NEW:
        wanted = {"toolsListChanged": True, "resourceSubscriptions": ["note://one"]}
        talker.begin("subscriptions/listen", notifications=wanted)
        assert talker.hear("notifications/subscriptions/acknowledged")["notifications"] == wanted
    else:
        talker.ask("resources/subscribe", uri="note://one")
        talker.ask("logging/setLevel", level="info")


def use_every_feature(talker, prefix=""):
    for method in LISTS:
        talker.ask(method)
    subscribe(talker)
    assert talker.text(f"{prefix}greet") == "Hello Ada"
    assert talker.text(f"{prefix}sample") == "sampled"
    assert talker.text(f"{prefix}roots") == "file:///talker"
    assert json.loads(talker.text(f"{prefix}client")).keys() == talker.capabilities.keys()
    assert "it went wrong" in talker.text(f"{prefix}fail", is_error=True)
    assert talker.call(f"{prefix}image")["content"][0]["type"] == "image"
    talker.text(f"{prefix}numbers")
    meta = {"progressToken": "mine"} | ({META + "logLevel": "info"} if talker.version == NEW else {})
    talker.ask("tools/call", name=f"{prefix}steps", _meta=meta)
    assert talker.hear("notifications/progress", 2)["progressToken"] == "mine"
    assert talker.hear("notifications/message")["data"] == "careful"

    prompt = talker.ask("prompts/get", name=f"{prefix}welcome", arguments={"name": "you"})
    assert prompt["messages"][0]["content"]["text"] == "Welcome you"
    reference = {"type": "ref/prompt", "name": f"{prefix}welcome"}
    completed = talker.ask("completion/complete", ref=reference, argument={"name": "name", "value": "A"})
    assert completed["completion"]["values"] == ["Ada"]
    assert talker.ask("resources/read", uri="item://7")["contents"][0]["text"] == "item 7"
    assert "error" in talker.outcome("resources/read", uri="note://absent")
    assert "error" in talker.outcome("unknown/method")
    talker.outcome("tools/call", name=f"{prefix}absent")

    talker.text(f"{prefix}change")
    talker.hear("notifications/tools/list_changed")
    assert talker.hear("notifications/resources/updated")["uri"] == "note://one"
    assert f"{prefix}grown" in talker.tools()


@pytest.mark.slow
@transports
@versions
def test_run_gives_the_transcript_of_the_server_itself(mcpctl, transport, version):
    transcript = compare(
        mcpctl, lambda: feature_server(transport), use_every_feature, "withheld", version=version
    )
    assert len(transcript["questions"]) == 3


@pytest.mark.slow
@transports
@versions
@pytest.mark.parametrize("protocol", ["old", "new"])
def test_every_pairing_has_every_feature(mcpctl, plain, transport, version, protocol):
    with feature_server(transport, protocol) as address:
        mcpctl("add", "a", "--disabled-tools", "withheld", *flags_for(address))
        for command, prefix in ((["run", "a"], ""), (["serve", "--scope", "local"], "a__")):
            with through(*command, version=version) as talker:
                assert prefix or talker.greeting["instructions"] == "Be kind."
                use_every_feature(talker, prefix)
                talker.text(f"{prefix}withheld", is_error=True)
                if protocol == "new":
                    absent = talker.outcome("resources/read", uri="note://absent")["error"]["code"]
                    assert absent == (-32602 if version == NEW else -32002)
                if transport == "stdio" or prefix:  # A server can be asked this once.
                    endless = talker.begin("tools/call", name=f"{prefix}endless")
                    talker.text(f"{prefix}when", event="started")
                    talker.tell("notifications/cancelled", requestId=endless)
                    talker.text(f"{prefix}when", event="cancelled")
                    assert endless not in talker.replies


@pytest.mark.slow
@versions
@pytest.mark.parametrize("protocol", ["old", "new"])
def test_a_server_learns_what_the_client_cannot_do(mcpctl, version, protocol):
    with feature_server("stdio", protocol) as address:
        mcpctl("add", "a", "--disabled-tools", "withheld", *flags_for(address))
    with through("run", "a", version=version, capabilities={"sampling": {}}) as talker:
        assert json.loads(talker.text("client")) == {"sampling": {}}
        reply = talker.outcome("tools/call", name="greet")
        assert "error" in reply or reply["result"]["isError"]
        assert talker.questions == []


VISIT = {"mode": "url", "url": "https://example.com/connect", "message": "Log in"}
OLD_ERRORS = {
    "resources/read": {"code": -32002, "message": "Not found", "data": {"uri": "a://b"}},
    "tools/call": {
        "code": -32042,
        "message": "First",
        "data": {"elicitations": [VISIT | {"elicitationId": "1"}]},
    },
}


@pytest.mark.slow
@pytest.mark.parametrize(("command", "prefix"), [(["run", "a"], ""), (["serve"], "a__")])
def test_an_old_servers_errors_reach_each_client_in_its_own_words(plain, command, prefix):
    server = plain("a", flags="--launcher", canned={"errors": OLD_ERRORS, "capabilities": ["resources"]})
    with through(*command) as talker:
        assert talker.outcome("resources/read", uri="a://b")["error"] == OLD_ERRORS["resources/read"]
        assert talker.outcome("tools/call", name=f"{prefix}echo")["error"] == OLD_ERRORS["tools/call"]
    with through(*command, version=NEW, capabilities={}) as talker:
        assert talker.outcome("resources/read", uri="a://b")["error"]["code"] == -32602
        error = talker.outcome("tools/call", name=f"{prefix}echo")["error"]
        assert error["code"] == -32603 and VISIT["url"] in error["message"]
    with through(*command, version=NEW) as talker:
        talker.answers["elicitation/create"] = {"action": "decline"}
        assert "did not open" in talker.text(f"{prefix}echo", is_error=True)
        talker.answers["elicitation/create"] = lambda _: server.switch("go").touch() or {"action": "accept"}
        assert talker.text(f"{prefix}echo", n=1) == '{"n": 1}'
    assert [each["params"] for each in talker.questions] == [VISIT] * 2 and len(server.events("call")) == 1


@pytest.mark.slow
def test_an_answer_counts_once_and_only_for_its_own_call(mcpctl):
    with feature_server("stdio", "old") as address:
        mcpctl("add", "a", "--approval-mode", "prompt", *flags_for(address))
    with through("run", "a", version=NEW) as talker:
        asked = talker.reply(talker.begin("tools/call", name="numbers"))["result"]
        yes = {
            "requestState": asked["requestState"],
            "inputResponses": {key: {"action": "accept"} for key in asked["inputRequests"]},
        }
        assert "error" in talker.outcome("tools/call", name="withheld", **yes)
        assert not talker.ask("tools/call", name="numbers", **yes).get("isError")
        assert "error" in talker.outcome("tools/call", name="numbers", **yes)


@pytest.mark.slow
@versions
def test_a_call_that_needs_more_input_is_approved_once(mcpctl, version):
    with feature_server("stdio", "new") as address:
        mcpctl("add", "a", "--approval-mode", "prompt", *flags_for(address))
    with through("run", "a", version=version) as talker:
        assert talker.text("greet") == "Hello Ada"
    assert [each["params"]["message"][:5] for each in talker.questions] == ["Allow", "Who?"]
