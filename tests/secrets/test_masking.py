import json
import os
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from support.entries import config_of, texts
from support.machine import write

from mcpctl.config import references
from mcpctl.formats.jsonc import JSON
from mcpctl.formats.syntax import Malformed
from mcpctl.formats.toml import TOML
from mcpctl.secrets import mask
from mcpctl.secrets.detect import literal_secrets

SECRET = "s3cr3tVALUE9"
VENDOR = "ghp_" + "a1B2" * 9
PLACES = [
    ["-e", f"API_KEY={SECRET}", "--", "x"],
    ["-e", f"dbPassword={SECRET}", "--", "x"],
    ["-e", f"PLAIN={VENDOR}", "--", "x"],
    ["-e", f"DB=postgres://me:{SECRET}@h/db", "--", "x"],
    ["-e", f"TOKEN=${{T:-{SECRET}}}", "--", "x"],
    ["-e", f'HEADERS={{"Authorization": "Bearer {SECRET}"}}', "--", "x"],
    ["-e", f"DSN=Server=h;Password={SECRET};Db=x", "--", "x"],
    ["-e", f"PASSWORD=${SECRET}", "--", "x"],
    ["-e", f"TOKEN=/{SECRET}-_", "--", "x"],
    ["-e", f"DB=postgres://me:a/b@{SECRET}@h/db", "--", "x"],
    ["--", "x", f"--token={SECRET}"],
    ["--", "x", "--api-key", SECRET],
    ["--", "docker", "-e", f"GH_TOKEN={SECRET}"],
    ["--", "x", "--header", f"Authorization:Bearer {SECRET}"],
    ["--", "sh", "-c", f"run --password {SECRET} --fast"],
    ["--url", f"https://h/mcp?a=1&apiKey={SECRET}&b=2"],
    ["--url", "https://h", "-H", f"Authorization: Bearer {SECRET}"],
    ["--url", "https://h", "-H", f"Cookie: id={SECRET}; other=${{X}}"],
    ["--url", "https://h", "--oauth-client-secret", SECRET],
]


@pytest.mark.parametrize("flags", PLACES, ids=range(len(PLACES)))
def test_a_literal_secret_shows_nowhere_and_stays_out_of_the_project(mcpctl, flags):
    results = [
        mcpctl("add", "a", "--dry-run", *flags),
        mcpctl("add", "a", "--scope", "project", *flags, code=4),
    ]
    assert "Write '${" in results[-1].err
    assert not mcpctl.project_file.exists()
    results.append(mcpctl("add", "a", "--scope", "project", "--allow-inline-secrets", *flags))
    for command in ("list", "list --raw", "get a", "validate", "remove a --all --dry-run"):
        results += [mcpctl(*command.split()), mcpctl(*command.split(), "--json")]
    results.append(mcpctl("add", "b", "--scope", "project", "--dry-run", "--", "x"))
    for result in results:
        assert SECRET not in result.text and VENDOR not in result.text
    assert "***" in json.dumps(config_of(mcpctl))
    assert "***" not in json.dumps(config_of(mcpctl, "--show-secrets"))


def test_what_is_no_secret(mcpctl):
    env = {
        "MAX_TOKENS": "6000",
        "TOKEN_FILE": "/x",
        "KEY": "~/.ssh/id",
        "AUTH": "true",
        "TOKENIZER": "cl100k",
    }
    args = [
        "--token",
        "--verbose",
        "mcp/auth:latest",
        "--auth-type=oauth",
        "https://h:8080/@a",
        "--key",
        "./k",
    ]
    flags = [f"--env={name}={value}" for name, value in env.items()]
    mcpctl("add", "a", "--scope", "project", *flags, "--", "x", *args)
    assert config_of(mcpctl) == {"command": "x", "args": args, "env": env}


def test_a_reference_to_a_secret_stays_as_written_and_its_value_is_in_no_file(mcpctl):
    os.environ.update(T=SECRET, MY_TOKEN=SECRET, DB=f"pg://u:{SECRET}@h", HOST="plain-host")
    args = ["--token", "${T}", "${MY_TOKEN}", "${DB}", "pg://u:${T}@${HOST}"]
    for command in ("x", "y"):
        mcpctl("add", "a", "--scope", "project", "-e", "AUTH=Bearer ${T}", "--", command, *args)
    assert config_of(mcpctl)["args"] == [*args[:4], "pg://u:${T}@plain-host"]
    assert config_of(mcpctl)["env"] == {"AUTH": "Bearer ${T}"}
    assert config_of(mcpctl, "--show-secrets")["env"] == {"AUTH": f"Bearer {SECRET}"}
    for content in filter(None, mcpctl.snapshot().values()):
        assert SECRET.encode() not in content and b"plain-host" not in content


def test_errors_and_diffs_quote_no_secret(mcpctl):
    write(
        mcpctl.local_file,
        f'[mcp_servers.a]\ncommand = "x"\nargs = [\n"--token",\n"{SECRET}",\n]\n# key = "{VENDOR}"\n',
    )
    text = mcpctl("disable", "a", "--dry-run").text
    assert "***" in text and SECRET not in text and VENDOR not in text
    write(mcpctl.local_file, f"[mcp_servers.a]\nenv.TOKEN = {SECRET}\n")
    assert SECRET not in mcpctl("list", code=5).text
    assert SECRET not in mcpctl("list", "--", f"TOKEN={SECRET}", code=2).text


@given(texts)
def test_any_text_is_parsed_or_refused_and_masking_agrees_with_detection(text):
    with suppress(references.BadReference):
        for reference in references.references_in(references.parse(text)):
            assert references.parse(reference.written) == (reference,)
    config = {"args": [text]}
    mask.shown(config, references.Values({"A": "a"}, Path()))
    assert (mask.shown(config, None) != config) == bool(literal_secrets(config))


def test_a_secret_where_it_does_not_belong(mcpctl):
    assert (
        VENDOR not in mcpctl("add", "a", "--url", "https://h", "--bearer-token-env-var", VENDOR, code=2).text
    )
    write(mcpctl.project_file, f'[mcp_servers.a]\nurl = "https://h"\nbearer_token_env_var = "{VENDOR}"\n')
    write(mcpctl.user_file, '[mcp_servers.b]\ncommand = "x"\nargs = ["--password", 83749202]\n')
    codes = {
        "list --json": 0,
        "trust --yes": 0,
        "export --client codex": 5,
        "sync --client codex --dry-run": 5,
    }
    for command, code in codes.items():
        text = mcpctl(*command.split(), code=code).text
        assert ("***" if code == 0 else "has a token where the name of a variable belongs") in text
        assert VENDOR not in text and "83749202" not in text


@pytest.mark.parametrize("comment", [VENDOR, f'env.PASSWORD = "{SECRET}"', f"pg://u:{SECRET}@h"])
def test_a_secret_in_a_comment_stays_out_of_the_project_too(mcpctl, comment):
    harmless = 'token: see the wiki, or TOKEN = "Bearer ${T}", or pg://u:${P}@h'
    snippet = f'[mcp_servers.a]\ncommand = "x"  # {harmless}\n# {comment}\n'
    assert "in a comment" in mcpctl("add-toml", "-", "--scope", "project", stdin=snippet, code=4).err
    mcpctl("add-toml", "-", "--scope", "project", stdin=snippet.replace(comment, ""))
    write(mcpctl.project_file, snippet)
    assert "a comment holds a secret" in mcpctl("validate").err


@pytest.mark.parametrize("syntax", [TOML, JSON], ids=lambda syntax: syntax.name)
def test_a_parsers_own_error_quotes_no_text(syntax):
    with pytest.raises(Malformed) as raised:
        syntax.parse(f"= {SECRET}")
    assert SECRET in raised.value.rest
    assert SECRET not in f"{raised.value} {raised.value!r}"
