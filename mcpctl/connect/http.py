"""The streamable HTTP and legacy SSE transports, with the entry's headers and mcpctl's login."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from mcpctl.connect.evidence import MAX_MESSAGE_BYTES, TOO_BIG, Evidence
from mcpctl.connect.oauth.tokens import stored_auth
from mcpctl.connect.prepare import Prepared
from mcpctl.secrets.store import Vault


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: Any, evidence: Evidence) -> None:
        self._stream, self._evidence = stream, evidence

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > MAX_MESSAGE_BYTES:
                self._evidence.cut_off = TOO_BIG
                raise httpx2.ReadError(TOO_BIG)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


@asynccontextmanager
async def remote_transport(prepared: Prepared, vault: Vault, evidence: Evidence) -> AsyncIterator[Any]:
    url, is_sse = prepared.server.url or "", prepared.server.transport == "sse"

    async def observe(response: httpx2.Response) -> None:
        content_type = response.headers.get("content-type", "")
        if is_sse or response.request.method == "POST":  # Others are optional, and may be refused.
            evidence.http_status, evidence.content_type = response.status_code, content_type
        if "text/event-stream" not in content_type:
            response.stream = _Bounded(response.stream, evidence)

    auth = None if prepared.has_own_credentials else stored_auth(prepared, vault, evidence)

    def http_client(*_: Any, **__: Any) -> httpx2.AsyncClient:
        # The entry's timeouts bound each request, so reading has none of its own.
        timeout = httpx2.Timeout(max(30, prepared.startup_seconds), read=None)
        return httpx2.AsyncClient(
            headers=prepared.headers, auth=auth, timeout=timeout, event_hooks={"response": [observe]}
        )

    if is_sse:
        async with sse_client(
            url, auth=auth, httpx_client_factory=http_client, max_sse_event_size=MAX_MESSAGE_BYTES
        ) as streams:
            yield streams
    else:
        async with (
            http_client() as client,
            streamable_http_client(
                url, http_client=client, max_sse_event_size=MAX_MESSAGE_BYTES, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams
