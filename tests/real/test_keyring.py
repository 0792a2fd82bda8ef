import json
import os
import subprocess

import pytest
from support import real_clients
from support.machine import write

pytestmark = pytest.mark.real


@pytest.fixture
def keyring(mcpctl):
    """gnome-keyring on a session bus of its own, until the shell's stdin closes."""
    del os.environ["PYTHON_KEYRING_BACKEND"]
    script = """printf password | gnome-keyring-daemon --unlock --components=secrets >/dev/null
    bus=org.freedesktop.DBus
    until dbus-send --print-reply --dest=$bus / $bus.ListNames | grep -q secrets
    do sleep 0.1; done
    echo "$DBUS_SESSION_BUS_ADDRESS"; cat"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["dbus-run-session", "--", "sh", "-c", script], text=True, **pipes) as session:
        os.environ["DBUS_SESSION_BUS_ADDRESS"] = session.stdout.readline().strip()
        yield


def test_a_real_keyring_protects_secrets_and_logins(repository, keyring, web, plain):
    mcpctl, server = repository, plain("a", flags="-e V=${secret:k} --scope user --startup-timeout 60")
    vault = mcpctl.state / "credentials.json"
    mcpctl("add", "b", "--scope", "user", "--startup-timeout", "60", *web("oauth").flags)
    assert "in the system keyring" in mcpctl.spawn("secret", "set", "k", stdin="stored-value").err
    mcpctl.spawn("login", "b")
    mcpctl.spawn("check")
    assert server.events("start")[0]["env"]["V"] == "stored-value"
    assert not any(text in vault.read_text() for text in ("stored-value", "access-", "refresh-"))

    real_clients.prepare(mcpctl)
    mcpctl("sync", "--client", "codex")
    assert real_clients.CONNECTED["codex"](mcpctl) == {"a", "b"}

    without_bus = {name: value for name, value in os.environ.items() if not name.startswith("DBUS")}
    errors = [each["error"] for each in mcpctl.spawn("check", "--json", env=without_bus, code=1).json]
    assert all("cannot be reached" in error for error in errors)
    assert "logged-in" in mcpctl.spawn("list", env=without_bus).out

    declared = mcpctl.user_file.read_text()
    for store in ("file", "keyring"):
        write(mcpctl.user_file, f'mcpctl.credentials_store = "{store}"\n{declared}')
        mcpctl.spawn("secret", "set", "other", stdin="x")
        assert ("stored-value" in vault.read_text()) == (store == "file")
        mcpctl.spawn("check")
    mcpctl.spawn("logout", "b", env=without_bus)
    assert json.loads(vault.read_text())["oauth"] == {}
