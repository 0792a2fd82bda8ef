import json
import os
import stat

import pytest
from support.machine import finish, write


def audit_of(mcpctl):
    return [json.loads(line) for line in (mcpctl.state / "audit.jsonl").read_text().splitlines()]


@pytest.mark.slow
def test_arguments_are_typed_by_the_schema(mcpctl, web):
    mcpctl("add", "a", *web("http").flags)
    typed = mcpctl("call", "a", "typed", "text=1.10", "flag=True", "--args", '{"items": [1]}')
    assert json.loads(typed.out) == ["1.10", True, [1]]
    assert json.loads(mcpctl("call", "a", "typed", "text=a=b", "items=[2]").out) == ["a=b", False, [2]]
    assert mcpctl("call", "a", "add", "--args", "-", stdin='\ufeff{"a": 2}').out == "2.0\n"
    assert "'a' must be of type integer" in mcpctl("call", "a", "add", "a=1.5", code=2).err
    assert "Did you mean 'typed'?" in mcpctl("call", "a", "typd", code=3).err
    assert "it went wrong" in mcpctl("call", "a", "fail", code=1).err
    assert mcpctl("call", "a", "fail", "--json", code=1).json["isError"] is True
    assert "image/png, 256 bytes" in mcpctl("call", "a", "image").out
    mcpctl("call", "a", "add", "--args", "[]", code=2)


@pytest.mark.slow
def test_filters_hold_on_all_pages_and_on_calls(mcpctl, plain):
    write(mcpctl.user_file, '[mcpctl]\ndisabled_tools = ["a__gr*"]\n')
    write(mcpctl.project_file, "[mcpctl]\ndisabled_tools = []\n")
    server = plain(
        "a", flags="--enabled-tools echo,die,grow,erase --disabled-tools die --tool-name-prefix other"
    )
    assert [tool["name"] for tool in mcpctl.spawn("tools", "a", "--json").json] == ["echo", "erase"]
    for tool in ("report", "die", "grow"):
        assert "withheld" in mcpctl.spawn("call", "a", tool, code=4).err
    assert not server.events("call")
    assert [record["outcome"] for record in audit_of(mcpctl)] == ["refused"] * 3


def test_the_tool_timeout(mcpctl, plain):
    plain("a", flags="--tool-timeout 0.2")
    assert "no answer within 0.2 s" in mcpctl.spawn("call", "a", "wait", "until=never", code=1).err


@pytest.mark.slow
def test_the_audit_log_is_private_masked_and_can_be_off(mcpctl, plain):
    os.environ["T"] = "known-value"
    plain("a", flags="-e API_TOKEN=${T}")
    words = ["password=hunter2", "note=has known-value", "n=1"]
    masked = mcpctl.spawn("call", "a", "echo", *words)
    assert "known-value" not in masked.out and "--show-secrets" in masked.err
    assert "known-value" in mcpctl.spawn("call", "a", "echo", *words, "--show-secrets").out
    for record in audit_of(mcpctl):
        assert record["arguments"] == {"password": "***", "note": "has ***", "n": 1}
        assert (record["server"], record["tool"], record["outcome"]) == ("a", "echo", "ok")
        assert record["time"] and record["duration_ms"] > 0
    assert stat.S_IMODE((mcpctl.state / "audit.jsonl").stat().st_mode) == 0o600
    write(mcpctl.user_file, "[mcpctl]\naudit_log = false\n")
    mcpctl.spawn("call", "a", "echo")
    assert len(audit_of(mcpctl)) == 2


@pytest.mark.slow
def test_the_audit_log_is_bounded_and_shared(mcpctl, plain):
    plain("a")
    write(mcpctl.state / "audit.jsonl", "{}\n" * 2**21)
    for process in [mcpctl.start("call", "a", "echo", f"n={n}") for n in range(4)]:
        finish(process).expect(0)
    lines = [line for log in mcpctl.state.glob("audit*.jsonl") for line in log.read_text().splitlines()]
    assert sorted(json.loads(line)["arguments"]["n"] for line in lines if line != "{}") == [0, 1, 2, 3]
    assert (mcpctl.state / "audit.1.jsonl").stat().st_size > 5 * 2**20


@pytest.mark.slow
def test_a_server_that_bends_the_protocol(mcpctl, plain):
    def answering(result, code):
        return mcpctl.spawn(
            "call", "a", "echo", "--args", json.dumps({"result": {"json": json.dumps(result)}}), code=code
        )

    plain("a", "odd-tools")
    assert answering({"content": [{"type": "text", "text": "cut \ud83d"}]}, 0).out == "cut \ufffd\n"
    assert "video" in answering({"content": [{"type": "video"}]}, 0).out
    for result in (None, 1, {"content": [1]}):
        assert "not valid MCP" in answering(result, 1).err
    [verdict] = mcpctl.spawn("check", "--json").json
    assert (verdict["tool_count"], len(verdict["warnings"])) == (8, 4)
    mcpctl.spawn("call", "a", "schemaless")
    mcpctl.spawn("call", "a", "echo", "--args", '{"n": 1e999}', code=2)


@pytest.mark.slow
def test_arguments_that_are_not_utf_8_are_refused(mcpctl, plain):
    server, garbled = plain("a"), '{"word": "café"}'.encode("cp1252")
    for args, stdin in (
        (["--args", "-"], garbled),
        (["--args", os.fsdecode(garbled)], b""),
        (["word=caf\udce9"], b""),
    ):
        assert "UTF-8" in mcpctl.spawn("call", "a", "echo", *args, stdin=stdin, code=2).err
    assert not server.events("call")
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        sent = mcpctl.spawn("call", "a", "echo", "--args", "-", stdin='{"word": "café"}'.encode(encoding))
        assert json.loads(sent.out) == {"word": "café"}
