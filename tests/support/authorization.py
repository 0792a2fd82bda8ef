"""An authorization server on the SDK, with rotating refresh tokens: a replayed one ends the grant."""

import secrets
import time

from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken


class Provider:
    def __init__(self, issuer, log):
        self.issuer, self.log = issuer, log
        self.clients, self.codes, self.access, self.refresh, self.used = {}, {}, {}, {}, set()
        self.knobs = {"lifetime": 3600}

    def control(self, knobs):
        self.knobs |= knobs
        if knobs.get("forget_access"):
            self.access.clear()
        if knobs.get("forget_refresh"):
            self.refresh.clear()
        if client := knobs.get("client"):
            self.clients[client["client_id"]] = OAuthClientInformationFull(**client)

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.log("register")
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        self.log(
            "authorize", resource=params.resource, scopes=params.scopes, redirect=str(params.redirect_uri)
        )
        code = secrets.token_hex()
        self.codes[code] = AuthorizationCode(
            code=code,
            client_id=client.client_id,
            expires_at=time.time() + 300,
            **params.model_dump(exclude={"state"}) | {"scopes": params.scopes or []},
        )
        answer = {"code": code, "state": params.state, "iss": self.issuer} | self.knobs.get("answer", {})
        return construct_redirect_uri(str(params.redirect_uri), **answer)

    async def load_authorization_code(self, client, code):
        return self.codes.get(code)

    def _issue(self, client, grant):
        access, refresh = "access-" + secrets.token_hex(8), "refresh-" + secrets.token_hex(8)
        facts = {"client_id": client.client_id, "scopes": grant.scopes, "resource": grant.resource}
        lifetime = self.knobs["lifetime"]
        self.access[access] = AccessToken(token=access, expires_at=int(time.time()) + lifetime, **facts)
        self.refresh[refresh] = RefreshToken(token=refresh, **facts)
        return OAuthToken(
            access_token=access, refresh_token=refresh, expires_in=lifetime, scope=" ".join(grant.scopes)
        )

    async def exchange_authorization_code(self, client, code):
        self.log("token")
        return self._issue(client, self.codes.pop(code.code))

    async def load_refresh_token(self, client, token):
        if token in self.used:
            self.log("replay")
            self.control({"forget_access": True, "forget_refresh": True})
        return self.refresh.get(token)

    async def exchange_refresh_token(self, client, token, scopes):
        self.log("refresh")
        self.used.add(token.token)
        return self._issue(client, self.refresh.pop(token.token))

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.log("revoke")
        self.control({"forget_access": True, "forget_refresh": True})
