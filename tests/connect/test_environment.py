"""The variables that reach a program, through mcpctl and through a client's launcher entry."""

import json
import os
import re

import pytest
import tomli
from support.machine import write

from mcpctl.formats.values import digest

SESSION = [
    *("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "XDG_SESSION_TYPE", "SSH_AUTH_SOCK"),
    *("DBUS_SESSION_BUS_ADDRESS", "DOCKER_HOST", "https_proxy", "NO_PROXY", "NODE_EXTRA_CA_CERTS"),
    *("npm_config_registry", "NPM_CONFIG__authToken", "UV_INDEX_CORP_PASSWORD", "PIP_INDEX_URL"),
    *("NVM_DIR", "MISE_DATA_DIR"),
]
LOADING_CODE = [
    "NODE_OPTIONS",
    "PYTHONSTARTUP",
    "BASH_ENV",
    "npm_config_node_options",
    "DYLD_INSERT_LIBRARIES",
]
OTHERS = ["GITHUB_TOKEN", "AWS_PROFILE", "UV_PUBLISH_TOKEN", "DOCKER_PASSWORD"]
GIVEN = {name: f"/value-of-{name}" for name in [*SESSION, *LOADING_CODE, *OTHERS]}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", SESSION),
        ("--env-var NODE_OPTIONS", [*SESSION, "NODE_OPTIONS"]),
        ("--inherit-env", [*SESSION, *OTHERS]),
    ],
)
def test_which_variables_a_program_gets(mcpctl, plain, flags, expected):
    server = plain("a", flags=flags)
    for command in ("check", "run"):
        mcpctl.spawn(command, "a", env=os.environ | GIVEN)
    for start in server.events("start"):
        assert {name: value for name, value in start["env"].items() if name in GIVEN} == {
            name: GIVEN[name] for name in expected
        }
        assert "PYDANTIC_DISABLE_PLUGINS" not in start["env"]


def test_an_inherited_secret_is_masked_like_the_entrys_own(mcpctl, plain):
    plain("a", flags="--inherit-env")
    given = {"GITHUB_TOKEN": "inherited-secret", "PIP_INDEX_URL": "https://me:hunter2-long@index.invalid"}
    report = mcpctl.spawn("call", "a", "report", env=os.environ | given).out
    assert "index.invalid" in report and "inherited-secret" not in report and "hunter2" not in report


def test_inherit_env_in_a_project_must_be_trusted_by_name_even_if_0_1_0_trusted_it(mcpctl):
    write(mcpctl.project_file, '[mcp_servers.a]\ncommand = "npx"\ninherit_env = true\n')
    trusted = {"project": {"a": digest({"command": "npx", "inherit_env": True})}}
    write(mcpctl.state / "trust.json", {"version": 1, "projects": {str(mcpctl.project): trusted}})
    assert "has changed since you trusted it" in mcpctl("tools", "a", code=4).err
    assert "gets all of your variables" in mcpctl("trust", "--yes").err
    mcpctl("tools", "a", code=4)
    assert mcpctl("trust", "a", "--yes", "--json").json[0]["approved"]


def test_inherit_env_is_native_where_a_client_passes_everything_and_named_as_lost_elsewhere(mcpctl, plain):
    plain("a", flags="--inherit-env --scope user")
    synced = mcpctl("sync", "--client", "claude-code,codex", "--json")
    launchers = {change["client"]: change["launcher"] for change in synced.json["changes"]}
    assert launchers == {"claude-code": None, "codex": "inherit_env"}
    assert synced.text.count("name the variables in env_vars") == 1
    mcpctl("sync", "--check", "--client", "claude-code,codex")


def as_codex(entry, shell):
    return {name: shell[name] for name in entry["env_vars"] if name in shell}


def expanded(entry, shell):
    return {
        name: re.sub(r"\$\{(?:env:)?(\w+)\}", lambda found: shell.get(found[1], ""), value)
        for name, value in entry["env"].items()
    }


def as_gemini(entry, shell):
    kept = {
        name: value for name, value in shell.items() if not re.search("AUTH|CERT", name) and "@" not in value
    }
    return kept | expanded(entry, shell)


@pytest.mark.parametrize(
    ("client", "passed_by"),
    [
        ("codex", as_codex),
        ("gemini", as_gemini),
        ("cline", expanded),
        ("cline", lambda entry, shell: shell | entry["env"]),  # Its CLI.
    ],
)
def test_a_launcher_entry_forwards_what_its_client_withholds(mcpctl, plain, client, passed_by):
    server = plain("a", flags="--launcher --scope user -e MINE=${SOURCE}")
    shell = {
        **dict.fromkeys(
            ["DISPLAY", "SSH_AUTH_SOCK", "DOCKER_HOST", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"], "/set"
        ),
        **dict.fromkeys(["HTTP_PROXY", "https_proxy"], "http://me:password@127.0.0.1:9"),
    }
    text = mcpctl("export", "--client", client).out
    [servers] = (tomli.loads(text) if client == "codex" else json.loads(text)).values()
    entry = servers["a"]
    env = os.environ | passed_by(entry, shell | {"SOURCE": "mine"})
    mcpctl.execute([entry["command"], *entry["args"]], env=env).expect(0)
    [start] = server.events("start")
    got = {name: value for name, value in start["env"].items() if name not in (*os.environ, "MCPCTL_CHAIN")}
    assert {name: value for name, value in got.items() if name != "LC_CTYPE"} == shell | {"MINE": "mine"}
