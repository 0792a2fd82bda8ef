"""The HTTP proxy that is a confined program's only way to the network."""

import asyncio
import base64
import os
import re
import socket
from asyncio import StreamReader, StreamWriter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from mcpctl.config.hosts import ANY, Host, is_listed, parse_host, plain_address

_REQUEST = re.compile(
    r"CONNECT (?P<tunnel>\S+:\d+) \S+|(?P<verb>\w+) (?i:http)://(?P<host>[^/?#\s]+)(?P<rest>\S* \S+)"
)
_OF_ONE_HOP = re.compile(r"(?i)(?:host|connection|keep-alive|proxy-[\w-]+)\s*:")
_END = b"\r\n\r\n"
_CHUNK_BYTES = 2**16
_MOST_CONNECTIONS = 128  # Each takes two of mcpctl's files, which the other servers need too.
_HEAD_SECONDS, _CONNECT_SECONDS, _PAUSE_SECONDS = 60, 15, 0.1


class Hosts(NamedTuple):
    allowed: Sequence[str]
    denied: Sequence[str] = ()
    is_for_an_index: bool = False  # A listed name may then lead to this machine.

    @property
    def need_no_proxy(self) -> bool:
        return ANY in self.allowed and not (self.denied or self.is_for_an_index)


class _Denied(Exception):
    def __init__(self, host: Host) -> None:
        self.host = host


class Proxy:
    def __init__(self, hosts: Hosts, env: Mapping[str, str], on_denial: Callable[[Host], None]) -> None:
        """`env` may name a proxy of the user's, which this one then goes through."""
        self.let_through: set[Host] = set()  # Kept only for an index.
        self.hosts, self._env, self._on_denial = hosts, env, on_denial
        self.on_failure: Callable[[str], None] = lambda why: None  # Of a host that is allowed.
        self._connections: set[asyncio.Task[None]] = set()

    async def serve(self, listener: socket.socket) -> None:
        """Until it is cancelled."""
        loop, slots = asyncio.get_running_loop(), asyncio.Semaphore(_MOST_CONNECTIONS)
        listener.setblocking(False)
        try:
            while await slots.acquire():
                try:
                    connection, _ = await loop.sock_accept(listener)
                except OSError:  # It may be out of files for a moment.
                    await asyncio.sleep(_PAUSE_SECONDS)
                    slots.release()
                    continue
                self._connections.add(task := asyncio.create_task(self._answer(connection)))
                task.add_done_callback(self._connections.discard)
                task.add_done_callback(lambda _: slots.release())
        finally:
            for task in self._connections:
                task.cancel()

    async def _answer(self, connection: socket.socket) -> None:
        reader, writer = await asyncio.open_connection(sock=connection)
        with closing(writer), suppress(OSError, EOFError, asyncio.LimitOverrunError):
            async with asyncio.timeout(_HEAD_SECONDS):
                first, *headers = await _head(reader)
            request = _REQUEST.fullmatch(first)
            host = request and parse_host(request["tunnel"] or request["host"])
            if not (request and host) or ANY in host.name:
                writer.write(_refusal(400, "Not a request for a proxy"))
                return
            host = host._replace(port=host.port or 80)
            try:
                far_reader, far_writer = await self._reach(host, "https" if request["tunnel"] else "http")
            except _Denied as denial:
                self._on_denial(denial.host)
                writer.write(_refusal(403, f"The sandbox of mcpctl does not allow {denial.host}"))
                return
            except (OSError, EOFError, ValueError) as error:
                number = getattr(error, "errno", None) or 0  # That of a failed lookup is negative.
                why = (
                    f"cannot reach {host}: {os.strerror(number) if number > 0 else str(error) or 'no answer'}"
                )
                self.on_failure(why)
                writer.write(_refusal(502, f"The proxy of mcpctl {why}"))
                return
            with closing(far_writer):
                if request["tunnel"]:
                    writer.write(b"HTTP/1.1 200 OK" + _END)
                else:
                    line = f"{request['verb']} /{request['rest'].removeprefix('/')}"
                    far_writer.write(_for_one_request(line, headers, f"Host: {request['host']}"))
                sending = asyncio.create_task(_copy(reader, far_writer))
                try:
                    if not request["tunnel"]:
                        await _pass_on_the_head(far_reader, writer)
                    await _copy(far_reader, writer)
                finally:
                    sending.cancel()

    async def _reach(self, host: Host, scheme: str) -> tuple[StreamReader, StreamWriter]:
        from mcpctl.system.proxies import proxy_for

        if is_listed(host, self.hosts.denied) or not is_listed(host, self.hosts.allowed):
            raise _Denied(host)
        if self.hosts.is_for_an_index:
            self.let_through.add(host)
        if not _names_this_machine(host) and (outer := proxy_for(scheme, host.name, host.port, self._env)):
            return await _through(outer.url, host)
        # The name is looked up once, and the address that was judged is the one that is used.
        found = await asyncio.get_running_loop().getaddrinfo(host.name, host.port, type=socket.SOCK_STREAM)
        addresses = [Host(plain_address(str(each[4][0])), host.port) for each in found]
        failure: Exception = _Denied(addresses[0])
        for address in [each for each in addresses if self._may_lead_to(host, each)]:
            try:
                async with asyncio.timeout(_CONNECT_SECONDS):
                    return await asyncio.open_connection(address.name, address.port)
            except OSError as error:
                failure = error
        raise failure

    def _may_lead_to(self, host: Host, address: Host) -> bool:
        """Whoever owns a listed name could point it at this machine, or at a cloud's metadata."""
        allowed, denied, is_for_an_index = self.hosts
        found = ip_address(address.name)
        is_local = found.is_loopback or found.is_link_local or found.is_unspecified
        is_meant = is_for_an_index or _names_this_machine(host) or is_listed(address, allowed)
        return not is_listed(address, denied) and (is_meant or not is_local)


def _names_this_machine(host: Host) -> bool:
    with suppress(ValueError):
        return ip_address(host.name).is_loopback
    return host.name.rpartition(".")[2] == "localhost"


async def _through(proxy: str, host: Host) -> tuple[StreamReader, StreamWriter]:
    parts = urlsplit(proxy)
    if parts.scheme not in ("http", "https"):
        raise ValueError(f"a sandbox cannot use your {parts.scheme} proxy")
    is_tls = parts.scheme == "https"
    reader, writer = await asyncio.open_connection(
        parts.hostname, parts.port or (443 if is_tls else 80), ssl=is_tls
    )
    lines = [f"CONNECT {host} HTTP/1.1", f"Host: {host}"]
    if parts.username:
        login = unquote(f"{parts.username}:{parts.password or ''}")
        lines.append(f"Proxy-Authorization: Basic {base64.b64encode(login.encode()).decode()}")
    writer.write("\r\n".join(lines).encode() + _END)
    status = (await _head(reader))[0].partition(" ")[2]
    if not status.startswith("2"):
        writer.close()
        raise ValueError(f"your proxy answered {status[:3]}")
    return reader, writer


async def _head(reader: StreamReader) -> list[str]:
    return (await reader.readuntil(_END)).removesuffix(_END).decode("latin-1").split("\r\n")


def _for_one_request(first: str, headers: list[str], *more: str) -> bytes:
    """On a connection that stayed open, a request for another host would go to this one."""
    kept = [each for each in headers if not _OF_ONE_HOP.match(each)]
    return "\r\n".join([first, *more, *kept, "Connection: close"]).encode("latin-1") + _END


async def _pass_on_the_head(reader: StreamReader, writer: StreamWriter) -> None:
    while (head := await _head(reader))[0].partition(" ")[2].startswith("1"):  # Such as 100 Continue.
        writer.write("\r\n".join(head).encode("latin-1") + _END)
    writer.write(_for_one_request(head[0], head[1:]))


def _refusal(status: int, reason: str) -> bytes:
    """Python shows the reason, and curl the body."""
    reason = re.sub(r"[^ -~]", "?", reason)
    head = _for_one_request(f"HTTP/1.1 {status} {reason}", [f"Content-Length: {len(reason)}"])
    return head + reason.encode()


async def _copy(reader: StreamReader, writer: StreamWriter) -> None:
    with suppress(OSError):
        while chunk := await reader.read(_CHUNK_BYTES):
            writer.write(chunk)
            await writer.drain()
        if writer.can_write_eof():
            writer.write_eof()
