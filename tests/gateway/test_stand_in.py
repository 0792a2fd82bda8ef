"""A launcher that cannot start its server gives the client one tool, which says what to type."""

import pytest
from support.machine import write
from support.talker import NEW, OLD, through

pytestmark = pytest.mark.slow

TOOL = "mcpctl_not_started"


def untrusted(mcpctl):
    write(mcpctl.project_file, '[mcp_servers.a]\ncommand = "true"\n')


def lacking_a_secret(mcpctl):
    mcpctl("add", "a", "https://example.invalid", "-H", "X-Key: ${secret:k}")


@pytest.mark.parametrize(
    ("set_up", "flags", "advice", "version"),
    [
        (untrusted, [], "mcpctl trust a", OLD),
        (lacking_a_secret, [], "mcpctl secret set k", NEW),
        (lambda mcpctl: mcpctl("add", "a", "--", "no-such-program"), [], "no-such-program", OLD),
        (lambda mcpctl: write(mcpctl.project_file, "[oops"), [], ".mcp.toml", OLD),
        (lambda mcpctl: None, ["-C", "gone"], "In its new folder, run: mcpctl trust", NEW),
    ],
)
def test_the_tool_says_what_is_wrong(mcpctl, set_up, flags, advice, version):
    set_up(mcpctl)
    with through("run", "a", *flags, version=version) as talker:
        [tool] = talker.ask("tools/list")["tools"]
        assert tool["name"] == TOOL and advice in tool["description"]
        assert advice in talker.text("any", is_error=True)


def test_a_script_still_gets_the_exit_code(mcpctl):
    untrusted(mcpctl)
    assert "mcpctl trust a" in mcpctl.spawn("run", "a", code=4).err
    with mcpctl.start("run", "a") as process:  # Its stdin stays open.
        assert process.wait(120) == 4


def test_a_required_server_has_no_stand_in(mcpctl):
    mcpctl("add", "a", "--required", "-e", "A=${secret:k}", "--", "true")
    greeting = '{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {}}\n'
    assert '"result"' not in mcpctl.spawn("run", "a", stdin=greeting, code=1).out
