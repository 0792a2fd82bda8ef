"""Says in a user's words why a request to a remote server failed."""

from http.client import responses

import httpx2
from mcp.client.oauth import AuthorizationRequiredError, OAuthError

from mcpctl.connect.channel import Rejected
from mcpctl.connect.network_causes import causes_of, network_cause, route
from mcpctl.connect.oauth.failures import failure_of, providers_words
from mcpctl.connect.prepared import Prepared
from mcpctl.connect.rpc import RpcError
from mcpctl.connect.wire import decode
from mcpctl.errors import Failed, LoginNeeded, McpctlError
from mcpctl.shell import mcpctl

_LONGEST_QUOTE = 300


def explain(error: BaseException, prepared: Prepared, login_scopes: list[str]) -> McpctlError:
    """`login_scopes` are those that the login has, or asked for."""
    found = list(causes_of(error))
    for cause in found:
        if isinstance(cause, McpctlError):
            return cause
        if isinstance(cause, AuthorizationRequiredError):
            return _login_needed(cause, prepared, login_scopes)
    if isinstance(found[0], OAuthError):
        lead, network = "the login could not be used", network_cause(error, prepared)
        return (
            Failed(f"{lead}: {network[0]}", network[1]) if network else failure_of(found[0], prepared, lead)
        )
    text = prepared.redactor.text(str(found[0])[:2000]) or type(found[0]).__name__
    message, hint = network_cause(error, prepared) or (text, None)
    return Failed(prepared.redactor.known(message), hint)


def _login_needed(error: AuthorizationRequiredError, prepared: Prepared, had: list[str]) -> LoginNeeded:
    if error.challenge and error.challenge.insufficient_scope:
        fix = mcpctl("login", prepared.name, scopes=",".join(dict.fromkeys([*had, *error.challenge.scopes])))
        return LoginNeeded("the login lacks a scope (HTTP 403)", "Run:", fix=fix)
    message = "needs a login (HTTP 401)" if error.response else "the login has expired"
    return LoginNeeded(message + providers_words(error, prepared), "Run:", fix=mcpctl("login", prepared.name))


def is_web_page(response: httpx2.Response) -> bool:
    return "html" in response.headers.get("content-type", "")


def rejection(response: httpx2.Response, prepared: Prepared) -> Rejected:
    """For a response that has been read, and has a status other than success or is a web page."""
    status = response.status_code
    if response.is_success:
        return Rejected(f"{prepared.label} is a web page, not an MCP endpoint", "Check the URL's path.")
    errors = [each["error"] for each in decode(response.content) if isinstance(each.get("error"), dict)]
    answer = RpcError(errors[0]) if errors else None
    said = " ".join(
        (str(answer) if answer else "" if is_web_page(response) else response.text)[:2000].split()
    )
    message = f"HTTP {status} {responses.get(status, '')} from {prepared.label}{route(prepared)}"
    if said and said != responses.get(status):
        message += f": {prepared.redactor.text(said)[:_LONGEST_QUOTE]}"
    error = Rejected(message, _status_hint(status, prepared))
    error.status, error.answer, error.said = status, answer, said
    return error


def _status_hint(status: int, prepared: Prepared) -> str | None:
    if status in (401, 403) and prepared.header_command:
        return "The server rejected the entry's credentials. Check what its header command prints."
    if status in (401, 403):
        return "The server rejected the entry's credentials. Check its headers and their variables."
    if status in (404, 405):
        is_sse = prepared.server.transport == "sse"
        other = "--transport http" if is_sse else "--transport sse, for an older server"
        return f"Check the URL's path, or add it with {other}."
    if status < 400:
        return "Redirects to another host are not followed. Put the final URL into the entry."
    return None
