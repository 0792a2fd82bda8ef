"""Proxies and private certificate authorities."""

import os
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from support.machine import write
from support.plain_web import PlainWeb, Proxy, running
from support.servers import free_port


@pytest.fixture
def proxy():
    with running(Proxy()) as server:
        yield server


@pytest.fixture
def private_ca(mcpctl):
    """Declares a server that has a certificate of its own making, and gives that certificate's file."""
    key, name, now = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=a"),
        datetime.now(UTC),
    )
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path, tls = (
        write(mcpctl.base / "ca.pem", certificate.public_bytes(pem)),
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER),
    )
    tls.load_cert_chain(path, write(mcpctl.base / "key.pem", private))
    with running(PlainWeb(tls)) as server:
        mcpctl("add", "a", "--url", server.url)
        yield str(path)


def check(mcpctl, code=0, **variables):
    return mcpctl.spawn("check", code=code, env=os.environ | variables).text


@pytest.mark.slow
def test_a_private_ca_by_each_variable_that_a_client_honours(mcpctl, private_ca):
    assert "set NODE_EXTRA_CA_CERTS or SSL_CERT_FILE" in check(mcpctl, 1, NODE_TLS_REJECT_UNAUTHORIZED="0")
    for variable in ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CODEX_CA_CERTIFICATE"):
        check(mcpctl, **{variable: private_ca})
        assert f"{variable} does not name a file" in check(mcpctl, 1, **{variable: "absent.pem"})
    check(mcpctl, NODE_EXTRA_CA_CERTS="absent.pem", CURL_CA_BUNDLE=private_ca)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variable", "scheme", "kind"),
    [
        ("HTTPS_PROXY", "http://", "connect"),
        ("https_proxy", "", "connect"),
        ("ALL_PROXY", "socks5://", "socks"),
        ("all_proxy", "socks://", "socks"),
        ("HTTPS_PROXY", "socks5h://", "socks"),
    ],
)
def test_through_a_proxy(mcpctl, private_ca, proxy, variable, scheme, kind):
    check(mcpctl, NODE_EXTRA_CA_CERTS=private_ca, **{variable: scheme + proxy.address})
    assert proxy.used == {kind}


@pytest.mark.slow
def test_a_login_goes_through_the_proxy_too(mcpctl, web, proxy):
    mcpctl("add", "a", *web("oauth").flags)
    os.environ["ALL_PROXY"] = f"socks5://127.0.0.1:{free_port()}"
    assert "cannot reach the proxy" in mcpctl.spawn("login", "a", code=1).err
    os.environ["ALL_PROXY"] = f"socks5://{proxy.address}"
    mcpctl.spawn("login", "a")
    check(mcpctl)


@pytest.mark.slow
def test_a_dead_proxy_is_named_and_its_password_is_not(mcpctl, proxy):
    dead = f"127.0.0.1:{free_port()}"
    with running(PlainWeb()) as server:
        mcpctl("add", "a", "--url", server.url)
        for scheme in ("http", "socks5"):
            said = check(mcpctl, 1, http_proxy=f"{scheme}://me:hunter2@{dead}")
            assert f"cannot reach the proxy {scheme}://{dead} of http_proxy" in said and "hunter2" not in said
        assert "of HTTP_PROXY is not an http" in check(mcpctl, 1, HTTP_PROXY=f"ftp://{dead}")
        for exempt in ("127.0.0.1", "example.invalid, 127.0.0.0/8", "*"):
            check(mcpctl, HTTP_PROXY=f"http://{dead}", no_proxy=exempt)
        check(mcpctl, HTTP_PROXY=f"http://{proxy.address}", HTTPS_PROXY="nonsense://")
    assert proxy.used == {"http"}
