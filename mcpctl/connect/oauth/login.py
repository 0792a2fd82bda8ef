"""Logging in and out. Nothing is stored until a login has succeeded."""

import secrets
import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

import anyio
from mcp.client.oauth import (
    AuthorizationFailedError,
    InMemoryOAuthStore,
    OAuthError,
    OAuthSteps,
    PendingAuthorization,
    PreRegistrationRequiredError,
    ServerSettings,
    StoreKey,
    UserAuth,
    authorize_in_browser,
)

from mcpctl.config.model import OAuth
from mcpctl.connect.diagnose import network_cause
from mcpctl.connect.oauth.tokens import VaultStore, auth_for, sealed_item, settings_for, url_item
from mcpctl.connect.prepare import Prepared
from mcpctl.connect.runtime import in_background, leaves
from mcpctl.errors import BadUsage, Failed, Invalid, McpctlError, Refused
from mcpctl.formats.values import Table
from mcpctl.secrets.store import Vault

_PASTE_PORT = 53682  # Nothing listens there. The browser only has to show the address.
_REVOKE_SECONDS = 10


@dataclass(frozen=True)
class LoginRequest:
    scopes: list[str] | None
    client_credentials: bool
    use_browser: bool
    seconds: float
    open_url: Callable[[str], None]
    ask_for_redirect: Callable[[str], str]


class _Recording(InMemoryOAuthStore):
    def __init__(self) -> None:
        super().__init__()
        self.lifetimes: dict[StoreKey, int | None] = {}

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None
    ) -> bool:
        if key.kind != "pending_authorization":
            self.lifetimes[key] = ttl
        return await super().compare_and_set(key, expected, value, ttl)


class _Steps(OAuthSteps):
    """Learns the authorization URL, which the SDK's browser flow does not hand out."""

    url = ""

    async def start_authorization(self, *args: Any, **params: Any) -> PendingAuthorization:
        pending = await super().start_authorization(*args, **params)
        self.url = pending.url
        return pending


async def log_in(prepared: Prepared, place: str, vault: Vault, request: LoginRequest) -> list[str]:
    """Returns the granted scopes. `place` is the project that declares the server, or empty."""
    vault.require_usable()
    store = _Recording()
    try:
        login = await _describe(prepared, vault, request)
        granted = await _authorize(prepared, login, store, request)
    except Exception as error:
        raise _explain(next(leaves(error)), prepared) from None
    key = prepared.login_key
    values = {item: value for item in store.lifetimes if (value := await store.get(item))}
    with vault.update() as stored:
        names = {*map(tuple, stored["logins"].get(key, {}).get("names", [])), (place, prepared.name)}
        _drop(stored, key)
        stored["logins"][key] = login | {"names": sorted(names)}
        stored["oauth"][url_item(key)] = sealed_item(vault, stored, key, prepared.server.url or "")
        for item, value in values.items():
            stored["oauth"][str(item)] = sealed_item(vault, stored, key, value, store.lifetimes[item])
    return granted


async def _describe(prepared: Prepared, vault: Vault, request: LoginRequest) -> Table:
    oauth = prepared.server.oauth or OAuth()
    login: Table = {"scopes": request.scopes or prepared.server.scopes or None}
    if request.client_credentials and not (oauth.client_id and oauth.client_secret):
        raise BadUsage(
            "--client-credentials needs oauth.client_id and oauth.client_secret in the entry",
            "Add it with --oauth-client-id ID --oauth-client-secret '${VAR}'.",
        )
    if oauth.client_id:
        found = await auth_for(
            prepared.server.url or "", InMemoryOAuthStore(), {}, ServerSettings()
        ).discover()
        issuer, earlier = found.authorization_server.issuer, vault.logins.get(prepared.login_key, {})
        if earlier.get("client_id") == oauth.client_id and earlier["issuer"] != issuer:
            raise Refused(
                f"the client belongs to {earlier['issuer']}, and the server now names {issuer}",
                f"If that is right, first run: mcpctl logout {shlex.quote(prepared.name)}",
            )
        login |= {"client_id": oauth.client_id, "issuer": issuer}
        if request.client_credentials:
            login |= {"client_credentials": True, "scopes": login["scopes"] or list(found.scopes)}
    return login


def _redirect(oauth: OAuth, *, listening: bool) -> str:
    port = oauth.callback_port or (0 if listening else _PASTE_PORT)
    if oauth.callback_url:
        parts = urlsplit(oauth.callback_url)
        needs_port = parts.scheme == "http" and parts.port is None and oauth.callback_port
        return parts._replace(netloc=f"{parts.netloc}:{port}").geturl() if needs_port else oauth.callback_url
    # The hash tells authorization servers apart. A pre-registered client is bound to one already.
    is_registered = oauth.client_id and oauth.callback_port
    return f"http://127.0.0.1:{port}/{'' if is_registered else '{issuer_hash}/'}callback"


async def _authorize(prepared: Prepared, login: Table, store: _Recording, request: LoginRequest) -> list[str]:
    settings, steps = settings_for(login, prepared), _Steps()
    redirect = _redirect(prepared.server.oauth or OAuth(), listening=request.use_browser)
    if not request.client_credentials:
        is_fixed = "{issuer_hash}" not in redirect
        settings = replace(settings, redirect_uri=redirect, allow_fixed_redirect_uri=is_fixed)
    auth = auth_for(prepared.server.url or "", store, login, settings, steps)

    async def open_url(_: str) -> None:
        await in_background(lambda: request.open_url(steps.url))

    if request.client_credentials:
        await auth.get_access_token()
    elif request.use_browser and redirect.startswith("http://") and urlsplit(redirect).port is not None:
        await authorize_in_browser(auth, open_url=open_url, timeout=request.seconds)
    else:
        await _authorize_by_paste(auth, request)
    return list((await auth.status()).scopes)


async def _authorize_by_paste(auth: UserAuth, request: LoginRequest) -> None:
    session = secrets.token_hex(16)
    started = await auth.start_authorization(session_id=session)
    pasted = ""
    with anyio.move_on_after(request.seconds):
        pasted = await in_background(lambda: request.ask_for_redirect(started.url))
    if "?" not in pasted:
        raise Failed("no redirect address was given", "Paste the whole address, with its ?code=... part.")
    await auth.finish_authorization(pasted.strip(), session_id=session)


def _explain(error: BaseException, prepared: Prepared) -> BaseException:
    if isinstance(error, PreRegistrationRequiredError):
        return Failed(
            f"{error.issuer} does not let clients register themselves",
            "Register one there with the redirect http://127.0.0.1:PORT/callback, then add the server with "
            "--oauth-client-id ID --oauth-callback-port PORT.",
        )
    if isinstance(error, AuthorizationFailedError) and error.reason == "access_denied":
        return Failed("the login was denied, and nothing was stored")
    if isinstance(error, OAuthError):
        if cause := network_cause(error, prepared):
            return Failed(*cause)
        hint = (
            "If it takes a token instead, add it with -H." if error.reason == "metadata_not_found" else None
        )
        return Failed(f"the login failed: {prepared.redactor.text(str(error))}", hint)
    if isinstance(error, ValueError):
        return Invalid(
            f"the OAuth settings of '{prepared.name}' cannot be used: {prepared.redactor.text(str(error))}"
        )
    return error


def _drop(stored: Table, key: str) -> None:
    stored["logins"].pop(key, None)
    stored["oauth"] = {name: item for name, item in stored["oauth"].items() if item["login"] != key}


async def log_out(key: str, prepared: Prepared | None, vault: Vault) -> bool:
    """Returns whether the tokens were revoked. They are forgotten in any case."""
    stored, revoked = vault.read(), False
    try:
        with suppress(McpctlError, OAuthError, KeyError), anyio.move_on_after(_REVOKE_SECONDS):
            url, login = vault.unseal(stored, stored["oauth"][url_item(key)]["value"]), stored["logins"][key]
            revoked = await auth_for(
                url, VaultStore(vault, key), login, settings_for(login, prepared)
            ).delete_tokens()
    finally:
        with vault.update(sealing=False) as stored:
            _drop(stored, key)
    return revoked
