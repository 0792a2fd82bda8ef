"""Sends a header command's headers, and runs it again when the server no longer takes them."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

import httpx2
from mcp.client.oauth import OAuthError

from mcpctl.connect.headers import HeaderCommand
from mcpctl.connect.runtime import in_background
from mcpctl.errors import McpctlError


class HeaderAuth(httpx2.Auth):
    def __init__(self, command: HeaderCommand, login: httpx2.Auth | None) -> None:
        """The command may give a proxy's credential, and the server behind it want a `login` too."""
        self._command, self._login = command, login or httpx2.Auth()
        self._renewing = asyncio.Lock()

    async def async_auth_flow(
        self, request: httpx2.Request
    ) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        await request.aread()
        async with aclosing(self._login.async_auth_flow(request)) as login:
            request = await anext(login)
            while True:
                request.headers.update(sent := self._command.headers)
                response = yield request
                if response.status_code == 401 and await self._has_others_than(sent):
                    request.headers.update(self._command.headers)
                    response = yield request
                try:
                    request = await login.asend(response)
                except StopAsyncIteration:
                    return

    async def _has_others_than(self, sent: dict[str, str]) -> bool:
        async with self._renewing:
            if self._command.headers is sent:  # Else another request has just run it.
                try:
                    await in_background(self._command.run)
                except McpctlError as error:
                    raise OAuthError() from error  # Any other kind would end the connection's other requests.
        return self._command.headers != sent
