"""A stand-in for a model's API, OpenAI's or Google's. It keeps each request, and says one word."""

import json
from http.server import ThreadingHTTPServer

from support.json_handler import JsonHandler

NAME = "stand-in"


class _Handler(JsonHandler):
    def answer(self, request):
        self.server.requests.append(request)
        if "contents" in request:
            candidate = {"content": {"role": "model", "parts": [{"text": "ok"}]}, "finishReason": "STOP"}
            return self.stream(json.dumps({"candidates": [candidate]}))
        calls = [
            {"index": index, "id": f"call{index}", "type": "function", "function": function}
            for index, function in enumerate(self.server.calls_for(request))
        ]
        message = {"role": "assistant", **({"tool_calls": calls} if calls else {"content": "ok"})}
        choice = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        reply = {"id": "reply", "created": 1, "model": NAME, "usage": usage}
        if request.get("stream"):
            return self.stream(json.dumps(reply | {"choices": [choice | {"delta": message}]}), "[DONE]")
        return self.reply(200, json.dumps(reply | {"choices": [choice | {"message": message}]}))

    def stream(self, *events):
        self.reply(200, "".join(f"data: {event}\n\n" for event in events), "text/event-stream")


class Model(ThreadingHTTPServer):
    """Set `calls_for` to have it call tools."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests, self.calls_for = [], lambda request: []
        self.base = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.base}/v1"

    def tool_names(self):
        """Those of the request that had the most, since a client also asks for titles and the like."""
        return max(map(_tool_names, self.requests), key=len)


def _tool_names(request):
    declared = [tool.get("functionDeclarations") or [tool["function"]] for tool in request.get("tools", [])]
    return [function["name"] for functions in declared for function in functions]
