"""Words the SDK's OAuth errors for a user: with the provider's explanation, and the key that helps."""

import re
from typing import NamedTuple

from mcp.client.oauth import OAuthError, PreRegistrationRequiredError

from mcpctl.connect.prepared import Prepared
from mcpctl.errors import Failed
from mcpctl.shell import mcpctl

_LONGEST_QUOTE = 500
# The SDK's advice is for programmers, and stands in sentences of its own.
_FOR_PROGRAMMERS = re.compile(r"SDK|ServerSettings|OAuthApp|[a-z]Auth\b|\w=(?:\s|$|True|\.\.\.)|\w\(\)")


class _Known(NamedTuple):
    what: str | None = None  # Where the SDK's own words will not do.
    hint: str | None = None
    command: str = ""  # It follows the hint: one of ours, and its arguments after the server's name.


_BY_REASON = {
    "access_denied": _Known("it was denied, and nothing was stored"),
    "unknown_state": _Known(
        "the redirect has a wrong state, so it does not belong to this login",
        "Close the tabs of earlier logins, and log in again.",
    ),
    "metadata_not_found": _Known(None, "If it takes a token instead, add it with -H."),
    "pkce_not_advertised": _Known(
        None, "If it has S256 all the same, as Entra ID does:", "set oauth.assume_pkce=true"
    ),
    "issuer_mismatch": _Known(None, "If both are that provider's:", "set oauth.allow_other_issuer=true"),
    "resource_mismatch": _Known(
        "the server's metadata is for another resource than its url",
        "If that is right, as with an app id, name the resource that the server's owner gives you:",
        "set oauth_resource=RESOURCE",
    ),
    "insecure_server_url": _Known(None, "A login needs https://, except on this machine."),
    "settings_changed": _Known("the entry's OAuth settings have changed", "Run:", "login"),
}


def failure_of(error: OAuthError, prepared: Prepared, lead: str) -> Failed:
    what, hint, command = _BY_REASON.get(error.reason, _Known())
    if isinstance(error, PreRegistrationRequiredError):
        what, hint, command = _not_registered(error)
    what = what or prepared.redactor.text(for_users(str(error)))
    verb, _, arguments = command.partition(" ")
    fix = mcpctl(verb, prepared.name, *arguments.split()) if verb else None
    return Failed(f"{lead}: {what}{providers_words(error, prepared)}", hint, fix=fix)


def for_users(text: str) -> str:
    sentences = [each for each in text[:2000].split(". ") if not _FOR_PROGRAMMERS.search(each)]
    return ". ".join(sentences) or "the provider and the entry's OAuth keys do not fit together"


def providers_words(error: OAuthError, prepared: Prepared) -> str:
    """To follow a message."""
    said = " ".join(prepared.redactor.text(error.description or "").split())
    return f". The provider says: {said[:_LONGEST_QUOTE]}" if said else ""


def _not_registered(error: PreRegistrationRequiredError) -> _Known:
    if error.response is not None and error.response.status_code in (401, 403):
        return _Known(
            f"{error.issuer} does not admit mcpctl as a client (HTTP {error.response.status_code})",
            "Some providers admit only the clients that they list. Sync the server, and log in from such a "
            "client. If the provider gave you a client id:",
            "set oauth.client_id=ID",
        )
    return _Known(
        f"{error.issuer} does not let clients register themselves",
        "Register one there with the redirect http://127.0.0.1:PORT/callback, and then:",
        "set oauth.client_id=ID oauth.callback_port=PORT",
    )
