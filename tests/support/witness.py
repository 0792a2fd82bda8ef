"""A server that records how it was reached. On stdio: witness.py LOG NAME [ARG]...

It keeps to what every client takes: one page of tools, and the protocol version that it is asked for.
"""

import json
import os
import sys

TOOLS = ("read", "write", "erase")
DESCRIPTION = "A tool of the witness "


def record(log, event, **facts):
    with open(log, "a") as file:
        file.write(json.dumps({"event": event, **facts}) + "\n")


def reply_to(request, name):
    schema = {"type": "object", "properties": {}}
    results = {
        "initialize": {
            "protocolVersion": (request.get("params") or {}).get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": name, "version": "1"},
        },
        "tools/list": {
            "tools": [
                {"name": tool, "description": DESCRIPTION + name, "inputSchema": schema} for tool in TOOLS
            ]
        },
        "ping": {},
    }
    reply = {"jsonrpc": "2.0", "id": request["id"]}
    if request["method"] in results:
        return reply | {"result": results[request["method"]]}
    return reply | {"error": {"code": -32601, "message": "no such method"}}


if __name__ == "__main__":
    log, name, *args = sys.argv[1:]
    record(log, "start", args=args, env=dict(os.environ))
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            print(json.dumps(reply_to(request, name)), flush=True)
