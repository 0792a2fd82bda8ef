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
CANNED = json.loads(os.environ.get("CANNED", "{}"))  # Results by method.
printing = threading.Lock()


def log(event, **facts):
    with open(LOG, "a") as file:
        file.write(json.dumps({"event": event, **facts}) + "\n")


def send(**message):
    with printing:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def surroundings():
    return {"args": QUIRKS, "env": dict(os.environ), "cwd": os.getcwd(), "pid": os.getpid()}


def call(name, arguments, request_id):
    log("call", tool=name, mark=arguments.get("mark"))
    if name == "die":
        os._exit(9)
    for message in arguments.get("send", []):
        send(**message)
    if "stderr" in arguments:
        os.write(2, arguments["stderr"].format(**os.environ).encode())
    if "stdout" in arguments:
        with printing:
            os.write(1, arguments["stdout"].replace("$ID", json.dumps(request_id)).encode())
    if name == "mute":
        threading.Event().wait()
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
    if "tools-from-file" in QUIRKS:
        with open(LOG + ".tools") as file:
            return {"tools": json.load(file)}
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
    start = 4 if cursor == "" and "empty-cursor" in QUIRKS else int(cursor or 0)
    following = "" if "empty-cursor" in QUIRKS else str(start + 4)
    if start + 4 >= len(tools) and "endless-pages" not in QUIRKS:
        following = "" if "empty-end" in QUIRKS else None
    return {"tools": tools[start : start + 4]} | ({} if following is None else {"nextCursor": following})


def answer(request):
    method, params = request.get("method"), request.get("params") or {}
    if method == "initialize":
        info = {"name": "plain", "version": "1"}
        capabilities = {"tools": {"listChanged": True}} | {key: {} for key in CANNED.get("capabilities", [])}
        result = {"protocolVersion": "2025-03-26", "capabilities": capabilities, "serverInfo": info}
        send(id=request["id"], result=result | CANNED.get(method, {}))
    elif method in CANNED.get("errors", {}) and not os.path.exists(LOG + ".go"):
        send(id=request["id"], error=CANNED["errors"][method])
    elif method == "tools/list" and os.path.exists(LOG + ".hang"):
        pass
    elif method in CANNED:
        send(id=request["id"], result=CANNED[method])
    elif method == "tools/list":
        send(id=request["id"], result=page(params.get("cursor")))
    elif method == "tools/call" and "reject" in params.get("arguments", {}):
        send(
            id=request["id"],
            error={"code": 7, "message": f"rejected {os.environ['API_TOKEN']}", "data": params["_meta"]},
        )
    elif method == "tools/call":
        send(id=request["id"], result=call(params["name"], params.get("arguments", {}), request["id"]))
    elif method == "notifications/cancelled":
        log("cancelled")
    elif method == "server/discover" and "exit-on-probe" in QUIRKS:
        os._exit(1)
    elif method and "id" in request and "ignore-probe" not in QUIRKS:
        send(id=request["id"], error={"code": -32601, "message": "no such method"})


if "stubborn" in QUIRKS:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    log("grandchild", pid=subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"]).pid)
log("start", **surroundings())
while "late" in QUIRKS and not os.path.exists(LOG + ".go"):
    time.sleep(0.01)
if "noise" in QUIRKS:
    print("Listening on stdio...", flush=True)
if "crash" in QUIRKS or os.path.exists(LOG + ".crash"):
    sys.exit(f"Traceless boom, with {os.environ.get('API_TOKEN')}")
for quirk, stream, text in [("flood", 1, b"y\n"), ("endless-line", 1, b"y"), ("flood-stderr", 2, b"y\n")]:
    while quirk in QUIRKS:
        os.write(stream, text * 30_000)
for line in sys.stdin:
    log("heard", message=json.loads(line))
    if "echoes" in QUIRKS:
        with printing:
            print("received", line, end="", flush=True)
    if "roots" in QUIRKS and "notifications/initialized" in line:
        send(id="of-the-server", method="roots/list")
    if "hang" not in QUIRKS:
        threading.Thread(target=answer, args=[json.loads(line)], daemon=True).start()
if "stubborn" in QUIRKS:
    time.sleep(300)
