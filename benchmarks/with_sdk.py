"""A stdio server and a client that are made with the MCP SDK, as most are."""

import os
import time

from mcp import Client, StdioServerParameters

SDK_SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("echo", log_level="CRITICAL")
@server.tool()
def echo(text: str) -> str:
    return text
@server.tool()
def erase() -> None:
    pass
server.run()
"""


def client_of(*command):
    return Client(StdioServerParameters(command=command[0], args=list(command[1:]), env=dict(os.environ)))


async def timed(client, tool):
    start = time.perf_counter()
    result = await client.call_tool(tool, {"text": "hello"})
    elapsed = time.perf_counter() - start
    assert result.content[0].text == "hello"
    return elapsed * 1000
