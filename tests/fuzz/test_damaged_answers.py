"""What a registry, an index's tool, a header command or a server says is understood or refused."""

import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.locks import pin_by_hand
from support.machine import write
from support.mutations import bytes_like, data_like, fewer_examples, json_like, looks_without_harm
from support.registry import OFFICIAL, Registry, server_json

from mcpctl.config.paths import LOCK
from mcpctl.connect import lists, wire
from mcpctl.connect.headers import HeaderCommand
from mcpctl.errors import McpctlError
from mcpctl.formats.syntax import Layout
from mcpctl.policy.definitions import Normaliser
from mcpctl.secrets.commands import SecretCommand
from mcpctl.secrets.mask import Redactor

ROW = {"server": server_json(), "_meta": {OFFICIAL: {"status": "deprecated", "statusMessage": "Old."}}}


@pytest.fixture
def registry(mcpctl):
    with Registry() as started:
        os.environ["MCPCTL_REGISTRY"] = started.url
        yield started
        started.shutdown()


@fewer_examples
@given(st.data())
def test_a_registrys_answer(mcpctl, registry, data):
    page = {"servers": [ROW], "metadata": {"nextCursor": "next"}}
    command, sample = data.draw(
        st.sampled_from([("search notes", page), ("install com.example/notes --yes --dry-run", ROW)])
    )
    registry.faults = [(200, data.draw(data_like(sample)), {}), (200, {"servers": []}, {})]
    looks_without_harm(mcpctl, command, may_fail_with=(1, 5) if sample is ROW else (1,))


DATE = "2026-01-02T03:04:05Z"
PYLOCK = f'[[packages]]\nname = "a"\nversion = "2.0.0"\nwheels = [{{ upload-time = {DATE} }}]\n'
# By a runner's command line, what each call of its tool prints.
ANSWERS = {
    "npx a": {
        "npm-install": json_like({"packages": {"": {}, "node_modules/a": {"version": "2.0.0"}}}),
        "npm-view": json_like({"2.0.0": DATE}),
        "npm-config": json_like({"before": DATE, "x": 1}, {"min-release-age": 3, "x": 1}),
    },
    "uvx a": {"uv-pip": bytes_like(PYLOCK, PYLOCK.replace("2026-01-02T03", "9999-12-31T23"))},
    "pnpx a": {"pnpm-view": json_like(["2.0.0", "2.0.1-rc.1"])},
    "bunx a": {"bun-info": bytes_like("2.0.0\n")},
}
SOUND = {
    "npm-install": {"packages": {"node_modules/a": {"version": "2.0.0"}}},
    "npm-view": {"2.0.0": DATE},
    "npm-config": {},
    "npm-prefix": "none",
}
TOOL = '#!/bin/sh\n[ "$1" = install ] && exec >package-lock.json\nexec cat "$0-$1"\n'


@pytest.fixture
def tools(mcpctl):
    for name in ("npx", "npm", "uvx", "uv", "pnpx", "pnpm", "bunx", "bun"):
        write(mcpctl.base / "bin" / name, TOOL).chmod(0o755)
    os.environ["PATH"] = f"{mcpctl.base}/bin{os.pathsep}{os.environ['PATH']}"


@fewer_examples
@given(st.sampled_from(list(ANSWERS)), st.data())
def test_what_an_indexs_tool_prints(mcpctl, tools, line, data):
    call = data.draw(st.sampled_from(list(ANSWERS[line])))
    for name, answer in (SOUND | {call: data.draw(ANSWERS[line][call])}).items():
        write(mcpctl.base / "bin" / name, answer)
    runner, package = line.split()
    write(mcpctl.user_file, f'[mcp_servers.a]\ncommand = "{runner}"\nargs = ["{package}"]\n')
    pin_by_hand(mcpctl.user_file, "a", version="1.0.0")
    [result] = looks_without_harm(mcpctl, "outdated --json", may_fail_with=(1,))
    assert result.code or all(each["wanted"][0].isdigit() for each in result.json)


def test_an_upload_time_at_the_end_of_the_calendar(mcpctl, tools):
    write(mcpctl.base / "bin/uv-pip", PYLOCK.replace(DATE, "9999-12-31T23:59:59Z"))
    write(mcpctl.user_file, '[mcp_servers.a]\ncommand = "uvx"\nargs = ["a"]\n')
    pin_by_hand(mcpctl.user_file, "a", version="1.0.0")
    assert "did not report an exact version" in mcpctl("outdated", code=1).text


@fewer_examples
@given(json_like({"Authorization": "Bearer hunter2hunter2", "X-A": "b"}))
def test_what_a_header_command_prints(mcpctl, content):
    command = ["cat", str(write(mcpctl.base / "printed", content))]
    headers = HeaderCommand(SecretCommand("it", command, mcpctl.base, dict(os.environ), 60), Redactor())
    try:
        headers.run()
    except McpctlError as error:
        assert "hunter2hunter2" not in error.problem.in_full
    else:
        assert headers.headers == {name.lower(): value.strip() for name, value in json.loads(content).items()}
        assert all(text.isascii() and text.isprintable() for pair in headers.headers.items() for text in pair)


SCHEMA = {"type": "object", "required": ["b", "a"], "properties": {"a": {"enum": [1, "x"], "default": 1.0}}}
LISTED = {"name": "a", "title": "A", "description": "One.\n  Two ''' in /home/me.", "inputSchema": SCHEMA}


@given(json_like({"jsonrpc": "2.0", "tools": [LISTED, {"name": "b", "annotations": {"title": "B"}}]}))
def test_any_listed_tool_comes_out_of_a_lock_as_it_went_in(line):
    normaliser = Normaliser([], [], ["/home/me"])
    for message in wire.decode(line):
        listed = message["tools"] if isinstance(message.get("tools"), list) else []
        tools = lists.usable_items(lists.TOOLS, listed, {})
        data = {
            "servers": {
                "s": {"tools": {normaliser.name(each): normaliser.definition(each) for each in tools}}
            }
        }
        assert LOCK.parse(LOCK.edit("", {}, data, Layout()).encode().decode()) == data
