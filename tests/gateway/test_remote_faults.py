"""One call's failure is that call's alone."""

import json

import pytest
from support.plain_web import PlainWeb, running
from support.servers import wait_for
from support.talker import through


@pytest.fixture
def remote(mcpctl):
    with running(PlainWeb()) as server:
        mcpctl("add", "a", "--url", server.url)
        yield server
        server.go.set()


def begin(talker, **arguments):
    return talker.begin("tools/call", name="do", arguments=arguments)


def echoed(talker, number):
    return json.loads(talker.reply(number)["result"]["content"][0]["text"])


@pytest.mark.slow
def test_a_rejected_call_has_the_servers_words_and_the_others_go_on(mcpctl, remote):
    with through("run", "a") as talker:
        slow = begin(talker, wait=1)
        wait_for(lambda: remote.calls)
        for status in (200, 400, 404, 429, 500):
            assert talker.reply(begin(talker, status=status)) == {
                "error": {"code": 7, "message": "my own words"}
            }
        assert "my own words" in (refused := talker.text("do", status=403, is_error=True))
        assert "Check its headers" in refused
        assert "HTTP 502" in (failure := talker.text("do", text="upstream gone", is_error=True))
        assert "upstream gone" in failure
        talker.text("do", hang_up=1, is_error=True)
        remote.go.set()
        assert echoed(talker, slow) == {"wait": 1}
    assert len(remote.calls) == 9  # None was sent twice.
    assert "my own words" in mcpctl.spawn("call", "a", "do", "--args", '{"status": 400}', code=1).err


@pytest.mark.slow
def test_many_slow_calls_run_or_queue(remote):
    with through("run", "a") as talker:
        numbers = [begin(talker, wait=number) for number in range(230)]
        wait_for(lambda: len(remote.calls) >= 200)
        remote.go.set()
        assert [echoed(talker, number)["wait"] for number in numbers] == list(range(230))


@pytest.mark.slow
@pytest.mark.parametrize("status", [404, 400])
def test_calls_that_an_expired_session_refused_are_sent_again_and_no_other(remote, status):
    remote.expired_status = status
    with through("run", "a") as talker:
        running_call = begin(talker, wait=1)
        wait_for(lambda: remote.calls)
        remote.session += 1
        numbers = [begin(talker, n=number) for number in range(10)]
        assert [echoed(talker, number)["n"] for number in numbers] == list(range(10))
        remote.go.set()
        assert echoed(talker, running_call) == {"wait": 1}
    assert len(remote.calls) == 11
