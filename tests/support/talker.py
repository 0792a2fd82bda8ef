"""An MCP client, free of any library. It keeps what it hears as it was sent, so two can be compared."""

import itertools
import json
import queue
import re
import subprocess
import tempfile
import threading
from collections import Counter
from contextlib import suppress
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from support.machine import MCPCTL, PATIENCE, below_a_client

OLD, NEW = "2025-11-25", "2026-07-28"
TOOLS_CHANGED = "notifications/tools/list_changed"
META = "io.modelcontextprotocol/"
INFO = {"name": "talker", "version": "1", "unknownField": True}
CAPABILITIES = {"roots": {"listChanged": True}, "sampling": {}, "elicitation": {"form": {}, "url": {}}}
ANSWERS = {
    "ping": {},
    "roots/list": {"roots": [{"uri": "file:///talker", "name": "root"}]},
    "sampling/createMessage": {
        "role": "assistant",
        "model": "m",
        "content": {"type": "text", "text": "sampled"},
    },
    "elicitation/create": {"action": "accept", "content": {"name": "Ada"}},
}


class Talker:
    def __init__(self, version=OLD, capabilities=CAPABILITIES):
        self.version, self.capabilities, self.answers = version, capabilities, dict(ANSWERS)
        self.replies, self.questions, self.notifications = {}, [], []
        self.answer_counts = Counter()
        self._inbox, self._numbers = queue.Queue(), itertools.count(1)

    def __enter__(self):
        if self.version == NEW:
            self.greeting = self.ask("server/discover")
        else:
            self.greeting = self.ask(
                "initialize", protocolVersion=self.version, capabilities=self.capabilities, clientInfo=INFO
            )
            self.tell("notifications/initialized")
        return self

    def tell(self, method, **params):
        self.send({"jsonrpc": "2.0", "method": method, "params": params})

    def begin(self, method, **params):
        """Returns the request's id, for `reply`."""
        if self.version == NEW:
            envelope = {"protocolVersion": NEW, "clientInfo": INFO, "clientCapabilities": self.capabilities}
            params["_meta"] = {META + key: value for key, value in envelope.items()} | params.get("_meta", {})
        number = f"talker-{next(self._numbers)}"
        self.send({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        return number

    def reply(self, number):
        self.until(lambda: number in self.replies)
        return self.replies[number]

    def outcome(self, method, **params):
        """The last reply, with `result` or `error`, after as many rounds of input as the server wants."""
        reply = self.reply(self.begin(method, **params))
        while (result := reply.get("result", {})).get("resultType") == "input_required":
            answers = {key: self._answer(each) for key, each in result.get("inputRequests", {}).items()}
            state = {key: result[key] for key in ["requestState"] if key in result}
            reply = self.reply(self.begin(method, **params, **state, inputResponses=answers))
        return reply

    def ask(self, method, **params):
        reply = self.outcome(method, **params)
        assert "result" in reply, reply
        return reply["result"]

    def call(self, tool, **arguments):
        return self.ask("tools/call", name=tool, arguments=arguments)

    def text(self, tool, *, is_error=False, **arguments):
        result = self.call(tool, **arguments)
        assert result.get("isError", False) == is_error, result
        return result["content"][0]["text"]

    def tools(self):
        return [tool["name"] for tool in self.ask("tools/list")["tools"]]

    def statuses(self, action="status"):
        """Of the servers behind `serve`."""
        return {
            each["name"]: each["status"] for each in json.loads(self.text("mcpctl", action=action))["servers"]
        }

    def until_listed(self, tool):
        """It lists again only when it is told of a change, as a client does."""
        told = len(self.heard(TOOLS_CHANGED))
        while tool not in self.tools():
            self.hear(TOOLS_CHANGED, told + 1)
            told = len(self.heard(TOOLS_CHANGED))

    def heard(self, method):
        return [each.get("params") for each in self.notifications if each["method"] == method]

    def hear(self, method, count=1):
        self.until(lambda: len(self.heard(method)) >= count)
        return self.heard(method)[count - 1]

    def until(self, condition):
        while not condition():
            message = self._inbox.get(timeout=PATIENCE)
            assert message is not None, "the other side has gone"
            if "method" not in message:
                self.answer_counts[message["id"]] += 1
                self.replies[message["id"]] = {
                    key: message[key] for key in message.keys() - {"id", "jsonrpc"}
                }
            elif "id" in message:
                assert self.version != NEW, "the new protocol has no requests from a server"
                self.send({"jsonrpc": "2.0", "id": message["id"], "result": self._answer(message)})
            else:
                self.notifications.append(message)

    def hear_the_rest(self):
        """Once the other side has ended."""
        for message in iter(lambda: self._inbox.get(timeout=PATIENCE), None):
            self.answer_counts[message.get("id")] += "method" not in message

    def _answer(self, question):
        self.questions.append({key: question[key] for key in ("method", "params") if key in question})
        answer = self.answers[question["method"]]
        return answer(question.get("params")) if callable(answer) else answer


def _envelope(line):
    found = re.match(rb'{"jsonrpc":"2.0",("(?:id|method)":[^,]*),', line)
    return json.loads(b"{" + found[1] + b"}")


class StdioTalker(Talker):
    keeps_only_ids = False  # For messages that are too deep to parse here.

    def __init__(self, command, *args, env=None, cwd=None, **options):
        super().__init__(*args, **options)
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            below_a_client(command),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            env=env,
            cwd=cwd,
        )
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with self.process.stdout as lines:
            for line in lines:
                self._inbox.put(_envelope(line) if self.keeps_only_ids else json.loads(line))
        self._inbox.put(None)

    def send(self, message):
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def __exit__(self, *_):
        with suppress(BrokenPipeError):
            self.process.stdin.close()
        try:
            if self.process.args[: len(MCPCTL)] == MCPCTL:  # Not every server ends with its input.
                self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            self.process.wait()
        with self._stderr as file:
            file.seek(0)
            self.stderr = file.read().decode()


class HttpTalker(Talker):
    def __init__(self, url, *args, **options):
        super().__init__(*args, **options)
        self._url = url
        self._headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}

    def send(self, message):
        method, params = message.get("method"), message.get("params", {})
        headers = self._headers | {"Mcp-Protocol-Version": self.version}
        if self.version == NEW:
            name = params.get("name") or params.get("uri")
            headers |= {"Mcp-Method": method} | ({"Mcp-Name": name} if name else {})
        if method == "notifications/initialized":  # The stream first, or what follows this would be lost.
            self._receive(urlopen(Request(self._url, headers=headers)))
        request = Request(self._url, json.dumps(message).encode(), headers)
        if method and "id" in message:
            threading.Thread(target=self._post, args=[request], daemon=True).start()
        else:
            self._post(request)

    def _post(self, request):
        try:
            response = urlopen(request)
        except HTTPError as error:
            response = error
        if session := response.headers.get("Mcp-Session-Id"):
            self._headers["Mcp-Session-Id"] = session
        self._receive(response)

    def _receive(self, response):
        def read():
            with suppress(Exception), response:  # The server is stopped while its streams are open.
                is_events = "event-stream" in response.headers.get("Content-Type", "")
                lines = (line[5:] for line in response if line.startswith(b"data:"))
                for line in filter(bytes.strip, lines if is_events else [response.read()]):
                    self._inbox.put(json.loads(line))

        threading.Thread(target=read, daemon=True).start()

    def __exit__(self, *_):
        pass


def through(*args, version=OLD, **options):
    """In front of `mcpctl run` or `mcpctl serve`."""
    return StdioTalker([*MCPCTL, *args], version, **options)
