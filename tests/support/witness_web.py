"""The witness as remote servers: `/NAME` records the headers of each message in `NAME.log`."""

import json
from http.server import ThreadingHTTPServer

from support.json_handler import JsonHandler
from support.witness import record, reply_to


class _Handler(JsonHandler):
    def answer(self, message):
        name, headers = self.path[1:], {key.lower(): value for key, value in self.headers.items()}
        record(self.server.logs / f"{name}.log", "request", headers=headers)
        if "id" in message:
            self.reply(200, json.dumps(reply_to(message, name)))
        else:
            self.reply(202)


class WebWitness(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, logs):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.logs, self.base = logs, f"http://127.0.0.1:{self.server_port}"
