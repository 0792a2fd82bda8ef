"""The SDK's client in front of `mcpctl run` or `mcpctl serve`."""

import asyncio
import functools
import os

from mcp import Client, StdioServerParameters
from mcp.client import session

from support.machine import MCPCTL, PATIENCE

both_eras = ("auto", "legacy")

# The SDK takes a server for an old one after ten seconds, which a busy machine can need for a start.
session.DISCOVER_TIMEOUT_SECONDS = PATIENCE


def client_of(*args, **options):
    parameters = StdioServerParameters(command=MCPCTL[0], args=[*MCPCTL[1:], *args], env=dict(os.environ))
    return Client(parameters, cache=None, **options)


def synchronous(test):
    @functools.wraps(test)
    def run(*args, **kwargs):
        asyncio.run(asyncio.wait_for(test(*args, **kwargs), PATIENCE))

    return run


async def names_of(client):
    return [tool.name for tool in (await client.list_tools()).tools]


async def text_of(client, tool, *, is_error=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error == is_error, result
    return result.content[0].text


async def until(condition):
    while not condition():
        await asyncio.sleep(0.02)
