"""A stdio server of the older protocol, free of any library, with quirks: plain_server.py LOG [QUIRK]..."""

import json
import os
import signal
import subprocess
import sys
import threading
import time

LOG, *QUIRKS = sys.argv[1:]
TOOLS = ["report", "echo", "wait", "die", "grow", "erase"]
printing = threading.Lock()


def log(event, **facts):
    with open(LOG, "a") as file:
        file.write(json.dumps({"event": event, **facts}) + "\n")


def send(**message):
    with printing:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def surroundings():
    return {"args": QUIRKS, "env": dict(os.environ), "cwd": os.getcwd(), "pid": os.getpid()}


def call(name, arguments):
    log("call", tool=name)
    if name == "die":
        os._exit(9)
    if "result" in arguments:
        return json.loads(arguments["result"]["json"])
    if name == "wait":
        while not os.path.exists(arguments["until"]):
            time.sleep(0.01)
    if name == "grow":
        TOOLS.append("grown")
        send(method="notifications/tools/list_changed")
    log("done", tool=name)
    return {
        "content": [{"type": "text", "text": json.dumps(surroundings() if name == "report" else arguments)}]
    }


def page(cursor):
    tools = [
        {"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": name != "erase"}}
        for name in TOOLS + [quirk[5:] for quirk in QUIRKS if quirk.startswith("tool=")]
    ]
    if "odd-tools" in QUIRKS:
        tools += [
            {"name": "schemaless"},
            {"name": "empty", "inputSchema": {}},
            {"name": "bad", "description": 1},
            None,
        ]
    more = cursor + 4 < len(tools) or "endless-pages" in QUIRKS
    return {"tools": tools[cursor : cursor + 4]} | ({"nextCursor": str(cursor + 4)} if more else {})


def answer(request):
    method, params = request["method"], request.get("params") or {}
    if method == "initialize":
        info = {"name": "plain", "version": "1"}
        capabilities = {"tools": {"listChanged": True}}
        send(
            id=request["id"],
            result={"protocolVersion": "2025-03-26", "capabilities": capabilities, "serverInfo": info},
        )
    elif method == "tools/list":
        send(id=request["id"], result=page(int(params.get("cursor") or 0)))
    elif method == "tools/call" and "reject" in params.get("arguments", {}):
        send(
            id=request["id"],
            error={"code": 7, "message": f"rejected {os.environ['API_TOKEN']}", "data": params["_meta"]},
        )
    elif method == "tools/call":
        send(id=request["id"], result=call(params["name"], params.get("arguments", {})))
    elif method == "notifications/cancelled":
        log("cancelled")
    elif method == "server/discover" and "exit-on-probe" in QUIRKS:
        os._exit(1)
    elif "id" in request and "ignore-probe" not in QUIRKS:
        send(id=request["id"], error={"code": -32601, "message": "no such method"})


if "stubborn" in QUIRKS:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    log("grandchild", pid=subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"]).pid)
log("start", **surroundings())
if "noise" in QUIRKS:
    print("Listening on stdio...", flush=True)
if "crash" in QUIRKS:
    sys.exit(f"Traceless boom, with {os.environ.get('API_TOKEN')}")
for quirk, stream, text in [("flood", 1, b"y\n"), ("endless-line", 1, b"y"), ("flood-stderr", 2, b"y\n")]:
    while quirk in QUIRKS:
        os.write(stream, text * 30_000)
for line in sys.stdin:
    if "hang" not in QUIRKS:
        threading.Thread(target=answer, args=[json.loads(line)], daemon=True).start()
if "stubborn" in QUIRKS:
    time.sleep(300)
