"""The quirks of hosted providers, as their docs and their users report them."""

import os
import re
import shlex

import pytest
from support.clients import entries
from support.machine import write
from support.servers import free_port

SDK_WORDS = re.compile(r"ServerSettings|SDK|OAuthApp|[a-z]Auth\b|=True|=\.\.\.|\w= ")


@pytest.fixture(autouse=True)
def entry(mcpctl, provider):
    mcpctl("add", "a", "--url", provider.url)


def refused(mcpctl, *flags, code=1):
    """In a process of its own, where a library's log would show too."""
    said = mcpctl.spawn("login", "a", *flags, code=code).err
    assert not SDK_WORDS.search(said.rpartition("error: ")[2])
    assert not (mcpctl.state / "credentials.json").exists()
    return said


def follow_the_hint(mcpctl, said):
    mcpctl(*shlex.split(re.search(r": mcpctl (set .*)", said)[1]))


def assert_login_outlives_its_token(mcpctl, provider, *flags):
    result = mcpctl("login", "a", "--json", *flags)
    assert result.json["renews"] and "refresh token" not in result.err
    provider.valid.clear()
    mcpctl("check")
    assert provider.token_requests[-1]["grant_type"] == "refresh_token"


@pytest.mark.slow
def test_entra_id_lists_no_pkce_method_and_has_an_app_id_for_a_resource(mcpctl, provider):
    del provider.metadata["code_challenge_methods_supported"], provider.metadata["registration_endpoint"]
    provider.resource = "api://1234"
    assert "mcpctl login a" in mcpctl("check", code=6).err
    assert "mcpctl set a oauth_resource=" in refused(mcpctl)
    mcpctl("set", "a", "oauth_resource=api://1234")
    assert "oauth.client_id=ID" in refused(mcpctl)
    mcpctl("set", "a", "oauth.client_id=mine")
    follow_the_hint(mcpctl, refused(mcpctl))
    assert_login_outlives_its_token(mcpctl, provider)
    assert re.fullmatch(r"http://127.0.0.1:\d+/callback", provider.asked[0]["redirect_uri"])


@pytest.mark.slow
def test_a_provider_that_lists_only_plain_pkce_stays_refused(mcpctl, provider):
    provider.metadata["code_challenge_methods_supported"] = ["plain"]
    mcpctl("set", "a", "oauth.assume_pkce=true")
    assert "S256" in refused(mcpctl) and not provider.asked


@pytest.mark.slow
@pytest.mark.parametrize("client", [[], ["oauth.client_id=mine"]])
def test_atlassian_names_another_issuer(mcpctl, provider, client):
    provider.metadata["issuer"] = provider.base
    mcpctl("set", "a", "description=x", *client)
    assert "mcpctl login a" in mcpctl("check", code=6).err
    follow_the_hint(mcpctl, refused(mcpctl))
    assert_login_outlives_its_token(mcpctl, provider)


@pytest.mark.slow
def test_google_gives_a_refresh_token_for_a_parameter(mcpctl, provider):
    provider.metadata["scopes_supported"] = ["read"]
    provider.grants_refresh = lambda asked: asked.get("access_type") == "offline"
    assert_login_outlives_its_token(mcpctl, provider)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "suggested", "offered", "asked"),
    [
        ([], ["read"], ["read"], "read offline_access"),
        (["--scopes", "write"], ["read"], ["write"], "write offline_access"),
        (["--scopes", "offline_access,write"], [], [], "offline_access write"),
        ([], [], ["openid"], "offline_access"),
    ],
)
def test_offline_access_is_asked_for_with_any_scopes(mcpctl, provider, flags, suggested, offered, asked):
    provider.suggested_scopes = suggested
    provider.metadata["scopes_supported"] = [*offered, "offline_access"]
    assert_login_outlives_its_token(mcpctl, provider, *flags)
    assert provider.asked[0]["scope"] == asked


@pytest.mark.slow
def test_a_login_without_a_refresh_token_says_so_and_a_parameter_can_help(mcpctl, provider):
    provider.grants_refresh = lambda asked: asked.get("token_access_type") == "offline"
    result = mcpctl("login", "a", "--json")
    assert not result.json["renews"] and "gave no refresh token" in result.err
    mcpctl(
        "set",
        "a",
        "oauth.authorization_params.token_access_type=offline",
        "oauth.authorization_params.prompt=",
    )
    assert_login_outlives_its_token(mcpctl, provider)
    assert ["prompt" in asked for asked in provider.asked] == [True, False]


@pytest.mark.slow
def test_parameters_cannot_replace_those_of_the_login(mcpctl, provider):
    assert "use oauth_resource" in mcpctl("set", "a", "oauth.authorization_params.resource=x", code=2).err
    mcpctl("set", "a", "oauth.authorization_params.state=x")
    assert "state" in refused(mcpctl) and not provider.asked


@pytest.mark.slow
def test_slack_knows_its_client_at_localhost(mcpctl, provider):
    port = free_port()
    provider.only_redirect = f"http://localhost:{port}/callback"
    mcpctl("set", "a", "oauth.client_id=published", f"oauth.callback_port={port}")
    assert f"http://127.0.0.1:{port}/callback, set oauth.callback_url" in refused(mcpctl, "--timeout", "1")
    mcpctl("set", "a", f"oauth.callback_url={provider.only_redirect}")
    assert_login_outlives_its_token(mcpctl, provider)


@pytest.mark.slow
def test_figma_admits_only_the_clients_that_it_lists(mcpctl, provider):
    provider.refusals["registration"] = 403, ""
    said = refused(mcpctl)
    assert "log in from such a client" in said and "Register one" not in said


@pytest.mark.slow
def test_github_has_a_registered_client_with_a_secret(mcpctl, provider):
    del provider.metadata["registration_endpoint"]
    provider.metadata["token_endpoint_auth_methods_supported"] = ["client_secret_post"]
    mcpctl("secret", "set", "app", stdin="client-s3cret")
    mcpctl("set", "a", "oauth.client_id=mine", "oauth.client_secret=${secret:app}")
    assert_login_outlives_its_token(mcpctl, provider)
    assert [request["client_secret"] for request in provider.token_requests] == ["client-s3cret"] * 2


@pytest.mark.slow
@pytest.mark.parametrize("step", ["registration", "authorization", "token"])
def test_the_providers_explanation_is_shown(mcpctl, provider, step):
    provider.refusals[step] = 400, "AADSTS65001: ask your admin.\r\nTrace: 7\x1b[2J"
    said = refused(mcpctl)
    assert "The provider says: AADSTS65001: ask your admin. Trace: 7" in said and "\x1b" not in said


@pytest.mark.slow
def test_the_explanation_is_masked_also_at_a_renewal(mcpctl, provider):
    os.environ["S"] = "client-s3cret"
    provider.metadata["token_endpoint_auth_methods_supported"] = ["client_secret_post"]
    mcpctl("set", "a", "oauth.client_id=mine", "oauth.client_secret=${S}")
    provider.refusals["token"] = 400, "bad {client_secret} or {code} or {code_verifier}"
    assert "bad *** or *** or ***" in refused(mcpctl)
    provider.refusals.clear()
    mcpctl("login", "a")
    provider.valid.clear()
    provider.refusals["token"] = 400, "an admin revoked {refresh_token}"
    assert "an admin revoked ***" in mcpctl.spawn("check", code=6).err


@pytest.mark.slow
@pytest.mark.parametrize(
    "key", ["oauth_resource=no uri#x", "oauth.callback_url=http://h/{x}", "url=http://192.0.2.1/mcp"]
)
def test_no_message_speaks_to_a_programmer(mcpctl, key):
    mcpctl("set", "a", key)
    assert "hint:" in refused(mcpctl, code=1 if key.startswith("url") else 5)


@pytest.mark.slow
def test_a_port_in_use_is_named(mcpctl, provider):
    mcpctl("set", "a", f"oauth.callback_port={provider.server_port}")
    assert f"cannot wait for the redirect at 127.0.0.1:{provider.server_port}" in refused(mcpctl)


@pytest.mark.slow
@pytest.mark.parametrize("key", ["assume_pkce", "allow_other_issuer"])
def test_a_relaxed_check_needs_trust_by_name_and_the_launcher(mcpctl, provider, key):
    mcpctl("remove", "a")
    declared = f'[mcp_servers.a]\nurl = "{provider.url}"\noauth_resource = "api://1"\noauth.{key} = '
    write(mcpctl.project_file, declared + "false")
    mcpctl("trust", "--yes")
    mcpctl("sync", "--client", "codex")
    in_codex = mcpctl.project / ".codex/config.toml"
    assert entries("codex", in_codex)["a"] == {"url": provider.url, "oauth_resource": "api://1"}

    write(mcpctl.project_file, declared + "true")
    assert f"oauth.{key} relaxes" in mcpctl("trust", "--yes").err
    refused(mcpctl, code=4)
    mcpctl("trust", "a", "--yes")
    mcpctl("sync", "--client", "codex")
    assert entries("codex", in_codex)["a"]["command"] == "mcpctl"
