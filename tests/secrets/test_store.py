import os

import pytest
from support.clients import user_file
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


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
@pytest.mark.usefixtures("no_sync")
def test_a_literal_secret_in_a_file_that_others_can_read_is_pointed_out_once(mcpctl, mode):
    for path in (write(mcpctl.user_file, ""), write(user_file("cursor"), "{}")):
        path.chmod(mode)
    steps = {
        "add a --scope user -e API_KEY=hunter2 -- x": mcpctl.user_file,
        "sync --client cursor,codex": user_file("cursor"),
        "set a env.DEBUG=1": None,
        "sync --client cursor": None,
        "set a env.API_KEY=hunter3": mcpctl.user_file,
        "remove a --scope user": None,
        "undo": mcpctl.user_file,
    }
    for line, path in steps.items():
        named = mcpctl(*line.split()).err.partition("chmod 600 ")[2].strip()
        assert named == (str(path) if path and mode != 0o600 else ""), line


@pytest.mark.parametrize(
    ("args", "shows"),
    [
        ("--token hunter2", True),
        ("${secret:k}", True),
        ("pg://u:${P}@h", True),
        ("${GH_TOKEN}", True),
        ("${DIR}", False),
    ],
)
def test_a_secret_in_the_arguments_is_pointed_out_when_it_is_written(mcpctl, args, shows):
    assert ("process list" in mcpctl("add", "a", "-e", "API_KEY=${K}", "--", "x", *args.split()).err) == shows
    assert "process list" not in mcpctl("set", "a", "description=x").err
