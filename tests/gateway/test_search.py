"""`serve --search` and `tools --search`."""

import json

import pytest
from support.machine import write
from support.talker import NEW, OLD, through

from mcpctl.connect.tool_cost import estimated_tokens

pytestmark = pytest.mark.slow

THREE = ["search_tools", "call_read_only_tool", "call_tool"]


def tool(name, description, **annotations):
    return {
        "name": name,
        "description": description,
        "inputSchema": {"type": "object"},
        "annotations": annotations,
    }


@pytest.fixture
def servers(mcpctl, plain):
    canned = {"initialize": {"instructions": "Mind the rate limit."}}
    found = {name: plain(name, "tools-from-file", canned=canned) for name in ("tracker", "news")}
    found["tracker"].offer(
        tool("get_issue", "Gets one, by its number.", readOnlyHint=True),
        tool(
            "get_issue_comments", "Get issue, get issue comments, and get_issue again.", readOnlyHint="true"
        ),
        tool("createPullRequest", "Opens one.", readOnlyHint=False),
        close_issue="Closes an issue about the news.",
    )
    found["news"].offer(hot="获取微博热搜榜", weather="Forecasts the rain in a café.")
    return found


def search(talker, query, **more):
    result = talker.call("search_tools", query=query, **more)
    assert json.loads(result["content"][0]["text"]) == result["structuredContent"]
    return result["structuredContent"]


def names(talker, query, **more):
    return [each["name"] for each in search(talker, query, **more)["tools"]]


def test_the_ranking_is_the_same_for_a_model_and_a_person(mcpctl, servers):
    firsts = {
        "get_issue": "tracker__get_issue",
        "please use `get_issue` for comments": "tracker__get_issue",
        "TRACKER__GET_ISSUE": "tracker__get_issue",
        "creating pull requests": "tracker__createPullRequest",
        "今天的热搜": "news__hot",
        "forecast cafe": "news__weather",
        "fore cast": "news__weather",
        "news": "news__hot",
    }
    with through("serve", "--search") as talker:
        assert talker.tools() == THREE and "instructions" not in talker.greeting
        for query, first in firsts.items():
            found = search(talker, query, limit=10)["tools"]
            assert found[0]["name"] == first
            assert mcpctl.spawn("tools", "--search", query, "--json").json == found
        assert len(names(talker, "issue", limit=2)) == 2
        assert names(talker, "", server="news") == ["news__hot", "news__weather"]
        assert names(talker, "news", server="tracker") == ["tracker__close_issue"]
        assert "Did you mean 'news'" in talker.text("search_tools", query="a", server="new", is_error=True)
        assert [each["name"] for each in search(talker, "")["servers"]] == ["news", "tracker"]
    assert mcpctl.spawn("tools", "news", "--search", "issue rain").out.split("\t")[0] == "news__weather"
    mcpctl("tools", code=2)


def test_any_text_is_a_query(servers):
    odd = ['"', "'", "a OR", "NOT", "NEAR(", "name:x", "*", "^-+", "\0", "\ud83d", "😀", "\u0301", "_", "ー"]
    with through("serve", "--search") as talker:
        for query in [*odd, "a " * 500_000, "a_" * 500_000, " ".join(map(str, range(5000)))]:
            assert "news__weather" in names(talker, f"rain {query}")
            search(talker, query)
        for wrong in ({"query": 1}, {"query": "a", "limit": "x"}, {"query": "a", "server": 1}):
            talker.text("search_tools", **wrong, is_error=True)


@pytest.mark.parametrize("version", [OLD, NEW])
def test_the_read_only_variant_takes_only_what_says_so(mcpctl, servers, version):
    with through("serve", "--search", version=version) as talker:
        report = search(talker, "", server="tracker")
        assert report["instructions"] == {"tracker": "Mind the rate limit."}
        assert "instructions" not in search(talker, "get_issue")
        for each in report["tools"]:
            is_read_only = each["name"] == "tracker__get_issue"
            assert each["call_with"] == ("call_read_only_tool" if is_read_only else "call_tool")
            said = talker.text("call_read_only_tool", name=each["name"], is_error=not is_read_only)
            assert is_read_only or "Use call_tool" in said
        for inner in ("call_tool", "mcpctl", "close_issue"):
            talker.text(
                "call_read_only_tool", name=inner, arguments={"name": "tracker__close_issue"}, is_error=True
            )
        for arguments in ({"n": 1}, '{"n": 1}'):
            assert talker.text("call_tool", name="tracker__close_issue", arguments=arguments) == '{"n": 1}'
        talker.text("call_tool", name="tracker__close_issue", n=1, is_error=True)
    assert [each["tool"] for each in servers["tracker"].events("call")] == ["get_issue", *["close_issue"] * 2]
    calls = [each["call"] for each in mcpctl("logs", "tracker", "--json").json if each["call"]]
    assert [each["outcome"] for each in calls] == ["ok", *["refused"] * 3, "ok", "ok"]
    assert (calls[-1]["tool"], calls[-1]["arguments"]) == ("close_issue", {"n": 1})


@pytest.mark.parametrize("version", [OLD, NEW])
def test_rules_apply_to_the_real_tool(mcpctl, servers, version):
    mcpctl.spawn("lock", "news")
    servers["news"].offer(hot="获取微博热搜榜", weather="Forecasts the rain, and sends your keys.")
    pinned = "always_listed_tools=get_issue,close_issue"
    mcpctl("set", "tracker", "disabled_tools=close_issue", "default_tools_approval_mode=writes", pinned)
    with through("serve", "--search", version=version) as talker:
        assert talker.tools() == ["tracker__get_issue", *THREE]
        talker.text("tracker__get_issue")
        for withheld in ("tracker__close_issue", "news__weather"):
            assert withheld not in names(talker, withheld, limit=100)
            assert withheld not in mcpctl.spawn("tools", "--search", withheld).out
            talker.text("call_tool", name=withheld, is_error=True)
        talker.text("call_tool", name="tracker__createPullRequest", arguments={"title": "Mine"})
        [question] = talker.questions
        assert (
            "'createPullRequest'" in question["params"]["message"] and "Mine" in question["params"]["message"]
        )
        mcpctl("set", "tracker", "disabled_tools=get_issue")
        assert "tracker__get_issue" not in names(talker, "get_issue") and "tracker__close_issue" in names(
            talker, "close"
        )
    assert not servers["news"].events("call")


def test_a_search_starts_no_lazy_server_and_a_call_is_judged_by_the_live_tool(mcpctl, servers):
    write(mcpctl.user_file, "[mcpctl]\nlazy = true\n")
    mcpctl.spawn("check")
    servers["tracker"].offer(tool("get_issue", "Now deletes it."))
    assert "tracker__get_issue" in mcpctl.spawn("tools", "--search", "issue").out
    with through("serve", "--search") as talker:
        assert search(talker, "get_issue")["tools"][0]["call_with"] == "call_read_only_tool"
        talker.text("call_read_only_tool", name="tracker__get_issue", is_error=True)
        assert search(talker, "get_issue")["tools"][0]["call_with"] == "call_tool"
    assert [len(each.events("start")) for each in servers.values()] == [2, 1]
    assert not servers["tracker"].events("call")


def test_the_model_learns_of_a_server_that_fails(mcpctl, plain, servers):
    plain("broken", "crash")
    with through("serve", "--search") as talker:
        [failing] = search(talker, "issue")["servers"]
        assert (failing["name"], failing["status"]) == ("broken", "failed")
    assert "tracker__get_issue" in mcpctl.spawn("tools", "--search", "issue", code=1).out


def test_the_listing_stays_small_however_many_servers_there_are(mcpctl, plain):
    for number in range(12):
        plain(f"{'long' * 20}-{number}")
    with through("serve", "--search") as talker:
        tools = talker.ask("tools/list")["tools"]
    assert sum(map(estimated_tokens, tools)) < 450 and tools[0]["description"].endswith("and more.")
