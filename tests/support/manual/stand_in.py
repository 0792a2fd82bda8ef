"""A stdio server that is what a JSON file says, for a package that the manual only names: stand_in.py FILE"""

import json
import os
import sys
from pathlib import Path


def result_of(method, params):
    """The file is read each time, so that a page can change the tools of a running server."""
    server = json.loads(Path(sys.argv[1]).read_text())
    if server["needs"] and not os.environ.get(server["needs"]):
        sys.exit(f"{server['needs']} is not set")
    if method == "initialize":
        info = {"name": server["name"], "version": server["version"]}
        return {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}
    if method == "tools/list":
        return {"tools": server["tools"]}
    if method == "tools/call":
        return {"content": [{"type": "text", "text": f"{params['name']} was called"}]}
    return None


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = result_of(request["method"], request.get("params"))
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
