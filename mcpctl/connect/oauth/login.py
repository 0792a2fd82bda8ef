"""Logging in and out. Nothing is stored until a login has succeeded."""

import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

import anyio
from mcp.client.oauth import AuthorizationRequest, InMemoryOAuthStore, OAuthError, StoreKey

from mcpctl.config.model import OAuth
from mcpctl.connect.network_causes import network_cause
from mcpctl.connect.oauth.callback import can_listen_at, listening_at
from mcpctl.connect.oauth.failures import failure_of, for_users
from mcpctl.connect.oauth.steps import LoginSteps
from mcpctl.connect.oauth.tokens import (
    VaultStore,
    auth_for,
    metadata_url,
    sealed_item,
    settings_for,
    url_item,
)
from mcpctl.connect.prepared import Prepared
from mcpctl.connect.runtime import first_of, in_background, leaves
from mcpctl.errors import BadUsage, Failed, Invalid, McpctlError, Refused
from mcpctl.formats.values import Table
from mcpctl.secrets.vault import Vault, drop_login
from mcpctl.shell import mcpctl
from mcpctl.store.transaction import StateUpdate

_PASTE_PORT = 53682  # Nothing listens there. The browser only has to show the address.
_REVOKE_SECONDS = 10

_Start = Callable[..., Awaitable[AuthorizationRequest]]


class Granted(NamedTuple):
    scopes: list[str]
    renews: bool


class LoginRequest(NamedTuple):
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


async def log_in(
    prepared: Prepared, place: str, vault: Vault, request: LoginRequest
) -> tuple[Granted, StateUpdate]:
    """The update stores the login. `place` is the project that declares the server, or empty."""
    vault.require_usable()
    store = _Recording()
    try:
        login = await _describe(prepared, vault, request)
        granted = await _authorize(prepared, login, store, request)
    except Exception as error:
        raise _explain(next(leaves(error)), prepared) from None
    key = prepared.login_key
    values = {item: value for item in store.lifetimes if (value := await store.get(item))}

    def keep(stored: Table) -> None:
        names = {*map(tuple, stored["logins"].get(key, {}).get("names", [])), (place, prepared.name)}
        drop_login(key, stored)
        stored["logins"][key] = login | {"names": sorted(names)}
        stored["oauth"][url_item(key)] = sealed_item(vault, stored, key, prepared.server.url or "")
        for item, value in values.items():
            stored["oauth"][str(item)] = sealed_item(vault, stored, key, value, store.lifetimes[item])

    return granted, vault.sealing(keep)


async def _describe(prepared: Prepared, vault: Vault, request: LoginRequest) -> Table:
    oauth = prepared.server.oauth or OAuth()
    login: Table = {"scopes": request.scopes or prepared.server.scopes or None}
    if prepared.server.oauth_resource:
        login["resource"] = prepared.server.oauth_resource
    if oauth.allow_other_issuer:
        login["allow_other_issuer"] = True
    if request.client_credentials and not (oauth.client_id and oauth.client_secret):
        raise BadUsage(
            "--client-credentials needs oauth.client_id and oauth.client_secret in the entry",
            "Add it with --oauth-client-id ID --oauth-client-secret '${VAR}'.",
        )
    if oauth.client_id:
        without_client = settings_for(login, prepared)
        found = await auth_for(prepared.server.url or "", InMemoryOAuthStore(), {}, without_client).discover()
        issuer, earlier = found.authorization_server.issuer, vault.logins.get(prepared.login_key, {})
        if earlier.get("client_id") == oauth.client_id and earlier["issuer"] != issuer:
            raise Refused(
                f"the client belongs to {earlier['issuer']}, and the server now names {issuer}",
                f"If that is right, first run: {mcpctl('logout', prepared.name)}",
            )
        login |= {"client_id": oauth.client_id, "issuer": issuer}
        if request.client_credentials:
            login |= {"client_credentials": True, "scopes": login["scopes"] or list(found.scopes)}
    return login


def _redirect(oauth: OAuth, login: Table, *, listening: bool) -> str:
    port = oauth.callback_port or (0 if listening else _PASTE_PORT)
    if oauth.callback_url:
        parts = urlsplit(oauth.callback_url)
        needs_port = parts.scheme == "http" and parts.port is None and oauth.callback_port
        return parts._replace(netloc=f"{parts.netloc}:{port}").geturl() if needs_port else oauth.callback_url
    # The hash tells authorization servers apart. A pre-registered client is bound to one already.
    is_registered = oauth.client_id and (oauth.callback_port or not metadata_url(login))
    return f"http://127.0.0.1:{port}/{'' if is_registered else '{issuer_hash}/'}callback"


async def _authorize(prepared: Prepared, login: Table, store: _Recording, request: LoginRequest) -> Granted:
    oauth, settings = prepared.server.oauth or OAuth(), settings_for(login, prepared)
    redirect = _redirect(oauth, login, listening=request.use_browser)
    if not request.client_credentials:
        settings = replace(
            settings,
            redirect_uri=redirect,
            allow_fixed_redirect_uri="{issuer_hash}" not in redirect,
            assume_pkce_support=oauth.assume_pkce,
        )
    auth = auth_for(prepared.server.url or "", store, login, settings, LoginSteps(prepared.redactor))
    if request.client_credentials:
        await auth.get_access_token()
    else:
        session = secrets.token_hex(16)
        params = {name: value or None for name, value in oauth.authorization_params.items()}
        start = partial(auth.start_authorization, session_id=session, params=params)
        if request.use_browser and can_listen_at(redirect):
            answer = await _answer_from_browser(start, redirect, request)
        else:
            answer = await _pasted_answer(start, request)
        await auth.finish_authorization(answer, session_id=session)
    tokens = await auth.get_tokens()
    assert tokens
    return Granted(list(tokens.scopes), renews=request.client_credentials or bool(tokens.refresh_token))


async def _answer_from_browser(start: _Start, redirect: str, request: LoginRequest) -> str:
    async with listening_at(redirect) as (redirect, answer):
        started = await start(redirect_uri=redirect)

        async def open_and_stay() -> None:  # Some browsers return at once, and some when they are closed.
            await in_background(partial(request.open_url, started.url))
            await answer

        await first_of(open_and_stay(), answer, seconds=request.seconds)
        if not answer.cancelled():
            return answer.result()
    used = parse_qs(urlsplit(started.url).query).get("redirect_uri", [redirect])[0]
    raise Failed(
        f"the browser did not come back within {request.seconds:g} s (timed out)",
        f"If the provider refused the redirect {used}, set oauth.callback_url to the one that it knows.",
    )


async def _pasted_answer(start: _Start, request: LoginRequest) -> str:
    started, pasted = await start(), ""
    with anyio.move_on_after(request.seconds):
        pasted = await in_background(lambda: request.ask_for_redirect(started.url))
    if "?" not in pasted:
        raise Failed("no redirect address was given", "Paste the whole address, with its ?code=... part.")
    return pasted.strip()


def _explain(error: BaseException, prepared: Prepared) -> BaseException:
    if isinstance(error, OAuthError):
        cause = network_cause(error, prepared)
        return Failed(*cause) if cause else failure_of(error, prepared, "the login failed")
    if isinstance(error, ValueError):
        return Invalid(
            f"its OAuth keys cannot be used: {prepared.redactor.text(for_users(str(error)))}",
            "Check scopes, oauth_resource and the keys of oauth.",
        )
    return error


async def revoke_tokens(key: str, prepared: Prepared | None, vault: Vault) -> bool:
    """Returns whether the provider has confirmed it."""
    stored = vault.read()
    with suppress(McpctlError, OAuthError, KeyError), anyio.move_on_after(_REVOKE_SECONDS):
        url, login = vault.unseal(stored, stored["oauth"][url_item(key)]["value"]), stored["logins"][key]
        return await auth_for(
            url, VaultStore(vault, key), login, settings_for(login, prepared)
        ).delete_tokens()
    return False
