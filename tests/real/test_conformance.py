"""The client scenarios of @modelcontextprotocol/conformance, through the command line."""

import os
import re
import sys

import pytest
from support.machine import CHECKOUT, SUPPORT
from support.servers import BROWSER
from support.talker import NEW, OLD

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


# Each has a client of the other protocol than its server's, where that can be, so that mcpctl translates.
RELAYED = {
    "initialize": NEW,
    "tools_call": NEW,
    "elicitation-sep1034-client-defaults": NEW,
    "sse-retry": NEW,
    "request-metadata": NEW,  # These two forbid `initialize`, which an old client's greeting leads to.
    "http-standard-headers": NEW,
    "sep-2322-client-request-state": OLD,
    "http-custom-headers": OLD,
    "http-invalid-tool-headers": OLD,
    "json-schema-ref-no-deref": OLD,
    "json-schema-2020-12-preservation": OLD,
}


def assert_passes(mcpctl, scenario, client):
    os.environ["PYTHONPATH"] = str(SUPPORT.parent)
    command = ["conformance", "client", "--command", f"{sys.executable} {client}", "--scenario", scenario]
    result = mcpctl.execute([*command, "--timeout", "110000"])
    assert result.code == 0 and "OVERALL: PASSED" in result.text, result.text


@pytest.mark.parametrize("scenario", SCENARIOS.split())
def test_login(mcpctl, scenario):
    os.environ["BROWSER"] = BROWSER
    assert_passes(mcpctl, f"auth/{scenario}", SUPPORT / "conformance_client.py")


@pytest.mark.parametrize("scenario", RELAYED)
def test_relay(mcpctl, scenario):
    assert_passes(mcpctl, scenario, f"{SUPPORT / 'conformance_relay.py'} {RELAYED[scenario]}")


def test_every_other_auth_scenario_is_named_in_the_docs(mcpctl):
    known = set(re.findall(r"auth/([\w-]+)", mcpctl.execute(["conformance", "list", "--client"]).out))
    documented = set(re.findall(r"`auth/([\w-]+)`", (CHECKOUT / "docs" / "secrets.md").read_text()))
    assert known - set(SCENARIOS.split()) == documented
