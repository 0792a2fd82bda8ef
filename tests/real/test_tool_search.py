"""A real client with a scripted model, and 527 published tools behind the entry that a sync writes."""

import json
import re
from collections import defaultdict

import pytest
from support.machine import write
from support.plain_web import running
from support.real_clients import DRIVERS
from support.real_clients.model import Model
from support.servers import Plain

pytestmark = pytest.mark.real

QUERY, SERVER, TOOL = "make a word cloud chart", "mcp-server-chart", "generate_word_cloud_chart"


def declare_all(mcpctl, samples, client):
    tools, servers, text = defaultdict(list), {}, f'[mcpctl]\ngateway.{client} = "search"\n'
    for tool in json.loads((samples / "tool-search/tools.json").read_text()):
        tools[re.sub(r"[^\w-]", "-", tool.pop("server"))].append(tool)
    for name in tools:
        servers[name] = Plain(mcpctl.base / f"{name}.log", "tools-from-file")
        servers[name].offer(*tools[name])
        command, *args = servers[name].command
        text += f"[mcp_servers.{name}]\ncommand = {json.dumps(command)}\nargs = {json.dumps(args)}\n"
        text += "startup_timeout_sec = 120\n"
    write(mcpctl.user_file, text)
    return servers


def script(model):
    """It searches, and then calls the first tool that the search gave, in the way that the search said."""

    def calls_for(request):
        said = json.dumps(request.get("contents") or request["messages"]).replace("\\", "")
        ours = {name.partition("all_")[2]: name for name in model.tool_names() if "mcpctl" in name}
        found = re.search(r'"tools": ?\[\{"name": ?"([^"]+)".*?"call_with": ?"(\w+)"', said)
        if not request.get("tools") or "a-word-to-draw" in said:
            return []
        if found is None:
            return [{"name": ours["search_tools"], "arguments": json.dumps({"query": QUERY})}]
        arguments = {"name": found[1], "arguments": {"mark": "a-word-to-draw"}}
        return [{"name": ours[found[2]], "arguments": json.dumps(arguments)}]

    return calls_for


@pytest.mark.parametrize("client", ["gemini", "opencode"])
def test_the_model_finds_and_calls_one_tool_and_only_its_server_starts(mcpctl, whole_path, samples, client):
    driver, servers = DRIVERS[client](mcpctl), declare_all(mcpctl, samples, client)
    driver.prepare()
    assert sum(each["tool_count"] for each in mcpctl.spawn("check", "--json").json) == 527
    mcpctl("sync", "--client", client)
    for server in servers.values():
        server.log.write_text("")
    with running(Model()) as model:
        model.calls_for = script(model)
        driver.prompt(model)
    assert len([name for name in model.tool_names() if "mcpctl" in name]) == 3
    assert [name for name, server in servers.items() if server.events("start")] == [SERVER]
    assert [(each["tool"], each["mark"]) for each in servers[SERVER].events("call")] == [
        (TOOL, "a-word-to-draw")
    ]
