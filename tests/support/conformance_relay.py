"""Uses all that a conformance scenario's server offers, through `mcpctl run`. Arguments: protocol and URL."""

import json
import os
import subprocess
import sys

from support.machine import MCPCTL
from support.talker import through


def accept_defaults(question):
    fields = question["requestedSchema"]["properties"]
    return {"action": "accept", "content": {name: each.get("default", True) for name, each in fields.items()}}


def calls_for(tools):
    if scripted := json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}")).get("toolCalls"):
        return scripted
    values = {"number": 1, "string": "text", "object": tools[0]["inputSchema"] if tools else {}}
    return [
        {
            "name": tool["name"],
            "arguments": {
                name: values.get(tool["inputSchema"]["properties"][name].get("type"))
                for name in tool["inputSchema"].get("required", [])
            },
        }
        for tool in tools
    ]


def listed(client, kind):
    return client.outcome(f"{kind}/list").get("result", {}).get(kind, [])


version, url = sys.argv[1:]
subprocess.run([*MCPCTL, "add", "a", "--url", url], check=True)
with through("run", "a", version=version) as client:
    client.answers["elicitation/create"] = accept_defaults
    for call in calls_for(listed(client, "tools")):
        print(client.outcome("tools/call", **call))
    for resource in listed(client, "resources"):
        print(client.outcome("resources/read", uri=resource["uri"]))
    for prompt in listed(client, "prompts"):
        print(client.outcome("prompts/get", name=prompt["name"]))
