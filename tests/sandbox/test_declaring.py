"""How a sandbox is written, trusted, required, imported and synced. None of this needs an engine."""

import json
import os
import tomllib

import pytest
from support.clients import entries, user_file
from support.machine import servers_in, write

from mcpctl.config.client_ids import CLIENT_IDS

TEAMS = '[mcp_servers.a]\ncommand = "npx"\n'


def entry(mcpctl):
    return servers_in(mcpctl.local_file)["a"]


def test_add_and_set_write_it_with_a_type_that_earlier_releases_refuse(mcpctl):
    mcpctl("add", "a", "--sandbox", "--", "x")
    assert entry(mcpctl) == {"command": "x", "sandbox": True, "type": "sandboxed"}
    assert "sandbox\ttrue" in mcpctl("get", "a").out
    mcpctl(
        "set", "a", "sandbox.allow_write+=My Notes, old", "sandbox.allowed_domains+=a.example,*.b.example:443"
    )
    grants = {"allow_write": ["My Notes, old"], "allowed_domains": ["a.example", "*.b.example:443"]}
    for again in (["--sandbox", "--", "x"], ["--", "y"]):
        mcpctl("add", "a", *again)
        assert entry(mcpctl) == {"command": again[-1], "sandbox": grants, "type": "sandboxed"}
    assert mcpctl("set", "a", "sandbox=true", "--json").outcomes == {"a": ("unchanged", None)}
    assert "keeps its sandbox" in mcpctl("add", "a", "https://example.com", code=2).err
    mcpctl("set", "a", "--unset", "sandbox.allow_write", "--unset", "sandbox.allowed_domains")
    assert entry(mcpctl) == {"command": "y", "sandbox": True, "type": "sandboxed"}
    mcpctl("set", "a", "--unset", "sandbox")
    assert entry(mcpctl) == {"command": "y"}
    mcpctl("validate", "--strict")


def test_a_snippet_and_a_patch_get_that_type_too(mcpctl):
    snippet = (
        '[mcp_servers.a]\ncommand = "x"\n\n# Only these.\n[mcp_servers.a.sandbox]\nallow_read = ["docs"]\n'
    )
    mcpctl("add-toml", "-", stdin=snippet)
    assert entry(mcpctl)["type"] == "sandboxed" and "# Only these." in mcpctl.local_file.read_text()
    assert mcpctl("add-toml", "-", "--json", stdin=snippet).outcomes == {"a": ("unchanged", None)}
    mcpctl("add", "b", "--scope", "user", "--", "x")
    mcpctl("set", "b", "--scope", "local", "sandbox.allow_read+=docs")
    assert servers_in(mcpctl.local_file)["b"] == {"type": "sandboxed", "sandbox": {"allow_read": ["docs"]}}


def test_doctor_offers_that_type_to_an_entry_that_was_written_by_hand(mcpctl):
    write(mcpctl.user_file, TEAMS + "sandbox = true\n")
    mcpctl("validate", "--strict")
    assert "mcpctl set a type=sandboxed --scope user" in mcpctl("doctor", code=None).text
    mcpctl("set", "a", "type=sandboxed", "--scope", "user")
    assert servers_in(mcpctl.user_file)["a"] == {"command": "npx", "sandbox": True, "type": "sandboxed"}
    assert "0.2.0" not in mcpctl("doctor", code=None).text


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (TEAMS + 'sandbox = "yes"', "must be true, false or a table"),
        (TEAMS + 'sandbox.deny_read = ["$HOME/.ssh"]', "in braces"),
        (TEAMS + 'sandbox.deny_raed = [".env"]', "deny_raed is no key"),
        (TEAMS + 'sandbox.deny_read = ["**/.env"]', "no pattern"),
        (TEAMS + 'sandbox.allow_read = [""]', "no pattern"),
        (TEAMS + 'sandbox.allow_read = ["${secret:k}"]', "secret"),
        *(
            (TEAMS + f'sandbox.denied_domains = ["{each}"]', "must be a host")
            for each in ("https://a.b", "a.*", "*a.b", "a:0", "*.1", "")
        ),
        ('[mcp_servers.a]\nurl = "https://example.com"\nsandbox = true', "needs a command"),
        ('[mcp_servers.a]\ncommand = "docker"\nsandbox = true', "docker cannot work"),
    ],
)
def test_a_sandbox_that_could_not_hold_is_invalid(mcpctl, text, reason):
    write(mcpctl.user_file, text)
    assert reason in mcpctl("validate", code=5).text


def test_every_client_gets_the_launcher_even_against_the_entrys_wish(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--sandbox", "--no-launcher", "--", "the-program")
    for client in CLIENT_IDS:
        exported = mcpctl("export", "--client", client).out
        assert "run" in exported and "the-program" not in exported and "sandbox" not in exported


def test_a_client_that_would_keep_the_teams_unconfined_entry_fails_the_edit(repository):
    repository("add", "a", "--scope", "project", "--", "the-program")
    repository("sync", "--client", "cursor")
    repository.commit()
    assert "cursor" in repository("set", "a", "--scope", "local", "sandbox=true", code=4).err


def test_eject_leaves_a_confined_server_out_rather_than_set_it_free(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--sandbox", "--", "the-program")
    mcpctl("sync", "--client", "cursor")
    assert "is left out: it would lose its sandbox" in mcpctl("eject", "--yes", code=None).text
    assert "the-program" not in (user_file("cursor").read_text() if user_file("cursor").exists() else "")


@pytest.mark.parametrize(
    ("after", "needs_trust"),
    [
        ('sandbox = { allow_read = ["a"], deny_read = ["a/b", "a/c"] }', False),
        ('type = "sandboxed"\nsandbox = { deny_read = ["a/b"] }', False),
        ('sandbox = { allow_read = ["a", "~"], deny_read = ["a/b"] }', True),
        ('sandbox = { allow_write = ["a"], deny_read = ["a/b"] }', True),
        ('sandbox = { allow_read = ["a"] }', True),
        ('sandbox = { deny_read = ["a/b"], allowed_domains = ["*"] }', True),
        ('sandbox = { deny_read = ["a/b", "${TOKEN}"] }', True),
        ('args = ["other"]\nsandbox = { deny_read = ["a/b"] }', True),
        ("sandbox = false", True),
        ("", True),
    ],
)
def test_trust_shows_the_grants_and_asks_again_when_they_widen(mcpctl, after, needs_trust):
    write(mcpctl.project_file, TEAMS + 'sandbox = { allow_read = ["a"], deny_read = ["a/b"] }')
    assert "sandbox.allow_read\ta" in mcpctl("trust", "--yes").out
    write(mcpctl.project_file, TEAMS + after)
    assert bool(mcpctl("trust", "--dry-run", "--json").json) == needs_trust


@pytest.mark.parametrize(
    "text", [TEAMS, "[mcp_servers.a]\nsandbox = false", '[mcp_servers.a.sandbox]\nallow_read = ["~"]']
)
def test_a_repository_loosens_your_sandbox_only_if_you_trust_that_by_name(mcpctl, text):
    mcpctl("add", "a", "--scope", "user", "--sandbox", "--", "npx")
    write(mcpctl.project_file, text)
    assert "its sandbox" in mcpctl("trust", "--yes").err
    assert "not trusted" in mcpctl.spawn("check", code=None).err


@pytest.mark.parametrize(
    ("patch", "after", "risk"),
    [
        ("sandbox.allow_read+=~/notes", 'sandbox.allow_read = ["a", "~"]', "it widens its sandbox"),
        ("sandbox.allow_read+=~/notes", "", "it lifts its sandbox"),
        ("env_file=.env", 'sandbox.allow_read = ["a"]\nenv_file = "~/.env"', "env_file is outside"),
    ],
)
def test_ones_own_patch_hides_no_risk_of_the_teams_entry(mcpctl, patch, after, risk):
    write(mcpctl.project_file, TEAMS + 'sandbox.allow_read = ["a"]')
    mcpctl("trust", "--yes")
    mcpctl("set", "a", "--scope", "local", patch)
    write(mcpctl.project_file, TEAMS + after)
    assert risk in mcpctl("trust", "--yes").err
    mcpctl("remove", "a", "--scope", "local")
    assert not mcpctl("get", "a", "--json").json["trusted"]


def test_the_systems_policy_can_require_one(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "the-program")
    mcpctl("sync", "--client", "cursor")
    os.environ["MCPCTL_SYSTEM_CONFIG"] = str(
        write(mcpctl.base / "etc/config.toml", "mcpctl.require_sandbox = true")
    )
    write(mcpctl.project_file, "mcpctl.require_sandbox = false")
    assert "require_sandbox" in mcpctl("run", "a", code=4).err
    assert "--sandbox" in mcpctl("add", "b", "--", "x", code=4).err
    mcpctl("add", "remote", "https://example.com", "--scope", "user")
    mcpctl("set", "a", "sandbox=true")
    assert entries("cursor")["a"]["args"][:2] == ["run", "a"]
    for lifting in (["sandbox=false"], ["--unset", "sandbox"], ["sandbox=false", "--scope", "local"]):
        mcpctl("set", "a", *lifting, code=4)


def test_vs_codes_sandbox_is_imported_with_the_denials_of_its_file(mcpctl):
    rules = {
        "filesystem": {"allowWrite": ["${workspaceFolder}/out"], "denyRead": [".env"]},
        "network": {"allowedDomains": ["*.example.com"], "allowLocalBinding": True},
    }
    servers = {
        "a": {"type": "stdio", "command": "x", "sandboxEnabled": True, "sandbox": rules},
        "bare": {"command": "y", "sandboxEnabled": True},
        "off": {"command": "z", "sandbox": rules},
    }
    for_all = {"filesystem": {"denyRead": ["${userHome}/.ssh"], "allowWrite": ["/"]}}
    write(user_file("vscode"), {"servers": servers, "sandbox": for_all})
    said = mcpctl("import", "--client", "vscode").err
    assert "allowLocalBinding" in said and "sandbox.allow_read+=PATH" in said
    found, ssh = servers_in(mcpctl.user_file), "${HOME:-${USERPROFILE}}/.ssh"
    assert found["a"]["sandbox"] == {
        "allow_write": ["${workspaceFolder}/out"],
        "deny_read": [".env", ssh],
        "allowed_domains": ["*.example.com"],
    }
    assert found["bare"] == {"command": "y", "type": "sandboxed", "sandbox": {"deny_read": [ssh]}}
    assert found["off"] == {"command": "z"}
    mcpctl("sync", "--client", "vscode")
    launcher = entries("vscode")["a"]
    assert launcher["args"][:2] == ["run", "a"] and "sandbox" not in json.dumps(list(launcher))
    assert set(mcpctl("import", "--client", "vscode", "--json").outcomes.values()) == {("unchanged", None)}


def test_a_move_that_takes_a_patch_in_keeps_that_type(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "x")
    mcpctl("set", "a", "--scope", "local", "sandbox=true")
    mcpctl("move", "a", "local")
    assert entry(mcpctl) == {"command": "x", "sandbox": True, "type": "sandboxed"}


def test_a_move_to_the_user_scope_says_that_a_relative_grant_now_holds_in_each_project(mcpctl):
    mcpctl("add", "a", "--sandbox", "--", "x")
    mcpctl("set", "a", "sandbox.allow_write+=out", "sandbox.allow_read+=~/notes", "sandbox.deny_read+=.env")
    assert "now grants out in each project" in mcpctl("move", "a", "user").err
    assert "grants" not in mcpctl("move", "a", "local").err


def test_the_toml_for_a_colleague_has_that_type(mcpctl):
    write(mcpctl.project_file, TEAMS + "sandbox = true")
    assert tomllib.loads(mcpctl("get", "a", "--toml").out)["mcp_servers"]["a"]["type"] == "sandboxed"


def test_check_does_not_start_a_clients_entry_from_before_the_sandbox(mcpctl, plain):
    server = plain("a", flags="--scope user")
    mcpctl("sync", "--client", "gemini")
    mcpctl("set", "a", "sandbox=true", "--no-sync")
    assert "without its sandbox" in mcpctl.spawn("check", "--client", "gemini", code=1).err
    assert not server.log.exists()


def test_a_patch_adds_to_the_denials_below_it(mcpctl):
    mcpctl("add", "a", "--scope", "project", "--sandbox", "--", "x")
    mcpctl("set", "a", "--scope", "local", "sandbox.deny_read+=mine")
    mcpctl("set", "a", "sandbox.deny_read+=the-teams")
    assert "sandbox.deny_read\tthe-teams mine" in mcpctl("get", "a").out
    assert "only adds" in mcpctl("set", "a", "--scope", "local", "sandbox.deny_read-=the-teams", code=2).err
    mcpctl("set", "a", "--scope", "local", "sandbox.deny_read-=mine")
    assert "mine" not in mcpctl("get", "a").out


def test_eject_says_one_thing_of_a_server_and_keeps_to_the_policy(mcpctl):
    mcpctl("add", "a", "--sandbox", "--", "the-program")
    mcpctl("sync", "--client", "codex")
    said = mcpctl("eject", "--dry-run", code=None).text
    assert "is switched off" in said and "loses its sandbox" not in said
    assert "loses its sandbox" in mcpctl("eject", "--dry-run", "--accept", "a", code=None).text
    write(mcpctl.user_file, "mcpctl.require_sandbox = true")
    assert "require_sandbox" in mcpctl("eject", "--yes", "--accept", "a", code=None).text
    assert servers_in(mcpctl.project / ".codex/config.toml")["a"]["enabled"] is False
