import asyncio
import json
import os
import signal
import sys

import mcp_types as types
import psutil
import pytest
from mcp import Client
from mcp.shared.exceptions import MCPError
from support.gateway import both_eras, client_of, names_of, synchronous, text_of, until
from support.machine import MCPCTL, finish, write
from support.servers import feature_server, is_running, sdk_command, wait_for


@pytest.mark.slow
@pytest.mark.parametrize("mode", both_eras)
@synchronous
async def test_serve_over_stdio_oauth_and_sse_at_once(mcpctl, web, mode):
    sse = web("sse")
    mcpctl("add", "stdio", "--", *sdk_command(mcpctl.base / "log"))
    mcpctl("add", "oauth", *web("oauth").flags)
    mcpctl("add", "sse", *sse.flags)
    mcpctl.spawn("login", "oauth")
    calls = {"big": {"size": 2_700_000}, "image": {}, "fail": {}, "add": {"a": 1}}
    async with Client(web("http").url) as direct:
        expected = {tool: await direct.call_tool(tool, arguments) for tool, arguments in calls.items()}
        schemas = {tool.name: tool for tool in (await direct.list_tools()).tools}

    async with client_of("serve", mode=mode) as client:
        assert (client.protocol_version == "2026-07-28") == (mode == "auto")
        listed = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert len(listed) == 3 * len(schemas) + 1
        for server in ("stdio", "oauth", "sse"):
            assert listed[f"{server}__add"] == schemas["add"].model_copy(update={"name": f"{server}__add"})
            for tool, arguments in calls.items():
                result = await client.call_tool(f"{server}__{tool}", arguments)
                assert result.model_dump(exclude={"meta"}) == expected[tool].model_dump(exclude={"meta"})
            steps = []

            async def on_progress(*step, steps=steps):
                steps.append(step)

            await client.call_tool(f"{server}__steps", progress_callback=on_progress)
            assert steps[0] == (1, 2, "step 1")
            prompt = await client.get_prompt(f"{server}__greet", {"name": "you"})
            assert prompt.messages[0].content.text == "Hello you"
            assert (await client.read_resource(f"{server}://item/7")).contents[0].text == f"{server} item 7"
        uris = [resource.uri for resource in (await client.list_resources()).resources]
        assert [(await client.read_resource(uri)).contents[0].text for uri in uris] == [
            "oauth",
            "sse",
            "stdio",
        ]

        sse.stop()
        assert "sse" in await text_of(client, "sse__add", a=1, is_error=True)
        sse.start()
        assert await text_of(client, "sse__add", a=2) == "2.0"


@pytest.mark.slow
@synchronous
async def test_one_upstream_hangs_or_dies_and_the_others_go_on(mcpctl, plain):
    plain("never", "hang", flags="--startup-timeout 3600")
    victim, other = plain("victim"), plain("other")
    async with client_of("serve", validate_tool_results=False) as client:
        waiting = asyncio.create_task(text_of(client, "victim__wait", until="never", is_error=True))
        await until(lambda: victim.events("call"))
        assert await text_of(client, "other__echo", n=1) == '{"n": 1}'
        os.kill(victim.events("start")[0]["pid"], signal.SIGKILL)
        assert "victim" in await waiting
        assert await text_of(client, "victim__echo", n=2) == '{"n": 2}'
        await text_of(client, "victim__die", is_error=True)
        await until(lambda: len(victim.events("start")) == 3)
    assert [call["tool"] for call in victim.events("call")] == ["wait", "echo", "die"]
    assert len(other.events("start")) == 1


@pytest.mark.slow
@synchronous
async def test_names_filters_and_the_built_in_tool(mcpctl, plain):
    write(mcpctl.user_file, '[mcpctl]\ndisabled_tools = ["*__erase"]\n')
    odd = ["tool=" + "x" * 70, "tool=a.b", "tool=a_b"]
    server = plain("a", *odd, flags="--disabled-tools die -e TOKEN=literal-secret --description Useful")
    plain("b", flags="--tool-name-prefix p --enabled-tools echo,erase")
    plain("broken", "crash", flags="-e API_TOKEN=literal-secret")
    async with client_of("serve") as client:
        names = await names_of(client)
        assert names[:4] + names[-2:] == ["a__report", "a__echo", "a__wait", "a__grow", "p_echo", "mcpctl"]
        assert len(set(names)) == len(names) == 9 and max(map(len, names)) == 64
        for name in names[4:7]:
            await text_of(client, name)
        for guess in ("a__die", "a__erase", "p_erase", "p_report", "b__report", "die"):
            await text_of(client, guess, is_error=True)
        texts = [
            await text_of(client, "mcpctl", action=action) for action in ("status", "refresh", "servers")
        ]
        assert [each["status"] for each in json.loads(texts[1])["servers"]] == ["ok", "ok", "failed"]
        assert "Useful" in texts[2] and "literal-secret" not in "".join(texts)
    assert [call["tool"] for call in server.events("call")] == [quirk[5:] for quirk in odd]
    outcomes = [
        json.loads(line)["outcome"] for line in (mcpctl.state / "audit.jsonl").read_text().splitlines()
    ]
    assert outcomes[3:7] == ["refused"] * 4
    async with client_of("serve", "a") as client:
        assert (await names_of(client))[:7] == names[:7]


@pytest.mark.slow
@pytest.mark.parametrize("mode", both_eras)
@synchronous
async def test_approval(mcpctl, plain, mode):
    server = plain("a", flags="--approval-mode writes")
    write(mcpctl.local_file, mcpctl.local_file.read_text() + 'tools.report.approval_mode = "prompt"\n')
    mcpctl("trust", "a", "--yes")
    answers, questions = ["accept", "decline", "cancel"], []

    async def ask(_, params):
        questions.append(params.message)
        return types.ElicitResult(action=answers.pop(0))

    async with client_of("run", "a", mode=mode, elicitation_callback=ask) as client:
        await text_of(client, "echo")
        await text_of(client, "erase", path="x")
        assert "did not approve" in await text_of(client, "erase", is_error=True)
        await text_of(client, "report", is_error=True)
    assert "'erase'" in questions[0] and '"path": "x"' in questions[0]
    async with client_of("run", "a", mode=mode) as client:
        assert "cannot ask" in await text_of(client, "erase", is_error=True)
    assert [call["tool"] for call in server.events("call")] == ["echo", "erase"]


@pytest.mark.slow
@synchronous
async def test_cancellation_the_timeout_and_one_call_at_a_time(mcpctl, plain):
    serial, hasty = plain("serial"), plain("hasty", flags="--tool-timeout 0.2")
    write(
        mcpctl.local_file,
        mcpctl.local_file.read_text().replace("\n\n", "\nsupports_parallel_tool_calls = false\n"),
    )
    mcpctl("trust", "serial", "--yes")
    async with client_of("serve") as client:
        first = asyncio.create_task(text_of(client, "serial__wait", until="never"))
        await until(lambda: serial.events("call"))
        second = asyncio.create_task(text_of(client, "serial__echo"))
        assert "no answer within 0.2 s" in await text_of(client, "hasty__wait", until="never", is_error=True)
        assert len(serial.events("call")) == 1
        first.cancel()
        await second
        await until(lambda: serial.events("cancelled") and hasty.events("cancelled"))


@pytest.mark.slow
@synchronous
async def test_list_changes_are_passed_on_between_the_eras(mcpctl, plain):
    plain("older")
    with feature_server("stdio", "new") as command:
        mcpctl("add", "current", "--", *command)
    async with client_of("serve") as client, client.listen(tools_list_changed=True) as changes:
        await names_of(client)
        await text_of(client, "older__grow")
        await anext(aiter(changes))
        assert "older__grown" in await names_of(client)
    changed = asyncio.Event()

    async def on_message(message):
        if isinstance(message, types.ToolListChangedNotification):
            changed.set()

    async with client_of("serve", mode="legacy", message_handler=on_message) as client:
        await names_of(client)
        await text_of(client, "current__change")
        await changed.wait()
        assert "current__grown" in await names_of(client)


@pytest.mark.slow
@synchronous
async def test_a_login_counts_without_a_restart(mcpctl, web):
    mcpctl("add", "a", *web("oauth").flags)
    async with client_of("run", "a") as client, client.listen(tools_list_changed=True) as changes:
        [notice] = (await client.list_tools()).tools
        assert "mcpctl login a" in notice.description
        assert "mcpctl login a" in await text_of(client, notice.name, is_error=True)
        mcpctl.spawn("login", "a")
        await anext(aiter(changes))
        assert await text_of(client, "add", a=1) == "1.0"
        mcpctl.spawn("logout", "a")
        assert "mcpctl login a" in await text_of(client, "add", a=1, is_error=True)
        mcpctl.spawn("login", "a")
        assert await text_of(client, "add", a=1) == "1.0"


@pytest.mark.slow
def test_run_becomes_a_plain_server_without_the_sdk(mcpctl, plain):
    server = plain("a", flags="-e A=${HOME}")
    result = mcpctl.execute([sys.executable, "-X", "importtime", *MCPCTL[1:], "run", "a"]).expect(0)
    assert " typer\n" in result.err and "mcp_types" not in result.err
    process = mcpctl.start("run", "a")
    finish(process).expect(0)
    assert server.events("start")[1]["pid"] == process.pid
    assert server.events("start")[1]["env"]["A"] == str(mcpctl.home)


@pytest.mark.parametrize(
    ("rule", "is_bridged"),
    [
        ("enabled_tools = []", True),
        ("disabled_tools = []", False),
        ('deny_tools = ["x"]', True),
        ('default_tools_approval_mode = "auto"', False),
        ('default_tools_approval_mode = "writes"', True),
        ('tools.x.approval_mode = "approve"', False),
        ('tools.x.approval_mode = "prompt"', True),
        ("supports_parallel_tool_calls = true", False),
        ("supports_parallel_tool_calls = false", True),
    ],
)
def test_a_tool_rule_needs_the_bridge_and_the_launcher_only_if_it_restricts(mcpctl, plain, rule, is_bridged):
    server = plain("a", flags="--scope user")
    write(mcpctl.user_file, mcpctl.user_file.read_text() + rule)
    process = mcpctl.start("run", "a")
    finish(process).expect(0)
    assert (server.events("start")[0]["pid"] != process.pid) == is_bridged
    [change] = mcpctl("sync", "--client", "cursor", "--json").json["changes"]
    assert bool(change["launcher"]) == is_bridged


@pytest.mark.slow
@pytest.mark.parametrize(("ending", "code"), [(None, 0), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_no_child_is_left_and_stdout_has_only_messages(mcpctl, plain, ending, code):
    servers = [plain("a", "stubborn", "noise"), plain("b", "stubborn", "hang")]
    process = mcpctl.start("serve")
    wait_for(lambda: all(server.events("start") for server in servers))
    print('{"jsonrpc": "2.0", "id": 1, "method": "ping"}', file=process.stdin, flush=True)
    assert json.loads(process.stdout.readline())["id"] == 1
    descendants = psutil.Process(process.pid).children(recursive=True)
    if ending:
        process.send_signal(ending)
        process.wait()
    assert finish(process).expect(code).out == ""
    wait_for(lambda: not any(is_running(each.pid) for each in descendants))
    for server in servers:
        server.assert_all_gone()


@pytest.mark.slow
def test_a_secrets_command_does_not_outlive_a_killed_launcher(mcpctl):
    noted = mcpctl.base / "pid"
    script = f'trap "" TERM; sleep 0.5; echo $$ > {noted}; sleep 300'
    write(mcpctl.user_file, f"[mcpctl.secrets]\nk = {json.dumps(['sh', '-c', script])}\n")
    mcpctl("add", "a", "-e", "A=${secret:k}", "--", "true")
    with mcpctl.start("run", "a") as process:
        pid = int(wait_for(lambda: noted.exists() and noted.read_text()))
        process.kill()
    wait_for(lambda: not is_running(pid))


def test_a_required_server_fails_the_start(mcpctl, plain):
    plain("a", "crash", flags="--required")
    assert mcpctl.spawn("serve", code=1).err.count("a: exited with code 1") == 1


@pytest.mark.slow
@pytest.mark.parametrize("loop", ["run a", "serve", "run b"])
def test_an_entry_that_leads_back_to_itself_is_refused(mcpctl, plain, loop):
    mcpctl("add", "a", "--required", "--", *MCPCTL, *loop.split())
    mcpctl("add", "b", "--", "sh", "-c", f"MCPCTL_HOME={mcpctl.state} mcpctl run a")
    assert "leads back to itself" in mcpctl.spawn("run", "a", code=5).err
    assert "leads back to itself" in mcpctl.spawn("check", "a", code=1).err


@synchronous
async def test_meta_and_errors_pass_through_and_no_servers_secret_does(mcpctl, plain):
    plain("a", flags="-e API_TOKEN=secret-of-a")
    plain("b")
    async with client_of("serve") as client:
        await names_of(client)
        assert not client.server_capabilities.resources.subscribe
        with pytest.raises(MCPError) as raised:
            await client.call_tool("a__echo", {"reject": 1}, meta={"mine": "kept"})
        assert (raised.value.code, raised.value.message, raised.value.data["mine"]) == (
            7,
            "rejected ***",
            "kept",
        )
        await text_of(client, "b__echo", note="secret-of-a")
    assert "secret-of-a" not in (mcpctl.state / "audit.jsonl").read_text()
