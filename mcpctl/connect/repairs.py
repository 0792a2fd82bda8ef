"""Servers bend the protocol. One odd character or tool must cost neither a hang nor the whole server."""

import json
import re
from contextlib import suppress
from typing import Any

from mcp_types import INTERNAL_ERROR, ErrorData, JSONRPCError, JSONRPCMessage, Tool, jsonrpc_message_adapter

NOT_MCP = "sent an answer that is not valid MCP"

_HALF_CHARACTER = re.compile("[\ud800-\udfff]")  # What JavaScript leaves when it cuts through an emoji.


def parse_message(line: bytes | bytearray) -> JSONRPCMessage | None:
    """None for a line that is no message. An unreadable answer becomes an error for its request."""
    if b'"jsonrpc"' not in line:
        return None
    with suppress(ValueError):
        return jsonrpc_message_adapter.validate_json(line, by_name=False)
    try:
        data = json.loads(line.decode("utf-8-sig", "replace"), strict=False)
        repaired = _HALF_CHARACTER.sub("\ufffd", json.dumps(data, ensure_ascii=False))
    except (ValueError, RecursionError):
        return None
    with suppress(ValueError):
        return jsonrpc_message_adapter.validate_json(repaired, by_name=False)
    if isinstance(data, dict) and "method" not in data and type(data.get("id")) in (int, str):
        return JSONRPCError(
            jsonrpc="2.0", id=data["id"], error=ErrorData(code=INTERNAL_ERROR, message=NOT_MCP)
        )
    return None


def usable_tools(page: Any, warnings: dict[str, None]) -> Any:
    """A page of `tools/list`, with missing schemas filled in and invalid tools left out."""
    if not isinstance(page, dict) or not isinstance(page.get("tools"), list):
        return page
    tools = []
    for tool in page["tools"]:
        name = str(tool.get("name"))[:100] if isinstance(tool, dict) else "?"
        try:
            schema = tool.get("inputSchema") or {}
            repaired = tool | {"inputSchema": schema | {"type": "object"}}
            Tool.model_validate(repaired, by_name=False)
        except (ValueError, TypeError, AttributeError):
            warnings[f"its tool '{name}' is not valid MCP, and is left out"] = None
        else:
            tools.append(repaired)
            if schema.get("type") != "object":
                warnings[f"its tool '{name}' has no valid inputSchema, which some clients refuse"] = None
    return page | {"tools": tools}
