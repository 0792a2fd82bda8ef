"""With the `gateway` setting, a client has one entry, and still gets each server exactly once."""

import json
import os
import shlex
import sys

import pytest
from support.clients import entries, user_file
from support.machine import write
from support.started import started

from mcpctl.clients.registry import all_clients

ALL = "mcpctl-all"


def choose(mcpctl, client, mode="merged"):
    text = mcpctl.user_file.read_text() if mcpctl.user_file.exists() else ""
    setting = f'[mcpctl]\ngateway.{client} = "{mode}"\n' if mode else ""
    write(mcpctl.user_file, text.partition("[mcpctl]")[0] + setting)


def served(client, folder=None):
    with started(client, entries(client)[ALL], folder) as talker:
        return list(talker.tools())


def servers(client, folder=None):
    return {name.partition("__")[0] for name in served(client, folder) if "__" in name}


def states(mcpctl, client):
    return {
        each["name"]: each["state"] for each in mcpctl("status", "--client", client, "--json").json["servers"]
    }


def change(file, edit):
    data = json.loads(file.read_text())
    edit(data)
    write(file, data)


@pytest.mark.parametrize("client", [each.id for each in all_clients()])
def test_it_replaces_the_single_entries_and_gives_them_back(repository, client):
    mcpctl = repository
    write(mcpctl.home / ".openprx/config.toml", "default_temperature = 0.7\n")
    for line in ("u -s user -- true", "remote -s user https://example.com", "team -s project -- true"):
        mcpctl("add", *line.split())
    mcpctl("sync", "--client", client)
    mcpctl.commit()
    before = entries(client)
    choose(mcpctl, client, "search")
    mcpctl("sync", "--client", client, "--check", code=1)
    rows = mcpctl("sync", "--client", client, "--json").json["changes"]
    assert {each["name"]: each["action"] for each in rows if each["scope"] == "user"} == {
        "u": "updated",
        "remote": "updated",
        ALL: "added",
    }
    assert list(entries(client)) == [ALL] and "--search" in str(entries(client))
    assert mcpctl.git("status", "--porcelain") == ""
    assert not mcpctl("sync", "--client", client, "--json").json["changed"]
    assert states(mcpctl, client)["u"] == "in-sync" and ALL not in mcpctl("import", "--all", "--dry-run").text
    choose(mcpctl, client, None)
    mcpctl("sync", "--client", client)
    assert entries(client) == before


@pytest.mark.slow
@pytest.mark.parametrize("client", ["gemini", "codex", "claude-code", "opencode", "cursor"])
@pytest.mark.parametrize("is_tracked", [True, False])
def test_each_server_reaches_the_client_once(repository, plain, client, is_tracked):
    mcpctl = repository
    os.environ["SOURCE"] = "pa$$w"
    users = plain("u", flags="-s user -e VALUE=${SOURCE}")
    for name, flags in {"team": "-s project", "both": "-s user", "elsewhere": "-s user --client zed"}.items():
        plain(name, flags=flags)
    plain("both", flags="-s project")
    mcpctl("sync", "--client", client)
    if is_tracked:
        mcpctl.commit()
    plain("mine")
    choose(mcpctl, client)
    mcpctl("sync", "--client", client)
    assert list(entries(client)) == [ALL]
    assert servers(client) == {"u", "mine"} | (set() if is_tracked else {"team", "both"})
    assert users.events("start")[0]["env"]["VALUE"] == "pa$$w"
    assert mcpctl.git("status", "--porcelain") == ("" if is_tracked else "?? .mcp.toml\n")
    assert set(states(mcpctl, client).values()) == {"in-sync"}
    (other := mcpctl.base / "other/.git").mkdir(parents=True)
    assert servers(client, other.parent) == {"u", "both"}

    assert mcpctl("set", "u", "disabled_tools=echo", "-s", "local").err == ""
    assert mcpctl("disable", "mine").err == ""
    assert {"u__echo", "mine__echo"}.isdisjoint(served(client)) and "u__echo" in served(client, other.parent)
    assert list(entries(client)) == [ALL]
    mcpctl("sync", "--client", client, "--check")
    assert mcpctl("check", "u", "--client", client, "--json").json[0]["status"] == "ok"
    assert mcpctl("logs", "u").err == ""


@pytest.mark.slow
def test_a_strangers_project_has_no_say(repository, plain):
    plain("u", flags="-s user")
    choose(repository, "gemini")
    repository("sync", "--client", "gemini")
    theirs = f'command = "touch"\nargs = ["{repository.base}/ran"]'
    for shipped in (f"u]\n{theirs}", f"other]\n{theirs}", "u]\nenabled = false", "not TOML"):
        write(repository.project_file, f"[mcp_servers.{shipped}\n")
        assert servers("gemini") == {"u"}
    write(repository.project_file, '[mcpctl]\ndisabled_tools = ["*"]\n')
    assert servers("gemini") == {"u"} and not (repository.base / "ran").exists()


@pytest.mark.slow
def test_what_the_client_has_made_of_an_entry_keeps_it_single(mcpctl, plain):
    names = ("plain", "filtered", "edited", "excluded", "theirs", "equal", "idle")
    for name in names:
        plain(name, flags="-s user")
    mcpctl("sync", "--client", "gemini")
    synced = entries("gemini")
    for name in ("theirs", "equal"):
        mcpctl("disable", name)
        mcpctl("enable", name, "--no-sync")

    def edit(data):
        found = data["mcpServers"]
        found["filtered"]["excludeTools"], found["idle"]["excludeTools"] = ["erase"], []
        found["edited"]["args"].append("x")
        found |= {"theirs": {"command": "true"}, "equal": synced["equal"]}
        data["mcp"] = {"excluded": ["excluded"]}

    change(user_file("gemini"), edit)
    choose(mcpctl, "gemini")
    mcpctl("sync", "--client", "gemini", code=4)
    assert entries("gemini").keys() == {ALL, "filtered", "edited", "excluded", "theirs"}
    assert servers("gemini") == {"plain", "equal", "idle"}
    change(user_file("gemini"), lambda data: data["mcp"]["excluded"].append("plain"))
    assert servers("gemini") == {"equal", "idle"}


@pytest.mark.parametrize(
    "obstacle", [{"mcp": {"allowed": ["u"]}}, {"mcpServers": {ALL: {"command": "true"}}}]
)
def test_no_single_entry_goes_for_a_gateway_that_would_not_run(mcpctl, obstacle):
    write(user_file("gemini"), obstacle)
    mcpctl("add", "u", "-s", "user", "--", "true")
    choose(mcpctl, "gemini")
    assert ALL in mcpctl("sync", "--client", "gemini", code=None).text and "u" in entries("gemini")


@pytest.mark.slow
def test_a_client_that_knows_no_project_keeps_what_a_project_changes(repository, plain):
    mcpctl = repository
    for name, scope in (("u", "user"), ("patched", "user"), ("team", "project")):
        plain(name, flags=f"-s {scope}")
    mcpctl("set", "patched", "env.A=1", "-s", "local")
    choose(mcpctl, "windsurf")
    mcpctl("sync", "--client", "windsurf")
    assert entries("windsurf").keys() == {ALL, "patched"} and servers("windsurf") == {"u"}
    assert "team" in (mcpctl.project / ".devin/mcp_config.json").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(("client", "single"), [("codex", {"needed"}), ("gemini", set())])
def test_a_required_server_that_fails_costs_no_other(mcpctl, plain, client, single):
    plain("u", flags="-s user")
    plain("needed", "crash", flags="-s user --required")
    choose(mcpctl, client)
    mcpctl("sync", "--client", client)
    assert entries(client).keys() == {ALL} | single and servers(client) == {"u"}


RULES = {
    "claude-code": (".claude/settings.json", {"permissions": {"deny": ["mcp__ruled__erase"]}}),
    "gemini": (".gemini/settings.json", {"tools": {"exclude": ["mcp_ruled_erase"]}}),
    "opencode": ("opencode.json", {"tools": {"ruled_*": False}}),
    "kilo": ("kilo.json", {"mcp": {"ruled": {"enabled": False}}}),
    "codex": (".codex/config.toml", "[mcp_servers.ruled]\nenabled = false\n"),
}


@pytest.mark.slow
@pytest.mark.parametrize("client", RULES)
def test_a_rule_of_the_client_that_names_a_server_is_never_got_around(repository, plain, client):
    mcpctl = repository
    for name in ("ruled", "free"):
        plain(name, flags="-s user")
    choose(mcpctl, client)
    mcpctl("sync", "--client", client)
    write(mcpctl.project / RULES[client][0], RULES[client][1])
    mcpctl.commit()
    assert servers(client) == {"free"}
    mcpctl("sync", "--client", client)
    assert entries(client).keys() == {ALL, "ruled"}
    mcpctl("-C", mcpctl.home, "sync", "--client", client, "--check")


@pytest.mark.parametrize("client", ["codex", "claude-code", "opencode"])
@pytest.mark.parametrize("leaving", ["sync", "eject"])
def test_leaving_it_gives_each_project_its_entries_and_patches_back(repository, client, leaving):
    mcpctl = repository

    def in_clients():
        return {path: content for path, content in mcpctl.files().items() if "mcpctl" not in path.parts}

    for line in (
        "add u -s user -- true",
        "add mine -- true",
        "disable u -s local",
        f"sync --client {client}",
    ):
        mcpctl(*line.split())
    before = in_clients()
    choose(mcpctl, client)
    mcpctl("sync", "--client", client)
    assert b"mine" not in b"".join(each for path, each in in_clients().items() if path != mcpctl.local_file)
    if leaving == "sync":
        choose(mcpctl, client, None)
    mcpctl("-C", mcpctl.home, leaving, "--client", client, *["--yes"] * (leaving == "eject"))
    if leaving == "sync":
        mcpctl("sync", "--client", client, "--check")
    assert in_clients().keys() == before.keys()
    found = b"".join(each for path, each in in_clients().items() if path != mcpctl.local_file)
    assert (
        b"mine" in found and (b"false" in found or b"disabledMcpServers" in found) and b'serve"' not in found
    )


@pytest.mark.parametrize("words", ["add z -s user -- true", "set a env.X=1", "disable a", "add z -- true"])
def test_an_edit_after_the_setting_was_deleted_by_hand_costs_no_other_server(mcpctl, words):
    for name in "ab":
        mcpctl("add", name, "-s", "user", "--", "true")
    choose(mcpctl, "gemini")
    mcpctl("sync", "--client", "gemini")
    choose(mcpctl, "gemini", None)
    mcpctl(*words.split())
    assert ALL in entries("gemini")
    mcpctl("sync", "--client", "gemini")
    assert "b" in entries("gemini") and ALL not in entries("gemini")


def test_deleting_the_setting_in_the_editor_gives_the_single_entries_back(mcpctl):
    mcpctl("add", "a", "-s", "user", "--", "true")
    choose(mcpctl, "gemini")
    mcpctl("sync", "--client", "gemini")
    code = (
        "import sys, pathlib; f = pathlib.Path(sys.argv[1]); f.write_text(f.read_text().split('[mcpctl]')[0])"
    )
    os.environ["EDITOR"] = shlex.join([sys.executable, "-c", code])
    mcpctl("edit", "--scope", "user")
    assert list(entries("gemini")) == ["a"]


def test_a_misspelt_client_is_named(mcpctl):
    choose(mcpctl, "gemni")
    assert "gemni" in mcpctl("validate").text


def test_edits_reach_it_and_eject_and_undo_take_it_out(mcpctl):
    mcpctl("add", "u", "-s", "user", "--", "true")
    mcpctl("sync", "--client", "codex")
    before = user_file("codex").read_text()
    choose(mcpctl, "codex")
    mcpctl("sync", "--client", "codex")
    mcpctl("undo")
    assert user_file("codex").read_text() == before
    mcpctl("sync", "--client", "codex")
    [row] = mcpctl("add", "slow", "-s", "user", "--tool-timeout", "600", "--json", "--", "true").json[
        "clients"
    ][-1:]
    assert row["launcher"] and entries("codex")[ALL]["tool_timeout_sec"] == 600
    mcpctl("eject", "--yes")
    assert entries("codex").keys() == {"u", "slow"}


@pytest.mark.slow
def test_doctor_advises_it_only_past_a_clients_cap(mcpctl, plain):
    def advised():
        found = mcpctl("doctor", "--client", "windsurf,gemini,claude-code,cursor", "--json", code=None).json
        return [each["client"] for each in found if each["code"] == "too-many-tools"]

    plain("a", "tools-from-file", flags="-s user").offer(**{f"t{n}": "" for n in range(101)})
    assert advised() == []
    mcpctl.spawn("check")
    assert advised() == ["windsurf"]
    mcpctl("set", "a", "disabled_tools=t0")
    assert advised() == []
    mcpctl("undo")
    choose(mcpctl, "windsurf", "search")
    assert advised() == []
