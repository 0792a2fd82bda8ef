"""The auth scenarios of @modelcontextprotocol/conformance, through the command line."""

import os
import re
import sys

import pytest
from support.machine import CHECKOUT, SUPPORT
from support.servers import BROWSER

pytestmark = pytest.mark.real

SCENARIOS = """
metadata-default metadata-var1 metadata-var2 metadata-var3 metadata-issuer-mismatch basic-cimd
pre-registration scope-from-www-authenticate scope-from-scopes-supported scope-omitted-when-undefined
scope-step-up scope-retry-limit token-endpoint-auth-basic token-endpoint-auth-post
token-endpoint-auth-none resource-mismatch 2025-03-26-oauth-metadata-backcompat
2025-03-26-oauth-endpoint-fallback authorization-server-migration offline-access-scope
offline-access-not-supported iss-supported iss-not-advertised iss-supported-missing iss-wrong-issuer
iss-unexpected iss-normalized client-credentials-basic
"""


@pytest.mark.parametrize("scenario", SCENARIOS.split())
def test_scenario(mcpctl, scenario):
    os.environ["BROWSER"] = BROWSER
    client = f"{sys.executable} {SUPPORT / 'conformance_client.py'}"
    command = [
        "conformance",
        "client",
        "--command",
        client,
        "--scenario",
        f"auth/{scenario}",
        "--timeout",
        "110000",
    ]
    result = mcpctl.execute(command)
    assert result.code == 0 and "OVERALL: PASSED" in result.text, result.text


def test_every_other_auth_scenario_is_named_in_the_docs(mcpctl):
    known = set(re.findall(r"auth/([\w-]+)", mcpctl.execute(["conformance", "list", "--client"]).out))
    documented = set(re.findall(r"`auth/([\w-]+)`", (CHECKOUT / "docs" / "login.md").read_text()))
    assert known - set(SCENARIOS.split()) == documented
