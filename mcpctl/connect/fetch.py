"""Reads JSON from a web API, with an entry's headers or its login, within a time and a size."""

import asyncio
import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

import httpx2
from mcp.client.oauth import OAuthError

from mcpctl.connect import diagnose
from mcpctl.connect.header_auth import HeaderAuth
from mcpctl.connect.network import http_client
from mcpctl.connect.network_causes import route
from mcpctl.connect.oauth.tokens import stored_auth
from mcpctl.connect.prepared import Prepared
from mcpctl.connect.runtime import in_background
from mcpctl.errors import Failed
from mcpctl.secrets.vault import Vault

MAX_MEBIBYTES = 8
_LOGIN_IS_FOR = "mcp.server_url"  # Else the SDK sends a token only to the very URL of its login.


class Answer(NamedTuple):
    status: int
    data: Any  # None where the body is no JSON.
    retry_after: int | None  # In seconds.


async def get_json(
    prepared: Prepared, vault: Vault, path: str, query: dict[str, str], seconds: float
) -> Answer:
    """`path` follows the entry's URL, which may end in its first part already.

    A redirect is not followed, so the headers reach no other host.
    """
    base = prepared.server.url or ""
    if prepared.header_command and not prepared.header_command.headers:
        await in_background(prepared.header_command.run)
    has_login = prepared.login_key in vault.logins and not prepared.has_own_credentials
    auth: httpx2.Auth | None = stored_auth(prepared, vault, []) if has_login else None
    if prepared.header_command:
        auth = HeaderAuth(prepared.header_command, auth)
    headers = {"accept": "application/json"} | prepared.headers
    try:
        async with (
            asyncio.timeout(seconds),
            http_client(headers=headers, auth=auth, timeout=None) as http,
            http.stream(
                "GET",
                base.rstrip("/").removesuffix("/" + path.split("/")[1]) + path,
                params=query,
                extensions={_LOGIN_IS_FOR: base},
            ) as response,
        ):
            content = bytearray()
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > MAX_MEBIBYTES * 2**20:
                    raise Failed(f"{prepared.label} answered with more than {MAX_MEBIBYTES} MiB")
    except TimeoutError:
        message = f"no answer from {prepared.label} within {seconds:g} s{route(prepared)} (timed out)"
        raise Failed(message, "Try again, or raise --timeout.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, OAuthError) as error:
        raise diagnose.explain(error, prepared, []) from None
    data = None
    with suppress(ValueError, RecursionError):
        data = json.loads(content)
    pause = response.headers.get("retry-after", "")
    return Answer(response.status_code, data, int(pause) if re.fullmatch("[0-9]{1,9}", pause) else None)
