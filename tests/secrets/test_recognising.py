import base64
import html
import json
import os
import re
import shlex
import subprocess
import sys
from urllib.parse import quote_plus

import pytest
from support.machine import CHECKOUT

S = "Zq8xK2mV9pL4wR7tY1nB"
ESCAPED_JSON = json.dumps(json.dumps({"braveApiKey": S}))
IN_BASE64 = base64.urlsafe_b64encode(json.dumps({"apiKey": S}).encode()).decode()

SECRETS = {
    "args": [
        *(["--header", f"PRIVATE-TOKEN:{S}"], ["-H", "Private-Token:hunter2"], [f"CONTEXT7_API_KEY:{S}"]),
        *(["--config", ESCAPED_JSON], [json.dumps(ESCAPED_JSON)], [f'{{\n "token" :\n "{S}"\n}}']),
        *(
            [f"--dsn=root:{S}@tcp(h:3306)/db"],
            [f"jdbc:oracle:thin:scott/{S}@//db/orcl"],
            ["--pin", "83749202"],
        ),
        *([f"https://a.example/hooks/mcp?code={S}"], [f"https://h/mcp?config={IN_BASE64}"]),
        *([f"curl -s -u svc:{S} h"], ["curl --user 'svc:hunter2' h"], [f"https://h/mcp?ak={S}"]),
        [f"https://hooks.slack.com/services/T01/B01/{S}aaaa"],
    ],
    "env": [
        *(f"MYSQL_DSN=root:{S}@tcp(h:3306)/db", f"CONN=scott/{S}@db:1521/orcl", "DB=me:hunter2@db:5432/app"),
        *("DB_PW=hunter2", "PASSWORD_PROD=hunter2", "NEO4J_AUTH=neo4j/hunter2", "SECRET_KEY=hunter2"),
        *(f"VAULT_SECRET_ID={S}", f"SLACK_TOKEN_USER={S}", f"SENTRY_PROJECT_KEY={S}", f"MAPS_KEY={S}"),
        *("WALLET_MNEMONIC=hunter2 lion sofa", f"AUTH_HEADER=Basic {S}", f"SESSION={S}", f"A=PMAK-{S}{S}"),
        *(f"TELEGRAM_API_HASH={S}", f"TELEGRAM_SESSION_STRING={S}"),
    ],
}
HARMLESS = {
    "args": [
        *(["ghcr.io/a/auth:3f9a0c1d2e4b5a6c"], ["org/img@sha256:1234"], ["org/pkg@1.20"], ["git@h:22/a"]),
        *(["--project-key", "PROJ"], ["--code", "DE"], ["https://h/?code=200&key=name"], ["user@host:2222"]),
        *(['curl -u "svc:$PW" h'], ['curl -u "svc:$(pass x)" h'], ["docker run -u node:node curl"]),
    ],
    "env": [
        *("JIRA_PROJECT_KEY=PROJ", "CONFLUENCE_SPACE_KEY=ENG2", "SONAR_PROJECT_KEY=my-org_my-app"),
        *("GOOGLE_APPLICATION_CREDENTIALS=creds/sa.json", "AZURE_TOKEN_CREDENTIALS=dev", "SSH_KEY=id_rsa"),
        *("API_KEY_HEADER=X-Api-Key", "S3_SIGNATURE_VERSION=s3v4", "PARTITION_KEY=tenantId", "JWT_ALG=HS256"),
        *("AZURE_CLIENT_ID=9f1c2d7e-4b6a-4c0e-8a57-d3e1f0a2b4c6", "GPG_KEY_ID=3AA5C34371567BD2"),
        *("SECRET_NAME=prod/db-main", "TOKEN_USER=alice", "AZURE_KEY_VAULT=kv-prod-01", "A_KEY=A_KEY"),
        *("LANGFUSE_PUBLIC_KEY=pk-lf-3e6f0bad-e65c-3b18", "COMMIT_HASH=8c4fa2815d2802827283e0ad84173581"),
    ],
}


def as_flags(cases):
    return [["--", "x", *args] for args in cases["args"]] + [["-e", env, "--", "x"] for env in cases["env"]]


@pytest.mark.parametrize("flags", as_flags(SECRETS), ids=lambda flags: " ".join(flags)[:40])
def test_a_secret_is_masked_and_kept_from_the_team(mcpctl, flags):
    said = mcpctl("add", "a", "--scope", "project", *flags, code=4).text
    said += mcpctl("add", "a", "--dry-run", *flags).text + mcpctl("add", "a", *flags).text
    said += mcpctl("get", "a").text + mcpctl("history").text
    assert "***" in said and not re.search(f"{S}|{IN_BASE64[:20]}|hunter2|83749202", said)


@pytest.mark.parametrize("flags", as_flags(HARMLESS), ids=" ".join)
def test_a_harmless_value_is_taken_and_shown(mcpctl, flags):
    mcpctl("add", "a", "--scope", "project", *flags)
    assert "***" not in mcpctl("get", "a").out


def test_the_audit_log_masks_secrets_at_any_depth(mcpctl, plain):
    plain("a")
    arguments = {
        "login": {"user": "ann", "password": 73914682},
        "credentials": {"value": "canary", "more": [{"x": 7391}]},
        "variables": [{"name": "API_KEY", "value": "canary"}, {"Key": "DB_PW", "Value": "canary"}],
        "pairs": [["Authorization", "canary"]],
        "words": ["--token", "canary", "--fast"],
        "body": json.dumps({"inner": json.dumps({"secret": "canary"})}),
        "settings": [{"name": "COLOUR", "value": "blue"}],
        "max_tokens": 100,
    }
    mcpctl.spawn("call", "a", "echo", "--args", json.dumps(arguments))
    logged = json.loads((mcpctl.state / "audit.jsonl").read_text())["arguments"]
    assert not re.search("canary|7391", json.dumps(logged))
    assert logged["login"] == {"user": "ann", "password": "***"}
    assert logged["variables"] == [{"name": "API_KEY", "value": "***"}, {"Key": "DB_PW", "Value": "***"}]
    assert logged["words"] == ["--token", "***", "--fast"]
    assert all(logged[key] == arguments[key] for key in ("settings", "max_tokens"))


def test_a_secret_that_a_server_prints_quoted_or_escaped_is_masked(mcpctl):
    secret = "Alpha'Bravo\"Charlie\\Delta/Echo Foxtrot&Golf<Hotelé$India"
    ways = [repr, ascii, shlex.quote, html.escape, quote_plus, re.escape, lambda text: repr(text.encode())]
    ways += [lambda text: json.dumps(json.dumps(text)), lambda text: json.dumps(text).replace("/", "\\/")]
    printed = mcpctl.base / "printed"
    printed.write_text("".join(f"got {way(secret)} here\n" for way in ways))
    mcpctl("secret", "set", "s", stdin=secret)
    script = "import sys; sys.stderr.buffer.write(open(sys.argv[1], 'rb').read())"
    mcpctl("add", "a", "-e", "V=${secret:s}", "--", sys.executable, "-c", script, printed)
    said = mcpctl.spawn("check", code=1).text
    assert len(re.findall(r"got \S*\*\*\*\S* here", said)) == len(ways)
    assert not any(word in said for word in re.findall("[A-Z][a-z]+", secret))


def test_a_variables_value_is_judged_under_the_name_that_it_gets(mcpctl, plain):
    os.environ.update(A=S, B="alice")
    plain("a", flags="-e VAULT_SECRET_ID=${A} -e TOKEN_USER=${B}")
    assert mcpctl("get", "a", "--json").json["config"]["env"] == {
        "VAULT_SECRET_ID": "${A}",
        "TOKEN_USER": "alice",
    }
    assert S not in mcpctl.spawn("call", "a", "report").out


def test_the_documented_figures_are_the_measured_ones(samples):
    script, page = CHECKOUT / "benchmarks/secret_detection.py", CHECKOUT / "docs/secrets.md"
    if not script.exists():
        pytest.skip("needs the checkout")
    assert subprocess.check_output([sys.executable, script, samples], text=True).strip() in page.read_text()


def test_a_text_that_nearly_is_an_escaped_secret_takes_no_age(mcpctl, plain):
    mcpctl("secret", "set", "s", stdin="a-" * 30 + "b")
    plain("a", flags="-e V=${secret:s}")
    assert "a%" * 200 in mcpctl.spawn("call", "a", "echo", "--args", json.dumps({"a": "a%" * 200})).out
