import os
import socket
import subprocess

import pytest
from support.gateway import client_of, synchronous, text_of
from support.servers import free_port, wait_for

pytestmark = pytest.mark.real


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(params=["stdio", "streamableHttp", "sse"])
def restart(request, mcpctl):
    if request.param == "stdio":
        mcpctl("add", "a", "--tool-timeout", "60", "--", "mcp-server-everything", "stdio")
        yield lambda: None
        return
    port, running = free_port(), []

    def stop():
        for process in running:
            process.kill()
            process.wait()

    def start_anew():
        stop()
        running.append(
            subprocess.Popen(["mcp-server-everything", request.param], env=os.environ | {"PORT": str(port)})
        )
        wait_for(lambda: is_listening(port))

    start_anew()
    path, transport = ("sse", "sse") if request.param == "sse" else ("mcp", "http")
    mcpctl("add", "a", "--url", f"http://127.0.0.1:{port}/{path}", "--transport", transport)
    yield start_anew
    stop()


@synchronous
async def test_check_tools_call_and_run(mcpctl, restart):
    [verdict] = mcpctl.spawn("check", "--json").json
    tools = [tool["name"] for tool in mcpctl.spawn("tools", "a", "--json").json]
    assert "get-sum" in tools and verdict["tool_count"] == len(tools)
    assert "is 5.5" in mcpctl.spawn("call", "a", "get-sum", "a=2", "b=3.5").out
    async with client_of("run", "a") as client:
        assert await text_of(client, "echo", message="hi") == "Echo: hi"
        assert (await client.list_prompts()).prompts and (await client.list_resources()).resources
        restart()
        await client.call_tool("echo", {"message": "may find the old session"})
        assert await text_of(client, "echo", message="again") == "Echo: again"
