import os

import pytest
from support.machine import SUPPORT, write


def test_secrets_are_stored_used_and_never_shown(mcpctl, plain):
    server = plain("a", flags="-e PLAIN=${secret:k}")
    assert "No keyring" in mcpctl("secret", "set", "k", stdin="first").err
    assert "keyring" not in mcpctl("secret", "set", "k", stdin="stored-value\r\n").err
    assert "stored-value" not in mcpctl("secret", "set", "k", "stored-value", code=2).text
    assert mcpctl("secret", "list").out == "k\tstored\ta\t-\n"
    assert (
        "stored-value"
        not in mcpctl("get", "a", "--show-secrets").out + mcpctl.spawn("call", "a", "report").out
    )
    assert server.events("start")[0]["env"]["PLAIN"] == "stored-value"
    mcpctl("secret", "remove", "k")
    assert mcpctl("secret", "list", "--json").json == []


def test_the_prompt_hides_the_value(mcpctl):
    terminal = mcpctl.terminal("secret", "set", "k")
    terminal.expect("hidden")
    terminal.sendline("typed-value")
    assert "typed-value" not in terminal.read()
    assert "typed-value" in (mcpctl.state / "credentials.json").read_text()


def test_a_chosen_keyring_that_cannot_be_reached_is_an_error(mcpctl):
    write(mcpctl.user_file, '[mcpctl]\ncredentials_store = "keyring"\n')
    assert "cannot be reached" in mcpctl("secret", "set", "k", stdin="v", code=1).err
    assert not (mcpctl.state / "credentials.json").exists()


@pytest.mark.slow
def test_a_denied_prompt_is_no_reason_for_a_plain_file(mcpctl, provider):
    os.environ.update(PYTHONPATH=str(SUPPORT), PYTHON_KEYRING_BACKEND="denying_keyring.Keyring")
    assert "credentials_store" in mcpctl.spawn("secret", "set", "k", stdin="v", code=1).err
    mcpctl("add", "a", provider.url)
    assert "keyring" in mcpctl.spawn("login", "a", code=1).err and not provider.asked
    assert not (mcpctl.state / "credentials.json").exists()
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.null.Keyring"
    assert "No keyring" in mcpctl.spawn("secret", "set", "k", stdin="v").err
