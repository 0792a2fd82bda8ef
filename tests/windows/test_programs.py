import json
import os
import sys

import psutil
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support.machine import MCPCTL, write
from support.servers import Plain, is_running, wait_for
from support.talker import StdioTalker

pytestmark = pytest.mark.windows

EVERYTHING = ["npx", "-y", "@modelcontextprotocol/server-everything"]
PIECES = [
    *'&|<>^!"\\ ,;=()é',
    "a",
    "\\\\",
    '\\"',
    "!OS!",
    "&echo ran>second&",
    '"&echo ran>second&"',
    "|mkdir second",
]
WITH_PERCENT = [*PIECES, "%", "%OS%", "%1", "%*", "%QUOTE%"]


def declare(mcpctl, command, args, **keys):
    entry = {"command": command, "args": args, **keys}
    write(
        mcpctl.user_file, "[mcp_servers.a]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in entry.items())
    )


@pytest.mark.parametrize("pieces", [PIECES, WITH_PERCENT], ids=["plain", "percent"])
def test_any_argument_reaches_a_batch_file_unchanged_or_is_refused(mcpctl, batch_file, pieces):
    server = batch_file("tool")
    os.environ["QUOTE"] = '"&echo ran>second&"'

    @settings(max_examples=settings.default.max_examples // 2)
    @given(st.lists(st.lists(st.sampled_from(pieces), max_size=5).map("".join), min_size=1, max_size=6))
    @example(["https://h/x?a=1&b=2", "next", "", "C:\\my files\\", '{"a": "b c"}'])
    def passes(args):
        server.log.unlink(missing_ok=True)
        declare(mcpctl, "tool", args, env_vars=["QUOTE"])
        result = mcpctl("check", code=None)
        assert not any(mcpctl.base.rglob("second*")) and os.listdir(mcpctl.project) == [".git"]
        if result.code:  # Wine's cmd.exe expands them once more than Windows' is known to.
            assert "%" in "".join(args) and "cannot pass it a path or an argument with %" in result.text
        assert [start["args"] for start in server.events("start")] == ([] if result.code else [args])

    passes()


@pytest.mark.parametrize(
    ("before", "argument", "reason"),
    [
        ("", "a\necho ran>second", "a line break"),
        ("", "a" * 9000, "more than 8000 characters"),
        ("setlocal EnableDelayedExpansion\r\n", "a!OS!", "expands that again"),
    ],
    ids=["line", "length", "delayed"],
)
@pytest.mark.parametrize("command", ["check", "run", "doctor"])
def test_what_cannot_pass_is_refused_with_the_reason(mcpctl, batch_file, command, before, argument, reason):
    server = batch_file("tool", before)
    declare(mcpctl, "tool", [argument])
    assert reason in mcpctl(command, *["a"] * (command == "run"), code=1).text
    assert not server.events("start")


def test_a_repositorys_file_is_never_started_in_place_of_a_program(mcpctl, batch_file):
    server = batch_file("tool")
    for name in ("tool", "absent", "mcpctl", "git", "cmd"):
        write(mcpctl.project / f"{name}.cmd", f"@echo ran>{name}.ran\r\n")
    declare(mcpctl, "tool", [], launcher=True)
    mcpctl("check")
    mcpctl.spawn("run", "a")
    assert len(server.events("start")) == 2
    assert server.events("start")[0]["env"]["NODEFAULTCURRENTDIRECTORYINEXEPATH"] == "1"

    assert "mcpctl.exe" in mcpctl.spawn("export", "--client", "cursor").out
    declare(mcpctl, "absent", [])
    assert "looked for on PATH alone" in mcpctl("check", code=1).text
    assert "not found" in mcpctl("doctor", code=1).text
    declare(mcpctl, "tool", ["${secret:k}"])
    mcpctl("secret", "set", "k", "--", "absent")
    assert "not found" in mcpctl("check", code=1).text
    assert not any(mcpctl.project.glob("*.ran"))


@pytest.mark.parametrize("command", ["tool", "TOOL.CMD", "../bin/tool", "..\\bin\\tool"])
def test_the_ending_is_added_and_a_file_without_one_is_passed_over(mcpctl, batch_file, command):
    server = batch_file("tool")
    write(mcpctl.base / "bin/tool", "#!/bin/sh\n")  # As npm puts one beside npx.cmd.
    declare(mcpctl, command, [])
    mcpctl("check")
    assert server.events("start")


def test_a_variables_name_ignores_case(mcpctl, batch_file):
    server = batch_file("tool")
    (mcpctl.base / "bin").rename(mcpctl.base / "apart")
    os.environ.update({"ProgramFiles(x86)": "C:\\x86", "ProgramW6432": "C:\\64"})
    mcpctl("add", "a", "-e", f"Path={mcpctl.base / 'apart'};${{path}}", "--", "tool")
    mcpctl("check")
    [start] = server.events("start")
    assert start["env"]["PATH"] == f"{mcpctl.base / 'apart'};{os.environ['PATH']}"
    assert {"PROGRAMFILES(X86)", "PROGRAMW6432"} <= start["env"].keys()


def test_a_secret_comes_from_a_batch_file(mcpctl, batch_file):
    server = batch_file("tool")
    write(mcpctl.base / "bin/vault.cmd", f'@"{sys.executable}" -c "import sys; print(sys.argv[1])" %*\r\n')
    mcpctl("secret", "set", "k", "--", "vault", "my&item")
    mcpctl("add", "a", "-e", "TOKEN=${secret:k}", "--", "tool")
    mcpctl("check")
    assert server.events("start")[0]["env"]["TOKEN"] == "my&item"


def test_check_and_call_reach_a_node_server_through_npx(mcpctl):
    mcpctl("add", "a", "--", *EVERYTHING)
    [verdict] = mcpctl.spawn("check", "--json").json
    assert verdict["status"] == "ok" and verdict["tool_count"] > 10
    assert "Echo: é&" in mcpctl.spawn("call", "a", "echo", "message=é&").out


def test_an_argument_passes_the_real_npx(mcpctl):
    (folder := mcpctl.base / "R&D (new)").mkdir()
    mcpctl("add", "a", "--", "npx", "-y", "@modelcontextprotocol/server-filesystem", folder)
    assert str(folder) in mcpctl.spawn("call", "a", "list_allowed_directories").out


@pytest.mark.parametrize("ending", ["closed", "killed"])
@pytest.mark.parametrize(
    ("flags", "words", "tool"),
    [
        ([], ["run", "a"], "echo"),
        (["--disabled-tools", "get-env"], ["run", "a"], "echo"),
        ([], ["serve"], "a__echo"),
    ],
    ids=["run", "relay", "serve"],
)
def test_run_and_serve_reach_it_and_leave_nothing_behind(mcpctl, flags, words, tool, ending):
    mcpctl("add", "a", *flags, "--", *EVERYTHING)
    with StdioTalker(["mcpctl", *words]) as talker:
        assert talker.text(tool, message="é\r\n") == "Echo: é\r\n"
        children = psutil.Process(talker.process.pid).children(recursive=True)
        assert any("server-everything" in child.cmdline()[-1] for child in children)
        if ending == "killed":
            talker.process.kill()
    wait_for(lambda: not any(child.is_running() for child in children))


@pytest.mark.parametrize("words", [["check"], ["run", "a"]], ids=["check", "run"])
def test_a_grandchild_ends_even_if_its_parent_went_first(mcpctl, words):
    server = Plain(mcpctl.base / "log", "stubborn", "crash")
    mcpctl("add", "a", "--", *server.command)
    mcpctl.spawn(*words, code=1)
    pids = [each["pid"] for each in server.events("grandchild")]
    wait_for(lambda: pids and not any(map(is_running, pids)))


def test_a_server_that_will_not_end_goes_with_a_killed_mcpctl(mcpctl):
    server = Plain(mcpctl.base / "log", "stubborn")
    mcpctl("add", "a", "--", *server.command)
    with StdioTalker([*MCPCTL, "run", "a"]) as talker:
        talker.process.kill()
    pids = [each["pid"] for each in server.events("start") + server.events("grandchild")]
    wait_for(lambda: len(pids) == 2 and not any(map(is_running, pids)))
