"""A remote server of the older protocol, free of any library, and the proxies on the way to it."""

import json
import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


@contextmanager
def running(server):
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.reply(405)

    do_DELETE = do_GET

    def do_POST(self):
        server, request = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        method, arguments = request.get("method"), request.get("params", {}).get("arguments", {})

        def answer(status=200, **fields):
            body = json.dumps({"jsonrpc": "2.0", "id": request["id"], **fields}).encode()
            self.reply(status, body, **{"Mcp-Session-Id": server.session} if status == 200 else {})

        if server.token and not any(value.endswith(server.token) for value in self.headers.values()):
            return self.reply(401)
        if "id" not in request:
            return self.reply(202)
        if method == "initialize":
            server.sessions_begun += 1
            info = {"serverInfo": {"name": "web", "version": "1"}, "capabilities": {"tools": {}}}
            return answer(result={"protocolVersion": "2025-11-25", **info})
        if self.headers["Mcp-Session-Id"] != str(server.session):
            return answer(server.expired_status, error={"code": -32000, "message": "No valid session"})
        if method != "tools/call":
            return answer(result={"tools": [{"name": "do", "inputSchema": {"type": "object"}}]})
        server.calls.append(arguments)
        if "wait" in arguments:
            server.go.wait()
        if "status" in arguments:
            return answer(arguments["status"], error={"code": 7, "message": "my own words"})
        if "text" in arguments:
            return self.reply(502, arguments["text"].encode(), **{"Content-Type": "text/plain"})
        if "hang_up" in arguments:
            return None
        request["id"] = arguments.get("id", request["id"])
        return answer(result={"content": [{"type": "text", "text": json.dumps(arguments)}]})


class PlainWeb(ThreadingHTTPServer):
    """Its tool `do` does what its arguments say. A new `session` makes the earlier ones expire.

    With a `token`, it takes only the requests that have that in a header.
    """

    request_queue_size = 1024

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.session, self.expired_status, self.calls, self.go = 1, 404, [], threading.Event()
        self.token, self.sessions_begun = None, 0
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/mcp"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)


class _Tunnel(socketserver.BaseRequestHandler):
    def handle(self):
        near, first_bytes = self.request, b""
        greeting = near.recv(65536)
        if greeting[0] == 5:
            near.sendall(b"\x05\x00")
            port, kind = int.from_bytes(near.recv(512)[-2:]), "socks"
            near.sendall(b"\x05\x00\x00\x01" + bytes(6))
        elif greeting.startswith(b"CONNECT"):
            port, kind = int(greeting.split()[1].rpartition(b":")[2]), "connect"
            near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            port, kind, first_bytes = urlsplit(greeting.split()[1].decode()).port, "http", greeting
        self.server.used.add(kind)
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as far:
            far.sendall(first_bytes)
            while True:
                ready = select.select([near, far], [], [])[0][0]
                if not (chunk := ready.recv(65536)):
                    return
                (far if ready is near else near).sendall(chunk)


class Proxy(socketserver.ThreadingTCPServer):
    """Speaks HTTP and SOCKS 5, and leads to loopback alone."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Tunnel)
        self.used, self.address = set(), f"127.0.0.1:{self.server_address[1]}"
