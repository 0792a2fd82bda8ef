import json
import os

import pytest
from support import real_clients
from support.clients import entries
from support.machine import write
from support.real_clients import CONNECTED, SYNC
from support.servers import Plain

pytestmark = pytest.mark.real

TOKEN = "value-kept-in-pass"


@pytest.fixture
def pass_store(repository):
    """Debian's pass, in folders that only its variables lead to."""
    mcpctl = repository
    del os.environ["MCPCTL_HOME"]
    real_clients.prepare(mcpctl)
    (mcpctl.base / "g").mkdir(0o700)
    os.environ.update(GNUPGHOME=str(mcpctl.base / "g"), PASSWORD_STORE_DIR=str(mcpctl.base / "store"))
    new_key = ["--quick-generate-key", "test@example.invalid", "future-default", "default", "never"]
    try:
        mcpctl.execute(["gpg", "--batch", "--passphrase", "", *new_key]).expect(0)
        mcpctl.execute(["pass", "init", "test@example.invalid"]).expect(0)
        mcpctl.execute(["pass", "insert", "--multiline", "work/token"], stdin=f"{TOKEN}\n").expect(0)
        yield
    finally:
        mcpctl.execute(["gpgconf", "--homedir", mcpctl.base / "g", "--kill", "all"])


@pytest.mark.parametrize("scope", ["user", "project"])
def test_pass_gives_each_clients_servers_a_token_that_is_in_no_file(mcpctl, pass_store, provider, scope):
    local, where = Plain(mcpctl.base / "local.log"), ["--scope", scope, "--startup-timeout", "60"]
    provider.valid.add(TOKEN)
    said = mcpctl.spawn("secret", "set", "work", "--", "pass", "show", "work/token").text
    mcpctl("add", "local", *where, "-e", "V=${secret:work}", "--", *local.command)
    mcpctl("add", "remote", *where, provider.url, "-H", "Authorization: Bearer ${secret:work}")
    said += mcpctl.spawn(*SYNC).text
    for line in ("check", "status", "list", "get local --show-secrets", "secret list", "history"):
        said += mcpctl.spawn(*line.split()).text
    said += mcpctl.spawn("call", "local", "report").text
    said += mcpctl.spawn("call", "remote", "echo", "--args", "-", stdin=json.dumps({"text": TOKEN})).text

    for client, connected in CONNECTED.items():
        local.log.write_text("")
        assert connected(mcpctl) == {"local", "remote"}, client
        assert {start["env"]["V"] for start in local.events("start")} == {TOKEN}, client

    files = {path: content for path, content in mcpctl.snapshot().items() if content and path != local.log}
    assert {"audit.jsonl", "1.json"} <= {path.name for path in files}
    assert TOKEN not in said and not [path for path, content in files.items() if TOKEN.encode() in content]


@pytest.mark.parametrize("scope", ["user", "project", "local"])
def test_each_client_gets_a_header_commands_token_and_an_env_files_variables(repository, provider, scope):
    mcpctl, local = repository, Plain(repository.base / "local.log")
    del os.environ["MCPCTL_HOME"]
    real_clients.prepare(mcpctl)
    provider.valid.add(TOKEN)
    os.environ["MY_TOKEN"] = TOKEN
    headers = write(mcpctl.base / "headers.json", {"Authorization": f"Bearer {TOKEN}"})
    script = write(mcpctl.base / "mint", '#!/bin/sh\necho "{\\"Authorization\\": \\"Bearer $MY_TOKEN\\"}"\n')
    script.chmod(0o755)
    write(mcpctl.project / ".env", "V=from-the-file\n")
    where = ["--scope", scope, "--startup-timeout", "60"]
    mcpctl("add", "plain", provider.url, *where, "--no-launcher", "--header-command", f"cat {headers}")
    mcpctl("add", "inline", provider.url, *where, "--header-command", script.read_text().splitlines()[1])
    mcpctl("add", "script", provider.url, *where, "--header-command", script)
    mcpctl("set", "script", "http_headers_helper_env_vars=MY_TOKEN")
    mcpctl("add", "local", *where, "--env-file", ".env", "--", *local.command, "${V}")
    mcpctl("trust", "--yes")
    mcpctl(*SYNC)
    in_codex = entries("codex", None if scope == "user" else mcpctl.project / ".codex/config.toml")
    assert in_codex["plain"]["http_headers_helper"] == f"cat {headers}"

    for client, connected in CONNECTED.items():
        local.log.write_text("")
        assert connected(mcpctl) == {"plain", "inline", "script", "local"}, client
        assert {(start["env"]["V"], *start["args"]) for start in local.events("start")} == {
            ("from-the-file",) * 2
        }
