"""The SDK takes a second to import, so its web servers are forks of one process that has done so."""

import importlib
import multiprocessing
import os
import socket
import sys

START_METHOD = "spawn" if sys.platform == "win32" else "forkserver"


class ForkedServer:
    """Serves `web_app(base)` of a script in this folder, which finds its arguments in `sys.argv`."""

    def __init__(self, script, *arguments, port=0):
        context = multiprocessing.get_context(START_METHOD)
        context.set_forkserver_preload(["mcp.server.mcpserver", "uvicorn"])
        ours, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=[script, arguments, port, theirs], daemon=True)
        with ours:
            with theirs:
                self.process.start()
            self.port = ours.recv()

    def stop(self):
        self.process.kill()
        self.process.join()


def _serve(script, arguments, port, parent):
    import uvicorn

    sys.argv = [script, *map(str, arguments)]
    sys.path.insert(0, os.path.dirname(__file__))
    listener = socket.create_server(("127.0.0.1", port))
    port = listener.getsockname()[1]
    application = importlib.import_module(script).web_app(f"http://127.0.0.1:{port}")
    parent.send(port)
    uvicorn.Server(uvicorn.Config(application, log_level="critical")).run([listener])
