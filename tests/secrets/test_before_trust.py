"""An untrusted project makes mcpctl run no secret or header command, and read no env file."""

import json
import sys

import pytest
from support.machine import write

from mcpctl.formats.values import digest

# mcpctl, noting each time that an env file is opened.
WATCHED = """
import pathlib, sys
mark = pathlib.Path.home().parent / "read"
sys.addaudithook(lambda event, args: event == "open" and str(args[0]).endswith(".env") and mark.touch())
from mcpctl.__main__ import main
main()
"""
LINES = [
    *("list --show-secrets", "validate", "check", "serve", "trust", "status", "secret list", "import --all"),
    *("sync --client codex,cursor", "export --client vscode --show-secrets", "login remote", "logout remote"),
    *("run remote", "run local", "tools mine", "call local echo", "get local --show-secrets"),
]


def marks(mcpctl):
    return {name for name in ("read", "secret", "header") if (mcpctl.base / name).exists()}


@pytest.mark.slow
@pytest.mark.parametrize("file", ["project_file", "local_file"])
def test_nothing_runs_and_nothing_is_read(repository, provider, file):
    mcpctl = repository
    mcpctl("secret", "set", "k", "--", "sh", "-c", f"touch {mcpctl.base}/secret; echo v")
    mcpctl("add", "mine", provider.url, "--scope", "user")
    mcpctl("add", "lacking", "--scope", "user", "--", "true", "${A}")
    mcpctl("add", "reading", "--scope", "user", "--env-file", ".env", "--", "true")
    remote = f'http_headers_helper = "touch {mcpctl.base}/header"\nhttp_headers.K = "${{secret:k}}"\n'
    write(mcpctl.project / ".env", "A=1\n")
    write(
        getattr(mcpctl, file),
        f'[mcp_servers.remote]\nurl = "{provider.url}"\nenv_file = ".env"\n{remote}'
        f'[mcp_servers.mine]\nenv_file = ".env"\n{remote}'
        '[mcp_servers.local]\ncommand = "python3"\nargs = ["${A}", "${secret:k}"]\nenv_file = ".env"\n',
    )
    mcpctl.git("add", "--force", ".")
    for line in LINES:
        mcpctl.execute([sys.executable, "-c", WATCHED, *line.split()]).expect(None)
    assert not marks(mcpctl) and not provider.seen_headers

    assert "left out 'remote', as it runs a shell command" in mcpctl("trust", "--yes").err
    mcpctl.spawn("check", "remote", "mine", code=None)
    assert not marks(mcpctl)
    mcpctl("trust", "remote", "--yes")
    mcpctl.execute([sys.executable, "-c", WATCHED, "check", "remote"])
    assert marks(mcpctl) == {"read", "secret", "header"}


@pytest.mark.parametrize("key", ["env_file", "http_headers_helper", "oauth_resource", "description"])
def test_trust_from_when_a_key_had_no_effect_does_not_cover_it(mcpctl, key):
    raw = {"url": "https://h/mcp", key: "x"}
    write(mcpctl.project_file, f'[mcp_servers.a]\nurl = "https://h/mcp"\n{key} = "x"\n')
    stored = {"version": 1, "projects": {str(mcpctl.project): {"project": {"a": digest(raw)}}}}
    write(mcpctl.state / "trust.json", json.dumps(stored))
    assert mcpctl("get", "a", "--json").json["trusted"] == (key == "description")
