"""Waits on loopback for the browser's redirect. The SDK's listener would pass over one with a wrong state."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from urllib.parse import parse_qs, urlsplit

from mcpctl.errors import Failed

_PAGE = b"HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\nYou can close this tab. mcpctl says how it went."
_NOT_FOUND = b"HTTP/1.0 404 Not Found\r\n\r\n"


def can_listen_at(redirect: str) -> bool:
    url = urlsplit(redirect)
    return url.scheme == "http" and url.hostname in ("127.0.0.1", "::1", "localhost") and url.port is not None


@asynccontextmanager
async def listening_at(redirect: str) -> AsyncIterator[tuple[str, "asyncio.Future[str]"]]:
    """Gives the redirect with a free port in place of 0, and the address that the browser comes back to."""
    url, answer = urlsplit(redirect), asyncio.Future[str]()

    async def respond(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(OSError, ValueError, EOFError, asyncio.LimitOverrunError):
                _, target, _ = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split(" ", 2)
                is_answer = not parse_qs(urlsplit(target).query).keys().isdisjoint(["code", "error", "state"])
                writer.write(_PAGE if is_answer else _NOT_FOUND)
                if is_answer and not answer.done():
                    answer.set_result(f"http://{url.netloc}{target}")
        finally:
            writer.close()

    # Each address of `localhost` would get another free port.
    host = "127.0.0.1" if (url.hostname, url.port) == ("localhost", 0) else url.hostname
    try:
        server = await asyncio.start_server(respond, host, url.port)
    except OSError:
        raise Failed(
            f"cannot wait for the redirect at {url.netloc}",
            "Stop the program that has that port, or log in with --no-browser.",
        ) from None
    try:
        netloc = f"{url.netloc.rpartition(':')[0]}:{server.sockets[0].getsockname()[1]}"
        yield url._replace(netloc=netloc).geturl(), answer
    finally:
        server.close()  # Without a wait, since a browser keeps spare connections open.
