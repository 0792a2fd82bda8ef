import json
from http.server import BaseHTTPRequestHandler


class JsonHandler(BaseHTTPRequestHandler):
    """Hands the JSON of each POST to `answer`, and refuses every other method."""

    protocol_version = "HTTP/1.1"  # Droid reuses a connection that HTTP/1.0 would have closed.

    def log_message(self, *_):
        pass

    def do_POST(self):
        self.answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def do_GET(self):
        self.reply(405)

    do_DELETE = do_GET

    def reply(self, status, text="", kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())
