"""Says in a user's words why a server failed."""

import re
import shlex
import signal
import socket
import ssl
from collections.abc import Iterator
from http.client import responses

import httpx2
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from pydantic import ValidationError

from mcpctl.connect.evidence import Evidence
from mcpctl.connect.prepare import Prepared
from mcpctl.connect.repairs import NOT_MCP
from mcpctl.connect.runtime import leaves
from mcpctl.errors import Failed, LoginNeeded, McpctlError

_TAIL_LINES = 10
_LONGEST_LINE = 300
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class NoAnswer(Exception):
    def __init__(self, seconds: float, setting: str) -> None:
        self.seconds, self.setting = seconds, setting


def causes(error: BaseException) -> Iterator[BaseException]:
    for leaf in leaves(error):
        yield leaf
        inner = leaf.__cause__ or (None if isinstance(leaf, MCPError | NoAnswer) else leaf.__context__)
        if inner and not isinstance(leaf, McpctlError):
            yield from causes(inner)


def quoted_lines(content: bytes, prepared: Prepared) -> list[str]:
    text = prepared.redactor.known(_COLOUR.sub("", content.decode(errors="replace")))
    lines = [line.rstrip() for line in text.splitlines() if line.strip()][-_TAIL_LINES:]
    return [prepared.redactor.text(line[: _LONGEST_LINE * 4])[:_LONGEST_LINE] for line in lines]


def noise_warning(prepared: Prepared, evidence: Evidence) -> str | None:
    if evidence.noise is None:
        return None
    first = "".join(quoted_lines(evidence.noise, prepared)[:1])[:80]
    return f"wrote text to stdout that is no MCP message: '{first}'"


def explain(error: BaseException, prepared: Prepared, evidence: Evidence) -> McpctlError:
    found = list(causes(error))
    for cause in found:
        if isinstance(cause, McpctlError):
            return cause
        if isinstance(cause, AuthorizationRequiredError):
            return _login_needed(cause, prepared, evidence)
    if isinstance(found[0], OAuthError):
        return Failed(f"the login could not be used: {prepared.redactor.text(str(found[0]))}")
    message, hint = (
        _process_cause(prepared, evidence)
        or network_cause(error, prepared)
        or _other_cause(found, prepared, evidence)
    )
    return Failed(prepared.redactor.known(message), hint, quoted_lines(evidence.stderr, prepared))


def _login_needed(error: AuthorizationRequiredError, prepared: Prepared, evidence: Evidence) -> LoginNeeded:
    command = f"mcpctl login {shlex.quote(prepared.name)}"
    if error.challenge and error.challenge.insufficient_scope:
        scopes = dict.fromkeys([*evidence.login_scopes, *error.challenge.scopes])
        command += f" --scopes {shlex.quote(','.join(scopes))}" if scopes else ""
        return LoginNeeded("the login lacks a scope (HTTP 403)", f"Run: {command}")
    message = "needs a login (HTTP 401)" if error.response else "the login has expired"
    return LoginNeeded(message, f"Run: {command}")


Cause = tuple[str, str | None]


def _process_cause(prepared: Prepared, evidence: Evidence) -> Cause | None:
    if evidence.cut_off:
        return f"{evidence.cut_off}, and was cut off", None
    code = evidence.exit_code
    if code is None:
        return None
    how = f"exited with code {code}" if code >= 0 else f"was killed ({signal.strsignal(-code)})"
    how += "" if evidence.is_ready else " before it answered"
    noise = None if evidence.is_ready else noise_warning(prepared, evidence)
    return f"{how}, and {noise}" if noise else how, None


def network_cause(error: BaseException, prepared: Prepared) -> Cause | None:
    found = list(causes(error))
    for cause in found:
        if isinstance(cause, ConnectionRefusedError):
            return f"connection refused by {prepared.label}", "Is the server running, and on that port?"
        if isinstance(cause, socket.gaierror):
            return f"cannot find the host of {prepared.label}", "Check its name, and your network."
        if isinstance(cause, ssl.SSLError):
            if reason := getattr(cause, "verify_message", None):
                return f"TLS failed with {prepared.label}: {reason}", "For a private CA, set SSL_CERT_FILE."
            return f"TLS failed with {prepared.label}: {cause.reason}", "Does that port speak plain http://?"
    for cause in found:
        if isinstance(cause, httpx2.TransportError):
            return f"the connection to {prepared.label} failed: {str(cause) or type(cause).__name__}", None
    return None


def _http_cause(prepared: Prepared, evidence: Evidence) -> Cause | None:
    status = evidence.http_status or 0
    if status < 300:
        is_page = "html" in evidence.content_type
        return (
            (f"{prepared.label} is a web page, not an MCP endpoint", "Check the URL's path.")
            if is_page
            else None
        )
    other = (
        "--transport http" if prepared.server.transport == "sse" else "--transport sse, for an older server"
    )
    hint = None
    if status in (401, 403):
        hint = "The server rejected the entry's credentials. Check its headers and their variables."
    elif status in (404, 405):
        hint = f"Check the URL's path, or add it with {other}."
    elif status < 400:
        hint = "Redirects to another host are not followed. Put the final URL into the entry."
    return f"HTTP {status} {responses.get(status, '')} from {prepared.label}", hint


def _other_cause(found: list[BaseException], prepared: Prepared, evidence: Evidence) -> Cause:
    first = found[0]
    if isinstance(first, NoAnswer):
        message = f"no answer within {first.seconds:g} s (timed out)"
        if not evidence.is_ready and (noise := noise_warning(prepared, evidence)):
            return f"{noise}, and gave {message}", "A stdio server must log to stderr."
        return message, f"If it is only slow, raise {first.setting}."
    if cause := _http_cause(prepared, evidence):
        return cause
    if isinstance(first, ConnectionClosedError):
        return "closed the connection", None
    if isinstance(first, ValidationError):
        return f"{NOT_MCP}, at '{'.'.join(map(str, first.errors()[0]['loc'][:2]))}'", None
    if NOT_MCP in str(first) or "errors.pydantic.dev" in str(first):  # The SDK quotes its parser.
        return NOT_MCP, None
    text = prepared.redactor.text(str(first)[:2000]) or type(first).__name__
    return f"answered with an error: {text}" if isinstance(first, MCPError) else text, None
