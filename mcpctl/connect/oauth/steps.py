"""Where mcpctl's login differs from the SDK's: it asks for a refresh token, and notes what to mask."""

from collections.abc import Sequence
from urllib.parse import parse_qs, urlsplit

from mcp.client.oauth import (
    Discovery,
    OAuthSteps,
    PendingAuthorization,
    RegisteredClient,
    StepContext,
    Tokens,
)

from mcpctl.secrets.mask import Redactor

OFFLINE = "offline_access"
_IDENTITY_SCOPES = {OFFLINE, "openid", "profile", "email", "address", "phone"}


class LoginSteps(OAuthSteps):
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor

    async def select_scopes(self, ctx: StepContext, discovery: Discovery, /) -> list[str]:
        scopes = await super().select_scopes(ctx, discovery)
        offered = set(discovery.authorization_server.scopes_supported)
        # Alone, it would take the place of the provider's default scopes.
        may_ask = OFFLINE in offered and (scopes or offered <= _IDENTITY_SCOPES) and not ctx.settings.grant
        return [*scopes, OFFLINE] if may_ask and OFFLINE not in scopes else scopes

    async def start_authorization(
        self,
        ctx: StepContext,
        discovery: Discovery,
        client: RegisteredClient,
        scopes: Sequence[str],
        /,
        **params: str | None,
    ) -> PendingAuthorization:
        self._redactor.learn([client.client_secret or ""])
        if OFFLINE not in scopes:  # Google's way. Other providers must ignore what they do not know.
            params = {"access_type": "offline"} | params
        return await super().start_authorization(ctx, discovery, client, scopes, **params)

    async def finish_authorization(
        self, ctx: StepContext, pending: PendingAuthorization, callback_url: str, /, **params: str | None
    ) -> Tokens:
        """A provider may quote the request in its refusal."""
        self._redactor.learn([pending.code_verifier, *parse_qs(urlsplit(callback_url).query).get("code", [])])
        return await super().finish_authorization(ctx, pending, callback_url, **params)
