"""The way to a remote host: the proxy and the certificate authorities that the person's variables name."""

import os
import ssl
from functools import cache
from typing import Any

import httpx2
from socksio import SOCKSError

from mcpctl.config.session_variables import EXTRA_CA_VARIABLES
from mcpctl.system import proxies
from mcpctl.system.proxies import Proxy

# Each running call holds a connection, and a full pool would keep back the answers that those calls wait for.
_NO_POOL_LIMIT = httpx2.Limits(max_connections=None, max_keepalive_connections=20)


class ProxyFailed(httpx2.TransportError):
    """Its text is for the user."""


class BadCaSetting(httpx2.TransportError):
    """Its text is for the user."""


def proxy_for(url: httpx2.URL) -> Proxy | None:
    return proxies.proxy_for(url.scheme, url.host, url.port)


@cache
def _authorities() -> tuple[ssl.SSLContext, list[str]]:
    """With the variables whose file cannot be read. Node goes on without those too."""
    try:
        context = httpx2.create_ssl_context()
    except OSError:
        raise BadCaSetting(
            f"SSL_CERT_FILE does not name a file of certificates: {os.getenv('SSL_CERT_FILE')}"
        ) from None
    unreadable = []
    for variable in filter(os.getenv, EXTRA_CA_VARIABLES):
        try:
            context.load_verify_locations(os.environ[variable])
        except OSError:
            unreadable.append(variable)
    return context, unreadable


def unreadable_ca_variables() -> list[str]:
    return _authorities()[1]


class _Routed(httpx2.AsyncBaseTransport):
    """httpx reads the variables too, but it fails on any that it does not like, and hides which it used."""

    def __init__(self) -> None:
        self._transports: dict[tuple[Proxy | None, str], httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        proxy = proxy_for(request.url)
        try:
            response = await self._transport(proxy, request.url.scheme).handle_async_request(request)
        except (httpx2.ProxyError, SOCKSError) as error:
            raise ProxyFailed(f"{proxy} did not connect to {request.url.host}: {error}") from None
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            if proxy and not _is_about_tls(error):
                raise ProxyFailed(f"cannot reach {proxy}") from None
            raise
        if proxy and response.status_code == 407:
            await response.aclose()
            raise ProxyFailed(f"{proxy} wants a user and a password (HTTP 407)")
        return response

    def _transport(self, proxy: Proxy | None, scheme: str) -> httpx2.AsyncHTTPTransport:
        if (proxy, scheme) not in self._transports:
            try:
                through = proxy and httpx2.Proxy(proxy.url)
            except (ValueError, httpx2.InvalidURL):
                raise ProxyFailed(f"{proxy} is not an http, https or socks5 address") from None
            if through and through.url.scheme == "https":
                through.ssl_context = _authorities()[0]
            # A plain address needs no certificates, which take a while to load.
            verify = _authorities()[0] if scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            self._transports[proxy, scheme] = httpx2.AsyncHTTPTransport(
                verify=verify, proxy=through or None, limits=_NO_POOL_LIMIT
            )
        return self._transports[proxy, scheme]

    async def aclose(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()


def _is_about_tls(error: BaseException | None) -> bool:
    return error is not None and (
        isinstance(error, ssl.SSLError) or _is_about_tls(error.__cause__ or error.__context__)
    )


def http_client(**options: Any) -> httpx2.AsyncClient:
    """For all that mcpctl sends, the requests of a login included."""
    return httpx2.AsyncClient(transport=_Routed(), **options)
