"""Words the SDK's OAuth errors for a user: with the provider's explanation, and the key that helps."""

import re

from mcp.client.oauth import OAuthError, PreRegistrationRequiredError

from mcpctl import shell
from mcpctl.connect.prepared import Prepared
from mcpctl.errors import Failed

_LONGEST_QUOTE = 500
# The SDK's advice is for programmers, and stands in sentences of its own.
_FOR_PROGRAMMERS = re.compile(r"SDK|ServerSettings|OAuthApp|[a-z]Auth\b|\w=(?:\s|$|True|\.\.\.)|\w\(\)")

# By the SDK's reason: what is wrong, where its own words will not do, and what helps.
_KNOWN: dict[str, tuple[str | None, str | None]] = {
    "access_denied": ("it was denied, and nothing was stored", None),
    "unknown_state": (
        "the redirect has a wrong state, so it does not belong to this login",
        "Close the tabs of earlier logins, and log in again.",
    ),
    "metadata_not_found": (None, "If it takes a token instead, add it with -H."),
    "pkce_not_advertised": (
        None,
        "If it has S256 all the same, as Entra ID does: mcpctl set NAME oauth.assume_pkce=true",
    ),
    "issuer_mismatch": (None, "If both are that provider's: mcpctl set NAME oauth.allow_other_issuer=true"),
    "resource_mismatch": (
        "the server's metadata is for another resource than its url",
        "If that is right, as with an app id, name the resource that the server's owner gives you: "
        "mcpctl set NAME oauth_resource=RESOURCE",
    ),
    "insecure_server_url": (None, "A login needs https://, except on this machine."),
    "settings_changed": ("the entry's OAuth settings have changed", "Run: mcpctl login NAME"),
}


def failure_of(error: OAuthError, prepared: Prepared, lead: str) -> Failed:
    problem, hint = _KNOWN.get(error.reason, (None, None))
    if isinstance(error, PreRegistrationRequiredError):
        problem, hint = _not_registered(error)
    problem = problem or prepared.redactor.text(for_users(str(error)))
    return Failed(
        f"{lead}: {problem}{providers_words(error, prepared)}",
        hint and hint.replace("NAME", shell.quote(prepared.name)),
    )


def for_users(text: str) -> str:
    sentences = [each for each in text[:2000].split(". ") if not _FOR_PROGRAMMERS.search(each)]
    return ". ".join(sentences) or "the provider and the entry's OAuth keys do not fit together"


def providers_words(error: OAuthError, prepared: Prepared) -> str:
    """To follow a message."""
    said = " ".join(prepared.redactor.text(error.description or "").split())
    return f". The provider says: {said[:_LONGEST_QUOTE]}" if said else ""


def _not_registered(error: PreRegistrationRequiredError) -> tuple[str, str]:
    if error.response is not None and error.response.status_code in (401, 403):
        return (
            f"{error.issuer} does not admit mcpctl as a client (HTTP {error.response.status_code})",
            "Some providers admit only the clients that they list. Sync the server, and log in from such a "
            "client. If the provider gave you a client id: mcpctl set NAME oauth.client_id=ID",
        )
    return (
        f"{error.issuer} does not let clients register themselves",
        "Register one there with the redirect http://127.0.0.1:PORT/callback, and then: "
        "mcpctl set NAME oauth.client_id=ID oauth.callback_port=PORT",
    )
