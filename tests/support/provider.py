"""A hosted OAuth provider and its MCP server, imitated on loopback. Its attributes are its quirks."""

import base64
import hashlib
import json
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

RESULTS = {
    "initialize": {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "p", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "echo", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": []},
}


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.base = f"http://127.0.0.1:{self.server_port}"
        self.url = self.resource = f"{self.base}/mcp"
        self.suggested_scopes = ["read"]
        self.metadata = {
            "issuer": f"{self.base}/tenant",
            **{
                f"{step}_endpoint": f"{self.base}/{step}"
                for step in ("authorization", "token", "registration")
            },
            "code_challenge_methods_supported": ["S256"],
            "scopes_supported": ["read", "write", "offline_access"],
        }
        self.grants_refresh = lambda asked: "offline_access" in asked.get("scope", "").split()
        self.only_redirect = None
        self.refusals = {}  # By step: a status, and an explanation that may quote the request's {fields}.
        self.asked, self.token_requests, self.valid, self.seen_headers = [], [], set(), []
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, body=None, **headers):
        content = b"" if body is None else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (
            headers | {"content_type": "application/json", "content_length": len(content)}
        ).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(content)

    def do_GET(self):
        provider, url = self.server, urlsplit(self.path)
        if "oauth-protected-resource" in url.path:
            issuers = [f"{provider.base}/tenant"]
            scopes = provider.suggested_scopes
            self.answer(
                200,
                {"resource": provider.resource, "authorization_servers": issuers, "scopes_supported": scopes},
            )
        elif ".well-known" in url.path:
            self.answer(200, provider.metadata)
        elif url.path == "/authorization":
            self.authorize(dict(parse_qsl(url.query)))
        else:
            self.answer(405)

    def authorize(self, asked):
        self.server.asked.append(asked)
        if self.server.only_redirect not in (None, asked["redirect_uri"]):
            return self.answer(400)
        result = {"code": "code-" + secrets.token_hex(8)}
        if refusal := self.server.refusals.get("authorization"):
            result = {"error": "access_denied", "error_description": refusal[1]}
        return self.answer(
            302, location=f"{asked['redirect_uri']}?{urlencode(result | {'state': asked['state']})}"
        )

    def do_POST(self):
        step, content = self.path[1:], self.rfile.read(int(self.headers["content-length"])).decode()
        form = dict(parse_qsl(content)) if step == "token" else {}
        if refusal := self.server.refusals.get(step):
            self.answer(
                refusal[0], {"error": "invalid_grant", "error_description": refusal[1].format(**form)}
            )
        elif step == "registration":
            self.answer(201, {"client_id": "dynamic"})
        elif step == "token":
            self.issue(form)
        else:
            self.serve(json.loads(content))

    def issue(self, form):
        provider, asked = self.server, self.server.asked[-1] if self.server.asked else {}
        provider.token_requests.append(form)
        proof = base64.urlsafe_b64encode(hashlib.sha256(form.get("code_verifier", "").encode()).digest())
        is_proven = "code" not in form or proof.decode().rstrip("=") == asked["code_challenge"]
        if not is_proven or form["resource"] != provider.resource:
            return self.answer(400, {"error": "invalid_grant"})
        provider.valid.add(token := "access-" + secrets.token_hex(8))
        refresh = (
            {"refresh_token": "refresh-" + secrets.token_hex(8)} if provider.grants_refresh(asked) else {}
        )
        return self.answer(
            200, {"access_token": token, "token_type": "Bearer", "expires_in": 3600, **refresh}
        )

    def serve(self, message):
        provider = self.server
        provider.seen_headers.append({name.lower(): value for name, value in self.headers.items()})
        if self.headers.get("authorization", "").removeprefix("Bearer ") not in provider.valid:
            metadata = f"{provider.base}/.well-known/oauth-protected-resource/mcp"
            self.answer(401, www_authenticate=f'Bearer resource_metadata="{metadata}"')
        elif "id" not in message:
            self.answer(202)
        elif result := RESULTS.get(message["method"]):
            self.answer(200, {"jsonrpc": "2.0", "id": message["id"], "result": result})
        else:
            self.answer(
                200, {"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32601, "message": "no"}}
            )
