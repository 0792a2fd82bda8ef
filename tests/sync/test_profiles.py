import json
import os

import pytest
from support.clients import entries, user_file
from support.machine import write

CLIENTS = "--client=codex,cursor,claude-code"


@pytest.fixture
def three(mcpctl):
    mcpctl("add", "always", "-s", "user", "--", "x")
    mcpctl("add", "work", "-s", "user", "--profile", "work,data", "--", "x")
    mcpctl("add", "home", "-s", "user", "--profile", "home", "--", "x")


def active(mcpctl, *flags):
    return [each["name"] for each in mcpctl(*flags, "list", "--json").json if each["active"]]


def test_the_flag_beats_the_variable_which_beats_use(mcpctl, three):
    declared = mcpctl.user_file.read_bytes()
    assert active(mcpctl) == ["always"] and "work\tuser\tstdio\tinactive" in mcpctl("list").out
    mcpctl("use", "data,home", "--dry-run")
    assert mcpctl("use").out == ""
    mcpctl("use", "data,home")
    assert mcpctl("use").out == "data\nhome\n"
    assert active(mcpctl) == ["always", "home", "work"]
    os.environ["MCPCTL_PROFILE"] = "home"
    assert active(mcpctl) == ["always", "home"]
    assert "MCPCTL_PROFILE overrides" in mcpctl("use", "--none").err
    assert active(mcpctl, "--profile", "work") == ["always", "work"]
    assert active(mcpctl, "--profile", "") == ["always"]
    del os.environ["MCPCTL_PROFILE"]
    assert mcpctl("use", "--json").json == {
        "profiles": [],
        "source": "use",
        "declared": ["data", "home", "work"],
        "changed": False,
        "clients": [],
    }
    assert mcpctl.user_file.read_bytes() == declared


def test_add_takes_its_profile_from_before_the_command_too(mcpctl):
    mcpctl("sync", "--client", "cursor")
    assert mcpctl("--profile", "work", "add", "a", "-s", "user", "--", "x").err == ""
    assert mcpctl("get", "a", "--json").json["config"]["profiles"] == ["work"]
    mcpctl("sync", "--check", "--client", "cursor")
    assert active(mcpctl) == []
    mcpctl("--profile", "work", "add", "b", "--profile", "home", "--", "x")
    assert mcpctl("get", "b", "--json").json["config"]["profiles"] == ["work", "home"]


def test_a_misspelt_profile_is_pointed_out(mcpctl, three):
    assert "Did you mean 'work'?" in mcpctl("use", "wrok").err
    assert "Did you mean 'home'?" in mcpctl("list", "--profile", "hom").err
    mcpctl("use", "a/b", code=2)
    mcpctl("add", "bad", "--profile", "a/b", "--", "x", code=2)


def test_clients_get_the_active_servers_alone(mcpctl, three):
    for profile in ("work", "home"):
        mcpctl("use", profile)
        mcpctl("sync", CLIENTS)
        assert set(entries("codex")) == set(entries("cursor")) == {"always", profile}
    exported = mcpctl("export", "--client", "cursor", "--profile", "data").json
    assert set(exported["mcpServers"]) == {"always", "work"}


@pytest.mark.slow
def test_an_inactive_server_is_started_only_by_its_name(mcpctl, plain):
    plain("always")
    idle = plain("idle", flags="--profile work")
    assert [each["status"] for each in mcpctl("check", "--json").json] == ["ok", "inactive"]
    mcpctl.spawn("serve")
    assert not idle.events("start")
    assert mcpctl("check", "idle", "--json").json[0]["status"] == "ok"
    mcpctl("add", "needed", "--required", "--profile", "broken", "--", "no-such-program")
    mcpctl.spawn("serve")
    mcpctl.spawn("serve", "--profile", "broken", code=1)


def test_a_teams_entry_with_profiles_stays_out_of_tracked_files(repository):
    mcpctl = repository
    mcpctl("add", "all", "-s", "project", "--", "x")
    mcpctl("add", "some", "-s", "project", "--profile", "work", "--", "x")
    mcpctl("sync", CLIENTS)
    mcpctl.commit()
    mcpctl("use", "work")
    assert mcpctl("sync", CLIENTS).err == "" and list(entries("codex")) == ["mcpctl-local"]
    assert mcpctl.git("status", "--porcelain") == ""
    personal = json.loads(user_file("claude-code").read_text())["projects"][str(mcpctl.project)]
    assert list(personal["mcpServers"]) == ["some"]
    mcpctl("use", "--none")
    mcpctl("sync", CLIENTS)
    assert not user_file("claude-code").exists()


def test_an_inactive_patch_switches_off_the_server_below(mcpctl):
    mcpctl("add", "a", "-s", "user", "--", "x")
    write(mcpctl.local_file, '[mcp_servers.a]\nprofiles = ["work"]\n')
    mcpctl("trust", "a", "--yes")
    mcpctl("sync", CLIENTS)
    assert "--patched" in entries("cursor")["a"]["args"]
    assert "none of its profiles" in mcpctl.spawn("run", "a", "--patched", code=1).err
    assert entries("codex", mcpctl.project / ".codex/config.toml")["a"]["enabled"] is False
    personal = json.loads(user_file("claude-code").read_text())["projects"][str(mcpctl.project)]
    assert personal == {"disabledMcpServers": ["a"]}


@pytest.mark.parametrize(
    ("off", "on"),
    [("use home", "use work"), ("disable a -s user", "enable a -s user")],
    ids=["profile", "switch"],
)
@pytest.mark.parametrize("meanwhile", ["", "rename a b", "set a command=other", "remove a -s user"])
@pytest.mark.usefixtures("no_sync")
def test_added_keys_come_back_with_their_server(mcpctl, off, on, meanwhile):
    own = {"command": "x", "auth": "hunter2"}
    write(user_file("vscode"), {"servers": {"a": own}})
    for line in ("import --all", "set a profiles=work", "use work", "sync", off):
        mcpctl(*line.split())
    assert mcpctl("sync").err == "" and entries("vscode") == {}
    name = "b" if "rename" in meanwhile else "a"
    for line in filter(None, [meanwhile, "sync"]):
        mcpctl(*line.split())
    mcpctl(*on.replace(" a ", f" {name} ").split(), code=None)
    said = mcpctl("sync").err
    expected = {"set": {"a": {"type": "stdio", "command": "other"}}, "rem": {}}
    assert entries("vscode") == expected.get(meanwhile[:3], {name: own | {"type": "stdio"}})
    assert ("(vscode: auth)" in said) is meanwhile.startswith("set")
    assert not any("hunter2" in path.read_text() for path in (mcpctl.state / "ledgers").glob("*.json"))
