"""Why a connection failed, in a user's words."""

import socket
import ssl
from collections.abc import Iterator

import httpx2

from mcpctl.connect.network import BadCaSetting, ProxyFailed, proxy_for, unreadable_ca_variables
from mcpctl.connect.prepared import Prepared
from mcpctl.connect.runtime import leaves
from mcpctl.errors import McpctlError

Cause = tuple[str, str | None]


def causes_of(error: BaseException) -> Iterator[BaseException]:
    for leaf in leaves(error):
        yield leaf
        if (inner := leaf.__cause__ or leaf.__context__) and not isinstance(leaf, McpctlError):
            yield from causes_of(inner)


def network_cause(error: BaseException, prepared: Prepared) -> Cause | None:
    found, label = list(causes_of(error)), prepared.label
    for cause in found:
        if isinstance(cause, ProxyFailed):
            return str(cause), "Check that proxy and its variable, or list the server's host in NO_PROXY."
        if isinstance(cause, BadCaSetting):
            return str(cause), None
        if isinstance(cause, ConnectionRefusedError):
            return f"connection refused by {label}", "Is the server running, and on that port?"
        if isinstance(cause, socket.gaierror):
            return f"cannot find the host of {label}", "Check its name, and your network."
        if isinstance(cause, ssl.SSLError):
            if reason := getattr(cause, "verify_message", None):
                return f"TLS failed with {label}{route(prepared)}: {reason}", _ca_hint()
            return (
                f"TLS failed with {label}{route(prepared)}: {cause.reason}",
                "Does that port speak plain http://?",
            )
    for cause in found:
        if isinstance(cause, httpx2.TransportError):
            reason = str(cause) or type(cause).__name__
            return f"the connection to {label}{route(prepared)} failed: {reason}", None
    return None


def _ca_hint() -> str:
    if unreadable := unreadable_ca_variables():
        return f"{unreadable[0]} does not name a file of certificates."
    return "For a private CA, set NODE_EXTRA_CA_CERTS or SSL_CERT_FILE."


def route(prepared: Prepared) -> str:
    """Words to follow a failure that a proxy may have caused."""
    try:
        proxy = proxy_for(httpx2.URL(prepared.server.url or ""))
    except httpx2.InvalidURL:
        return ""
    return f" through {proxy}" if proxy else ""
