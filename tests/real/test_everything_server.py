import os
import socket
import subprocess
from contextlib import contextmanager

import pytest
from support.differential import compare
from support.gateway import client_of, synchronous, text_of
from support.servers import flags_for, free_port, wait_for
from support.talker import CAPABILITIES, NEW, through

pytestmark = pytest.mark.real

WITH_TASKS = CAPABILITIES | {"tasks": {"requests": {"sampling": {"createMessage": {}}}}}
DOCUMENT = "demo://resource/static/document/features.md"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def everything(transport, port=None):
    """Gives its URL, or for stdio its command."""
    command, port = ["mcp-server-everything", transport], port or free_port()
    if transport == "stdio":
        yield command
        return
    with subprocess.Popen(
        command, env=os.environ | {"PORT": str(port)}, stdout=subprocess.DEVNULL
    ) as process:
        try:
            wait_for(lambda: is_listening(port))
            yield f"http://127.0.0.1:{port}/{'sse' if transport == 'sse' else 'mcp'}"
        finally:
            process.kill()


@pytest.mark.parametrize("transport", ["stdio", "streamableHttp", "sse"])
@synchronous
async def test_check_tools_call_and_run_through_a_restart(mcpctl, transport):
    port = free_port()
    with everything(transport, port) as address:
        mcpctl("add", "a", *["--transport", "sse"] * (transport == "sse"), *flags_for(address))
        [verdict] = mcpctl.spawn("check", "--json").json
        tools = [tool["name"] for tool in mcpctl.spawn("tools", "a", "--json").json]
        assert "get-sum" in tools and verdict["tool_count"] == len(tools)
        assert "is 5.5" in mcpctl.spawn("call", "a", "get-sum", "a=2", "b=3.5").out
    async with client_of("serve") as client:
        for message in ("first", "after the restart"):
            with everything(transport, port):
                if (
                    transport == "sse"
                ):  # Its end may not have been seen yet, and nothing proves that none ran.
                    await client.call_tool("a__echo", {"message": message})
                assert await text_of(client, "a__echo", message=message) == f"Echo: {message}"


def use_what_needs_no_tasks(talker, prefix=""):
    def call(tool, **arguments):
        result = talker.call(prefix + tool, **arguments)
        assert not result.get("isError"), result
        return result

    for method in ("tools/list", "prompts/list", "resources/list", "resources/templates/list"):
        talker.ask(method)
    call("echo", message="é \U0001f600")
    call("get-annotated-message", messageType="error", includeImage=True)
    call("get-resource-reference", resourceType="Text", resourceId=3)
    call("get-structured-content", location="Chicago")
    links = [each["uri"] for each in call("get-resource-links", count=2)["content"] if "uri" in each]
    talker.ask("resources/read", uri=links[-1])
    [link] = call("gzip-file-as-resource", name="a.gz", data="data:text/plain,hello")["content"]
    talker.ask("resources/read", uri=link["uri"])
    assert "file:///talker" in str(call("get-roots-list"))
    assert "sampled" in str(call("trigger-sampling-request", prompt="A word"))
    assert "Ada" in str(call("trigger-elicitation-request"))
    page = {"url": "https://example.invalid/", "elicitationId": "mine"}
    call("trigger-url-elicitation", **page)
    refusal = talker.outcome(
        "tools/call", name=prefix + "trigger-url-elicitation", arguments=page | {"errorPath": True}
    )
    if talker.version == NEW:  # It was asked to open the address, and has called again.
        assert not refusal["result"].get("isError") and talker.questions[-1]["params"]["mode"] == "url"
    else:
        assert refusal["error"]["code"] == -32042
    slow = {"name": prefix + "trigger-long-running-operation", "arguments": {"duration": 0.1, "steps": 2}}
    talker.ask("tools/call", **slow, _meta={"progressToken": 7})
    assert talker.hear("notifications/progress", 2)["progressToken"] == 7
    talker.text(prefix + "get-sum", a="no number", is_error=True)

    talker.ask("prompts/get", name=prefix + "args-prompt", arguments={"city": "Oslo"})
    reference = {"type": "ref/prompt", "name": prefix + "completable-prompt"}
    completed = talker.ask(
        "completion/complete", ref=reference, argument={"name": "department", "value": "E"}
    )
    assert completed["completion"]["values"] == ["Engineering"]
    assert "error" in talker.outcome("resources/read", uri="demo://absent")


def use_tasks(talker, prefix=""):
    """First one that the server runs, with a question on the way, and then one that the client runs."""
    research = {"name": prefix + "simulate-research-query", "arguments": {"topic": "bees", "ambiguous": True}}
    task = talker.ask("tools/call", **research, task={"ttl": 600_000})["task"]["taskId"]
    talker.answers["elicitation/create"] = {"action": "accept", "content": {"interpretation": "technical"}}
    assert "bees (technical)" in str(talker.ask("tasks/result", taskId=task))
    assert talker.ask("tasks/get", taskId=task)["status"] == "completed"
    assert [each["taskId"] for each in talker.ask("tasks/list")["tasks"]] == [task]
    assert "error" in talker.outcome("tasks/cancel", taskId=task)
    talker.until(
        lambda: "completed" in [each["status"] for each in talker.heard("notifications/tasks/status")]
    )

    talker.answers |= {
        "tasks/result": talker.answers["sampling/createMessage"],
        "sampling/createMessage": {"task": {"taskId": "of-the-client", "status": "working"}},
        "tasks/get": lambda params: {
            "status": "completed" if params["taskId"] == "of-the-client" else "failed"
        },
    }
    assert "sampled" in str(talker.call(prefix + "trigger-sampling-request-async", prompt="A word"))


def use_every_feature(talker):
    # It asks for the roots by a timer. Once it has them and its stream is drained, nothing is left to chance.
    talker.ask("ping")
    talker.call("get-roots-list")
    talker.ask("resources/subscribe", uri=DOCUMENT)
    talker.until(lambda: DOCUMENT in str(talker.heard("notifications/message")))
    talker.questions, talker.notifications = [], []

    use_what_needs_no_tasks(talker)
    use_tasks(talker)
    talker.tell("notifications/roots/list_changed")
    assert "Roots updated" in talker.hear("notifications/message")["data"]
    talker.ask("logging/setLevel", level="emergency")
    talker.call("toggle-subscriber-updates")
    assert talker.hear("notifications/resources/updated")["uri"] == DOCUMENT
    talker.call("toggle-subscriber-updates")
    talker.ask("resources/unsubscribe", uri=DOCUMENT)
    # It repeats updates by the clock, so their number says nothing.
    updates = [each for each in talker.notifications if each["method"].endswith("/updated")]
    talker.notifications = [each for each in talker.notifications if each not in updates] + updates[:1]


@pytest.mark.parametrize("transport", ["stdio", "streamableHttp"])
def test_run_gives_the_transcript_of_the_server_itself(mcpctl, transport):
    compare(mcpctl, lambda: everything(transport), use_every_feature, "get-env", capabilities=WITH_TASKS)


def test_serve_has_every_feature_of_the_later_of_two_equal_servers(mcpctl):
    for name in ("a", "b"):
        mcpctl("add", name, "--required", "--", "mcp-server-everything", "stdio")
    with through("serve", capabilities=WITH_TASKS) as talker:
        assert talker.greeting["instructions"].count("# Everything Server") == 2
        assert {"tasks", "logging", "completions"} <= talker.greeting["capabilities"].keys()
        talker.hear("notifications/message", 2)
        use_what_needs_no_tasks(talker, "b__")
        use_tasks(talker, "b__")


@pytest.mark.parametrize("transport", ["stdio", "streamableHttp"])
def test_a_new_client_has_all_but_the_old_kind_of_tasks(mcpctl, transport):
    with everything(transport) as address:
        mcpctl("add", "a", "--disabled-tools", "get-env", *flags_for(address))
        with through("run", "a", version=NEW, capabilities=WITH_TASKS) as talker:
            assert "tasks" not in talker.greeting["capabilities"]
            assert "trigger-sampling-request-async" not in talker.tools()
            use_what_needs_no_tasks(talker)
