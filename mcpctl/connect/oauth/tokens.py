"""Keeps the SDK's OAuth state in mcpctl's vault, and rebuilds a stored login for each connection."""

import time
from collections.abc import Callable
from dataclasses import replace

import anyio.to_thread
from mcp.client.oauth import (
    AuthContext,
    InMemoryOAuthStore,
    OAuthApp,
    OAuthSteps,
    OAuthStore,
    RegisteredClient,
    ServerSettings,
    StoredTokens,
    StoreKey,
    Tokens,
    UserAuth,
    client_credentials,
)

from mcpctl.connect.network import http_client
from mcpctl.connect.prepared import Prepared
from mcpctl.formats.values import Table
from mcpctl.secrets.vault import Vault

_USER = "local"


def url_item(login: str) -> str:
    """Where a login's URL is kept, so that it can be revoked after its entry is gone."""
    return f"url/{login}"


def sealed_item(vault: Vault, stored: Table, login: str, value: str, ttl: int | None = None) -> Table:
    return {"login": login, "value": vault.seal(stored, value), "until": ttl and time.time() + ttl}


class VaultStore:
    """Comparing and setting under the vault's lock is what makes parallel commands refresh once."""

    def __init__(self, vault: Vault, login: str, on_read: Callable[[Tokens], None] | None = None) -> None:
        self._vault, self._login, self._on_read = vault, login, on_read
        self._anonymous = InMemoryOAuthStore()  # Only `login` may create a login.

    async def get(self, key: StoreKey, /) -> str | None:
        stored = self._vault.read()
        if self._login not in stored.get("logins", {}):
            return await self._anonymous.get(key)
        value = self._value(stored, key)
        tokens = StoredTokens.model_validate_json(value).tokens if value and "tokens" in key.kind else None
        if tokens and self._on_read:
            self._on_read(tokens)
        return value

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        if self._login not in self._vault.read().get("logins", {}):
            return await self._anonymous.compare_and_set(key, expected, value, ttl)
        return await anyio.to_thread.run_sync(self._swap, key, expected, value, ttl)

    def _value(self, stored: Table, key: StoreKey) -> str | None:
        item = stored["oauth"].get(str(key))
        if item is None or (item.get("until") and item["until"] < time.time()):
            return None
        return self._vault.unseal(stored, item["value"])

    def _swap(self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None) -> bool:
        is_as_expected = False

        def swap(stored: Table) -> None:
            nonlocal is_as_expected
            login = stored["logins"].get(self._login)
            if not (is_as_expected := login is not None and self._value(stored, key) == expected):
                return
            if value is None:
                stored["oauth"].pop(str(key), None)
            else:
                stored["oauth"][str(key)] = sealed_item(self._vault, stored, self._login, value, ttl)
            if key.kind == "tokens":
                login["expired"] = (
                    not value or StoredTokens.model_validate_json(value).status.state != "authorized"
                )

        update = self._vault.sealing(swap)
        update.file.update(update.change)
        return is_as_expected


def settings_for(login: Table, prepared: Prepared | None) -> ServerSettings:
    """A pre-registered client's secret is never stored with the login: it comes from the entry each time."""
    oauth = prepared.server.oauth if prepared else None
    settings = ServerSettings(
        scopes=login.get("scopes"),
        resource=login.get("resource"),
        skip_issuer_metadata_validation=login.get("allow_other_issuer", False),
    )
    if not login.get("client_id") or metadata_url(login):
        return settings
    secret = oauth.client_secret if oauth and oauth.client_id == login["client_id"] else None
    client = RegisteredClient(issuer=login["issuer"], client_id=login["client_id"], client_secret=secret)
    return replace(
        settings, client=client, grant=client_credentials if login.get("client_credentials") else None
    )


def metadata_url(login: Table) -> str | None:
    """Its client id, if that is the address of a client's metadata."""
    client_id = login.get("client_id") or ""
    return client_id if client_id.startswith("https://") and not login.get("client_credentials") else None


def auth_for(
    url: str, store: OAuthStore, login: Table, settings: ServerSettings, steps: OAuthSteps | None = None
) -> UserAuth:
    app = OAuthApp(
        "mcpctl",
        store=store,
        server_settings={url: settings},
        client_metadata_url=metadata_url(login),
        steps=steps,
        http_client_factory=http_client,
    )
    return app.auth(url, user_id=_USER)


def stored_auth(prepared: Prepared, vault: Vault, scopes: list[str]) -> UserAuth:
    """It looks the login up for each request, so a new one counts without a restart. It opens no browser.

    `scopes` is kept up to date with those that the login has, or asked for.
    """

    async def current_settings(_: AuthContext) -> ServerSettings:
        return settings_for(vault.read().get("logins", {}).get(prepared.login_key, {}), prepared)

    def note(tokens: Tokens) -> None:
        prepared.redactor.learn([tokens.access_token, tokens.refresh_token or ""])
        scopes[:] = [*tokens.requested_scopes, *tokens.scopes]

    oauth = prepared.server.oauth
    app = OAuthApp(
        "mcpctl",
        store=VaultStore(vault, prepared.login_key, note),
        server_settings=current_settings,
        client_metadata_url=metadata_url({"client_id": oauth and oauth.client_id}),
        http_client_factory=http_client,
    )
    return app.auth(prepared.server.url or "", user_id=_USER)
