"""Stand-ins for a model's API. The one for OpenAI and Google keeps each request, and says one word."""

import json
from http.server import ThreadingHTTPServer

from support.json_handler import JsonHandler

NAME = "stand-in"


class _Handler(JsonHandler):
    def answer(self, request):
        self.server.requests.append(request)
        if "contents" in request:
            parts = [
                {"functionCall": {"name": each["name"], "args": json.loads(each["arguments"])}}
                for each in self.server.calls_for(request)
            ]
            candidate = {
                "content": {"role": "model", "parts": parts or [{"text": "ok"}]},
                "finishReason": "STOP",
            }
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


class _AnthropicHandler(JsonHandler):
    def answer(self, request):
        blocks = [
            each for message in request["messages"] for each in message["content"] if isinstance(each, dict)
        ]
        results = [each for each in blocks if each["type"] == "tool_result"]
        calls = self.server.calls[len(results) :] if request.get("tools") else []
        self.server.results = max(self.server.results, results, key=len)
        if calls:
            block = {"type": "tool_use", "id": f"call{len(results)}", "name": calls[0]["name"], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(calls[0]["input"])}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "ok"}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {
            "id": f"reply{len(results)}",
            "role": "assistant",
            "model": NAME,
            "content": [],
            "usage": usage,
        }
        events = {
            "message_start": {"message": message},
            "content_block_start": {"index": 0, "content_block": block},
            "content_block_delta": {"index": 0, "delta": delta},
            "content_block_stop": {"index": 0},
            "message_delta": {"delta": {"stop_reason": "tool_use" if calls else "end_turn"}, "usage": usage},
            "message_stop": {},
        }
        lines = [
            f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n" for name, data in events.items()
        ]
        self.reply(200, "".join(lines), "text/event-stream")


class AnthropicModel(ThreadingHTTPServer):
    """It makes these calls, one in each turn, and keeps their results."""

    def __init__(self, calls):
        super().__init__(("127.0.0.1", 0), _AnthropicHandler)
        self.calls, self.results, self.base = calls, [], f"http://127.0.0.1:{self.server_port}"


def _tool_names(request):
    declared = [tool.get("functionDeclarations") or [tool["function"]] for tool in request.get("tools", [])]
    return [function["name"] for functions in declared for function in functions]
