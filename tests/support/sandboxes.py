"""A confined test server, and hosts on loopback for it."""

import os
import shlex
import shutil
import sys
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.machine import SUPPORT
from support.plain_web import running

PYTHON = os.path.realpath(sys.executable)


def declare_probe(mcpctl, *changes, flags=(), at_start=()):
    script = shutil.copy(SUPPORT / "probe_server.py", mcpctl.base)
    mcpctl("add", "a", "--sandbox", *flags, "--", PYTHON, script, *at_start)
    if changes:
        mcpctl("set", "a", *(f"sandbox.{each}" for each in changes))


def fix_in(text):
    """The words of the command that a denial names."""
    return shlex.split(text[text.rindex("mcpctl set") :].splitlines()[0])[1:]


class _Page(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.requests.append((self.path, dict(self.headers)))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or b"a page"
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET


@contextmanager
def site():
    with running(ThreadingHTTPServer(("127.0.0.1", 0), _Page)) as server:
        server.requests, server.host = [], f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.host}/"
        yield server
