"""A server that tries what it is told to, on the test's own files and sockets, and says how that went."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from urllib.request import Request, urlopen


def read(path):
    return Path(path).read_text()


def write(path, text="written"):
    return Path(path).write_text(text)


def fetch(url, body=None):
    with urlopen(Request(url, body and body.encode()), timeout=60) as response:
        return response.read().decode()


def connect(address, port=None):
    with socket.socket(socket.AF_INET if port else socket.AF_UNIX) as connection:
        connection.connect((address, port) if port else address)
    return "connected"


def send_datagram(address):
    return socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b"x", address)


def ask_the_proxy(text):
    with socket.create_connection(("127.0.0.1", os.environ["HTTP_PROXY"].rpartition(":")[2])) as connection:
        connection.sendall(text.encode())
        return connection.makefile("rb").read().decode()


def shell(line):
    done = subprocess.run(line, shell=True, input="", capture_output=True, text=True)
    if done.returncode:
        raise OSError(done.stderr)
    return done.stdout


def variables():
    return json.dumps(dict(os.environ))


TOOLS = {
    each.__name__: each
    for each in (read, write, fetch, connect, send_datagram, ask_the_proxy, shell, variables)
}


def call(name, arguments, **_):
    wording = arguments.pop("on_error", None)
    try:
        return {"content": [{"type": "text", "text": str(TOOLS[name](**arguments))}]}
    except OSError as error:
        return {"content": [{"type": "text", "text": wording or str(error)}], "isError": True}


def main():
    for tool, value in (word.split("=", 1) for word in sys.argv[1:]):  # At its start.
        TOOLS[tool](value)
    greeting = {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "probe", "version": "1"},
    }
    methods = {
        "initialize": lambda **_: greeting,
        "tools/list": lambda **_: {
            "tools": [{"name": each, "inputSchema": {"type": "object"}} for each in TOOLS]
        },
        "tools/call": call,
    }
    for asked in map(json.loads, sys.stdin):
        if "id" in asked:
            method = methods.get(asked["method"])
            answer = (
                {"result": method(**asked.get("params") or {})}
                if method
                else {"error": {"code": -32601, "message": "no"}}
            )
            print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)


if __name__ == "__main__":
    main()
