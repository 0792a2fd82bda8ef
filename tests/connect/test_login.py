import json
import os
import stat
import sys
import time
from urllib.error import HTTPError
from urllib.request import HTTPRedirectHandler, build_opener

import pytest
from support.machine import finish, write
from support.servers import free_port


@pytest.fixture
def server(mcpctl, web):
    server = web("oauth")
    mcpctl("add", "a", *server.flags)
    return server


def login_state(mcpctl):
    return mcpctl("get", "a", "--json").json["login"]


class Unfollowed(HTTPRedirectHandler):
    def redirect_request(self, *_):
        return None


def paste_login(mcpctl):
    process = mcpctl.start("login", "a", "--no-browser")
    url = next(line for line in process.stderr if line.startswith("http"))
    with pytest.raises(HTTPError) as redirect:
        build_opener(Unfollowed).open(url)
    process.stdin.write(redirect.value.headers["location"] + "\n")
    return finish(process)


def test_login_call_refresh_and_logout(mcpctl, server):
    assert "mcpctl login a" in mcpctl.spawn("call", "a", "add", "a=1", code=6).err
    assert not server.events("authorize") and not (mcpctl.state / "credentials.json").exists()

    result = mcpctl.spawn("login", "a", "--scopes", "read,write")
    assert f"{server.base}/authorize?" in result.err and "code_challenge_method=S256" in result.err
    assert "No keyring works here" in result.err
    [asked] = server.events("authorize")
    assert (asked["resource"], asked["scopes"]) == (server.url, ["read", "write"])
    assert stat.S_IMODE((mcpctl.state / "credentials.json").stat().st_mode) == 0o600
    assert "logged-in" in mcpctl("list").out
    assert mcpctl.spawn("call", "a", "add", "a=1").out == "1.0\n"

    for refreshes in (1, 2):
        server.control(forget_access=True)
        mcpctl.spawn("call", "a", "add", "a=1")
        assert len(server.events("refresh")) == refreshes

    assert mcpctl.spawn("logout", "a", "--json").json == {
        "clients": [],
        "name": "a",
        "removed": True,
        "revoked": True,
        "changed": True,
    }
    assert server.events("revoke") and login_state(mcpctl) is None
    assert "refresh-" not in (mcpctl.state / "credentials.json").read_text()
    mcpctl.spawn("check", code=6)


@pytest.mark.slow
def test_8_parallel_commands_with_an_expired_token_make_one_refresh(mcpctl, server):
    server.control(lifetime=1)
    mcpctl.spawn("login", "a")
    server.control(lifetime=3600)
    time.sleep(1.1)
    for process in [mcpctl.start("call", "a", "add", "a=1") for _ in range(8)]:
        finish(process).expect(0)
    assert (len(server.events("refresh")), server.events("replay")) == (1, [])


@pytest.mark.slow
def test_a_dead_grant_asks_for_a_login(mcpctl, server):
    mcpctl.spawn("login", "a")
    server.control(forget_access=True, forget_refresh=True)
    assert mcpctl.spawn("check", "--json", code=6).json[0]["status"] == "login-needed"
    assert login_state(mcpctl) == "expired"
    mcpctl.spawn("login", "a")
    assert login_state(mcpctl) == "logged-in"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({"state": "wrong"}, "wrong state"),
        ({"iss": "http://127.0.0.1:9"}, "iss is not"),
        ({"code": None, "error": "access_denied"}, "denied"),
    ],
)
def test_a_bad_answer_is_reported_at_once_and_stores_nothing(mcpctl, server, answer, cause):
    server.control(answer=answer)
    assert cause in mcpctl.spawn("login", "a", code=1).err
    assert cause in paste_login(mcpctl).expect(1).err
    assert len(server.events("authorize")) == 2 and not server.events("token")
    assert not (mcpctl.state / "credentials.json").exists()


@pytest.mark.slow
def test_a_failed_login_keeps_the_earlier_one(mcpctl, server):
    paste_login(mcpctl).expect(0)
    server.control(answer={"code": None, "error": "access_denied"})
    assert "denied" in mcpctl.spawn("login", "a", code=1).err
    mcpctl.spawn("check")


@pytest.mark.slow
@pytest.mark.parametrize("flag", ["--oauth-callback-port", "--oauth-callback-url"])
def test_a_pre_registered_client_with_a_fixed_callback(mcpctl, server, flag):
    port = free_port()
    redirect = f"http://127.0.0.1:{port}/" + ("callback" if flag.endswith("port") else "my/own")
    client = {"client_id": "mine", "client_secret": "client-s3cret", "redirect_uris": [redirect]}
    server.control(client=client | {"token_endpoint_auth_method": "client_secret_post"})
    os.environ["S"] = "client-s3cret"
    oauth = [
        "--oauth-client-id",
        "mine",
        "--oauth-client-secret",
        "${S}",
        flag,
        port if flag.endswith("port") else redirect,
    ]
    mcpctl("add", "a", *server.flags, *oauth)
    mcpctl.spawn("login", "a")
    server.control(forget_access=True)
    mcpctl.spawn("check")
    assert server.events("refresh") and not server.events("register")
    assert not any(
        b"client-s3cret" in content
        for content in mcpctl.snapshot().values()
        if content and b"event" not in content
    )


@pytest.mark.slow
def test_a_token_goes_only_to_its_own_url(mcpctl, server, web):
    mcpctl.spawn("login", "a")
    other = web("oauth")
    mcpctl("add", "a", *other.flags)
    mcpctl.spawn("check", code=6)
    assert not any("authorization" in request["headers"] for request in other.events("request"))


@pytest.mark.slow
@pytest.mark.parametrize("is_up", [True, False])
def test_logout_after_the_entry_is_gone(mcpctl, server, is_up):
    mcpctl.spawn("login", "a")
    mcpctl("remove", "a")
    if not is_up:
        server.stop()
    assert "Would log out of 'a'" in mcpctl("logout", "a", "--dry-run").err
    assert mcpctl.spawn("logout", "a", "--json").json == {
        "clients": [],
        "name": "a",
        "removed": True,
        "revoked": is_up,
        "changed": True,
    }
    assert json.loads((mcpctl.state / "credentials.json").read_text())["oauth"] == {}


@pytest.mark.slow
def test_login_explains_what_cannot_work(mcpctl, web):
    mcpctl("add", "local", "--", "x")
    mcpctl("add", "open", *web("http").flags)
    mcpctl("add", "down", "--url", f"http://127.0.0.1:{free_port()}/mcp")
    assert "is a command" in mcpctl.spawn("login", "local", code=2).err
    assert "oauth.client_id" in mcpctl.spawn("login", "open", "--client-credentials", code=2).err
    assert "login failed" in mcpctl.spawn("login", "open", code=1).err
    assert "connection refused" in mcpctl.spawn("login", "down", code=1).err


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the desktop's browser would open")
def test_no_text_browser_starts_unasked(mcpctl, server):
    del os.environ["BROWSER"]
    write(mcpctl.base / "bin" / "lynx", f"#!/bin/sh\n: > {mcpctl.base}/started\n").chmod(0o755)
    os.environ["PATH"] = str(mcpctl.base / "bin")
    assert "--no-browser" in mcpctl.spawn("login", "a", "--timeout", "5", code=1).err
    assert not (mcpctl.base / "started").exists()
