"""Whatever stands on a line, each request gets its answer."""

import json
import os

import pytest
from support.machine import write
from support.plain_web import PlainWeb, running
from support.talker import NEW, OLD, through

pytestmark = pytest.mark.slow

RELAYED = "--disabled-tools erase"
ANSWER = '{"jsonrpc": "2.0", "id": $ID, "result": {"content": [{"type": "text", "text": "mine"}]}}'
NEWS = '{"jsonrpc": "2.0", "method": "vendor/news"}'
DEPTHS = (100, 250, 330, 490, 900, 960, 975, 985, 995, 100_000)
commands = pytest.mark.parametrize(("command", "prefix"), [(["run", "a"], ""), (["serve"], "a__")])


def nested(depth):
    return "[" * depth + "]" * depth


def test_text_on_a_messages_line_is_reported_and_swallows_nothing(mcpctl, plain):
    plain("a", "echoes", flags=f"{RELAYED} -e API_TOKEN=literal-secret")
    with through("run", "a") as talker:
        for line in (
            f"Loading literal-secret...{ANSWER}",
            f'{{"level": "info"}} {{half}} {ANSWER}',
            f"{NEWS}{ANSWER} done",
            f"sending {ANSWER[:50]}...\n{ANSWER}",
            f"\r50%\r{ANSWER}\r",
        ):
            assert talker.text("mute", stdout=line + "\n") == "mine"
        assert talker.heard("vendor/news") and not talker.questions
        talker.process.stdin.write(b"oops")
        talker.text("echo")
        assert talker.replies[None]["error"]["code"] == -32700
    assert "not an MCP message: Loading ***..." in talker.stderr
    assert "Loading ***..." in [each["message"] for each in mcpctl("logs", "a", "--json").json]


def test_an_answer_that_cannot_be_parsed_fails_its_call_alone(plain):
    plain("a", flags=RELAYED)
    with through("run", "a") as talker:
        other = talker.begin("tools/call", name="mute")
        for line in (
            ANSWER[:-10],
            ANSWER.replace('"mine"', "'mine'"),
            '{"result": {"id": 1, "text": "a \\q b"}, "jsonrpc": "2.0", "id": $ID}',
            '{"result": {"text": "a"b"}, "jsonrpc": "2.0", "id": $ID}',
            '{"id": $ID, "result": {}}',
        ):
            assert "not valid MCP" in talker.text("mute", stdout=line + "\n", is_error=True)
        assert other not in talker.replies
    assert talker.stderr.count("not an MCP message") == 5 and "error" in talker.reply(other)


@commands
@pytest.mark.parametrize("version", [OLD, NEW])
def test_no_depth_goes_unanswered(mcpctl, plain, command, prefix, version):
    plain("a", "tool=mute", flags=f"{RELAYED} -e API_TOKEN=literal-secret")
    with through(*command, version=version) as talker:
        talker.keeps_only_ids = True
        for deep in map(nested, DEPTHS):
            for outcome in (f'"result": {{"content": {deep}}}', f'"error": {{"code": 1, "data": {deep}}}'):
                news = (
                    f'{{"jsonrpc": "2.0", "method": "notifications/message", "params": {{"data": {deep}}}}}'
                )
                lines = f'{news}\n{{"jsonrpc": "2.0", "id": $ID, {outcome}}}\n'
                talker.outcome("tools/call", name=f"{prefix}mute", arguments={"stdout": lines})
            params = f'{{"name": "{prefix}erase", "arguments": {{"a": {deep}}}}}'
            request = (
                f'{{"jsonrpc": "2.0", "id": "{len(deep)}", "method": "tools/call", "params": {params}}}\n'
            )
            talker.process.stdin.write(request.encode())
            talker.process.stdin.flush()
            talker.reply(str(len(deep)))
        talker.keeps_only_ids = False
        talker.text(f"{prefix}echo")
    assert "Traceback" not in talker.stderr and talker.process.returncode == 0
    mcpctl("logs", "--json")


@pytest.mark.parametrize("depth", [250, 490, 960])
def test_a_deep_tool_stops_no_other_server(mcpctl, plain, depth):
    server = plain("a", "tools-from-file")
    plain("b")
    server.offer(echo="Says it.")
    mcpctl.spawn("lock")
    write(server.switch("tools"), f'[{{"name": "echo", "inputSchema": {{"a": {nested(depth)}}}}}]')
    with through("serve") as talker:
        assert "b__echo" in talker.tools() and "a__echo" not in talker.tools()
    assert "Traceback" not in talker.stderr + mcpctl.spawn("check").err


def test_a_remote_server_leaves_no_call_unanswered(mcpctl):
    with running(PlainWeb()) as server:
        mcpctl("add", "a", server.url)
        with through("run", "a") as talker:
            for depth in (100, 195, 250, 600):
                talker.outcome("tools/call", name="do", arguments={"a": json.loads(nested(depth))})
            assert "not valid MCP" in talker.text("do", id=12345, is_error=True)
            talker.text("do")


@pytest.mark.parametrize("flags", ["", RELAYED])
def test_a_locale_that_is_not_utf_8_changes_no_text(mcpctl, plain, flags):
    (mcpctl.project / "文").mkdir()
    plain("a", "tool=文", flags=f"{flags} -e A=é文 -e LC_ALL=C.UTF-8 --cwd 文")
    narrow = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    with through("run", "a", env=narrow) as talker:
        seen = json.loads(talker.text("report", stderr="é文\n"))
    assert (seen["args"], seen["env"]["A"], seen["cwd"][-1]) == (["tool=文"], "é文", "文")
    assert "é文" in talker.stderr
    mcpctl.spawn("check", env=narrow)
    assert ("é文" in mcpctl.spawn("logs", "a", env=narrow).out) == bool(flags)
