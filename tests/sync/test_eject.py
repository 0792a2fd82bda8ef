"""`eject` leaves clients that work without mcpctl, and says first what that costs."""

import json
import os
import stat
import subprocess

import pytest
from support.clients import EVERY_CLIENT, entries, set_up, user_file
from support.machine import write
from support.started import started

from mcpctl.clients import convert
from mcpctl.clients.registry import client_named
from mcpctl.config.client_ids import CLIENT_IDS
from mcpctl.config.references import Values, expanded

VALUE = "ordinary words"


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def local_entries(mcpctl):
    return json.loads(user_file("claude-code").read_text())["projects"][str(mcpctl.project)]["mcpServers"]


@pytest.fixture
def stored(mcpctl):
    mcpctl("secret", "set", "k", stdin=VALUE)


def test_every_client_gets_its_own_form_and_undo_takes_it_all_back(mcpctl, stored):
    set_up("prx")
    write(user_file("cursor"), "{}").chmod(0o644)
    mcpctl("add", "a", "-s", "user", "-e", "V=${secret:k}", "--", "true")
    mcpctl("sync", EVERY_CLIENT)
    before = mcpctl.files()

    shown = mcpctl("eject", code=4).err
    assert "'a' gets secrets as plain text" in shown and "--yes" in shown
    assert VALUE not in shown + mcpctl("eject", "--dry-run").text and mcpctl.files() == before
    mcpctl("eject", "--yes")
    for client in CLIENT_IDS:
        text = user_file(client).read_text()
        assert VALUE in text and "mcpctl" not in text and mode_of(user_file(client)) == 0o600, client
    assert not any(VALUE in path.read_text() for path in (mcpctl.state / "history").iterdir())
    assert mcpctl("eject", "--json").json["changed"] is False and mcpctl("doctor", "--json").json == []

    mcpctl("undo")
    assert mcpctl.files() == before and mode_of(user_file("cursor")) == 0o644
    assert [
        path.name for path, content in mcpctl.snapshot().items() if VALUE.encode() in (content or b"")
    ] == ["credentials.json"]
    mcpctl("add", "b", "-s", "user", "--", "true")
    assert "b" in entries("cursor")


def test_edits_leave_an_ejected_client_alone_until_its_next_sync(repository, stored):
    mcpctl = repository
    mcpctl("add", "a", "-s", "user", "-e", "V=${secret:k}", "--", "true")
    mcpctl("add", "team", "-s", "project", "--", "true")
    mcpctl("sync", "--client", "cursor,codex")
    mcpctl.commit()
    mcpctl("eject", "--client", "cursor", "--yes")
    for scope in ("user", "project"):
        rows = mcpctl("add", "--json", scope, "-s", scope, "--", "true").json["clients"]
        assert {each["client"] for each in rows} == {"codex"}
    mcpctl("sync")
    assert entries("cursor")["a"]["args"][0] == "run" and VALUE not in user_file("cursor").read_text()
    mcpctl("remove", "user", "-s", "user")
    assert list(entries("cursor")) == ["a"]


def test_a_restriction_is_given_up_only_by_name(mcpctl):
    mcpctl("add", "a", "-s", "user", "--disabled-tools", "wipe", "--launcher", "--", "true")
    write(user_file("claude-code"), "{}")
    mcpctl("sync", "--client", "claude-code,codex")
    [row] = mcpctl("eject", "--yes", "--json").json["servers"]
    assert (row["client"], row["left_out"]) == ("claude-code", "it would lose disabled_tools")
    assert not entries("claude-code") and entries("codex")["a"] == {
        "command": "true",
        "disabled_tools": ["wipe"],
    }
    assert "In claude-code, 'a' loses disabled_tools" in mcpctl("eject", "--yes", "--accept", "a").err
    assert entries("claude-code")["a"]["command"] == "true"


def test_a_terminal_is_asked_about_each_restriction_and_then_about_the_whole(mcpctl):
    for name in "ab":
        mcpctl("add", name, "-s", "user", "--disabled-tools", "wipe", "--", "true")
    mcpctl("sync", "--client", "claude-code")
    terminal = mcpctl.terminal("eject")
    for question, answer in (("Keep 'a'", "y"), ("Keep 'b'", "n"), ("Rewrite 1 file", "y")):
        terminal.expect_exact(question)
        terminal.sendline(answer)
    terminal.read()
    assert list(entries("claude-code")) == ["a"]


def test_a_patch_that_restricts_is_not_lifted_by_the_entry_below_it(repository):
    mcpctl = repository
    mcpctl("add", "team", "-s", "project", "--launcher", "--", "true")
    mcpctl("add", "mine", "-s", "user", "--", "true")
    mcpctl("sync", "--client", "claude-code,codex")
    mcpctl.commit()
    for name in ("team", "mine"):
        mcpctl("set", name, "disabled_tools=wipe", "-s", "local")
    said = mcpctl("eject", "--yes").err
    section = json.loads(user_file("claude-code").read_text())["projects"][str(mcpctl.project)]
    assert section == {"disabledMcpServers": ["mine", "team"]}
    assert "codex, 'team' still needs mcpctl" in said and "'mine' is left out" in said
    assert entries("codex", mcpctl.project / ".codex/config.toml")["team"]["command"] == "mcpctl"
    assert not entries("codex")


def test_no_secret_goes_into_a_file_that_git_tracks_or_would_pick_up(repository, stored):
    mcpctl = repository
    mcpctl("add", "team", "-s", "project", "-e", "TOKEN=${secret:k}", "--", "true")
    mcpctl("sync", "--client", "claude-code,codex")
    mcpctl.commit()
    mcpctl("sync", "--client", "cursor")
    mcpctl("add", "mine", "--", "true")
    said = mcpctl("eject", "--yes").err
    assert "needs the variable TOKEN" in said and "In codex, 'mine' is left out" in said
    mcpctl.commit()
    assert mcpctl.execute(["git", "grep", "-e", VALUE, "-e", "mcpctl"]).code == 1
    assert entries("codex", mcpctl.project / ".codex/config.toml")["team"]["env_vars"] == ["TOKEN"]
    assert local_entries(mcpctl)["team"]["env"] == {"TOKEN": VALUE} and not entries("codex")
    hidden = mcpctl.project / ".cursor/mcp.json"
    assert VALUE in hidden.read_text() and mode_of(hidden) == 0o600
    mcpctl("eject", "--yes", "--accept", "mine")
    assert list(entries("codex")) == ["mine"]
    mcpctl("sync")
    assert list(entries("codex")) == ["mcpctl-local"] and list(local_entries(mcpctl)) == ["mine"]
    assert VALUE not in hidden.read_text()


def test_the_server_gets_what_the_launcher_gave_it_in_every_known_project(mcpctl, plain, stored):
    write(mcpctl.project / ".env", "FROM_FILE=a b\nPART=middle\n")
    (mcpctl.project / "sub").mkdir()
    server = plain(
        "a", flags="--env-file .env --cwd sub -e V=${secret:k} -e W=<${PART}> -e R=${workspaceFolder}"
    )
    mcpctl("sync", "--client", "claude-code")
    os.chdir(mcpctl.home)
    mcpctl("eject", "--yes")
    with started("claude-code", local_entries(mcpctl)["a"]) as talker:
        assert talker.tools()
    [start] = server.events("start")
    assert start["cwd"] == str(mcpctl.project / "sub")
    assert [start["env"][name] for name in ("FROM_FILE", "V", "W", "R")] == [
        "a b",
        VALUE,
        "<middle>",
        str(mcpctl.project),
    ]


@pytest.mark.parametrize("flags", [["--launcher"], ["--launcher", "--cwd", "~"]])
def test_a_program_of_a_version_manager_starts_in_every_app(mcpctl, flags):
    folder, shells_path = mcpctl.home / ".nvm/bin", os.environ["PATH"]
    write(folder / "runtime", "#!/bin/sh\necho started\n").chmod(0o755)
    write(folder / "server", "#!/usr/bin/env runtime\n").chmod(0o755)
    os.environ["PATH"] = f"{folder}:{shells_path}"
    apps = [each for each in map(client_named, CLIENT_IDS) if each.environment != "terminal"]
    apps = [each for each in apps if each.id != "kiro" or "--cwd" not in flags]  # It has no form for that.
    mcpctl("add", "a", "-s", "user", *flags, "--", "server")
    mcpctl("sync", "--client", ",".join(each.id for each in apps))
    rows = mcpctl("eject", "--yes", "--json").json["servers"]
    assert not [each for each in rows if each["left_out"] or each["secrets"]]
    os.environ["PATH"] = shells_path
    for app in apps:
        config = convert.read(app, entries(app.id)["a"]).config
        config = expanded(config, Values(os.environ, mcpctl.project))
        words, env = [config["command"], *config.get("args", [])], os.environ | config.get("env", {})
        assert subprocess.check_output(words, env=env) == b"started\n", app.id


def test_a_user_server_is_left_out_if_any_project_would_lose_its_filter(mcpctl):
    (other := mcpctl.base / "z-other").joinpath(".git").mkdir(parents=True)
    write(user_file("cursor"), "{}")
    for line in ("add a -s user -- true", "sync --client cursor", "set a disabled_tools=wipe -s local"):
        mcpctl(*line.split())
    mcpctl("-C", other, "add", "b", "--", "true")
    assert "what a patch of yours restricts" in mcpctl("eject", "--yes").err
    assert not entries("cursor") and not entries("cursor", mcpctl.project / ".cursor/mcp.json")
    mcpctl("eject", "--yes", "--accept", "a")
    assert list(entries("cursor")) == ["a"]


def test_a_user_file_in_a_dotfiles_repository_gets_a_secret_only_out_of_gits_sight(mcpctl, stored):
    mcpctl.git("-C", mcpctl.home, "init", "-q")
    mcpctl("add", "a", "-s", "user", "-e", "V=${secret:k}", "--", "true")
    mcpctl("sync", "--client", "cursor,codex")
    mcpctl.git("-C", mcpctl.home, "add", ".codex")
    assert "needs the variable V" in mcpctl("eject", "--yes").err
    mcpctl.git("-C", mcpctl.home, "add", "-A")
    assert VALUE in user_file("cursor").read_text()
    assert mcpctl.execute(["git", "-C", mcpctl.home, "grep", "--cached", VALUE]).code == 1


@pytest.mark.parametrize("scope", ["local", "project"])
def test_a_name_that_a_project_uses_too_keeps_no_launcher_and_its_new_name_is_shown(repository, scope):
    mcpctl = repository
    set_up("prx")
    mcpctl("add", "a", "-s", "user", "-e", "MODE=prod", "--", "true", "mine")
    mcpctl("sync", EVERY_CLIENT)
    mcpctl("add", "a", "-s", scope, "--", "true", "theirs")

    def renamed():
        return {client for client in CLIENT_IDS if "a-user" in entries(client)}

    earlier, rows = renamed(), mcpctl("eject", "--yes", "--json").json["servers"]
    assert not [client for client in CLIENT_IDS if "mcpctl" in user_file(client).read_text()]
    told = {each["client"] for each in rows if "As 'a-user' it then runs" in str(each["lost"])}
    assert "opencode" in renamed() and told == renamed() - earlier


def test_a_disabled_server_that_goes_for_its_secret_is_named_first(mcpctl, stored):
    mcpctl("add", "a", "-s", "user", "-e", "V=${secret:k}", "--", "true")
    mcpctl("disable", "a")
    mcpctl("sync", "--client", "codex")
    assert "In codex, 'a' is left out: it is switched off" in mcpctl("eject", code=4).err


@pytest.mark.parametrize(("more", "left"), [([], ["a"]), (["disabled_tools+=erase"], [])])
def test_a_filter_that_the_client_still_has_in_its_settings_is_no_loss(mcpctl, more, left):
    write(user_file("claude-code"), {"mcpServers": {"a": {"command": "true"}}})
    write(mcpctl.home / ".claude/settings.json", {"permissions": {"deny": ["mcp__a__wipe"]}})
    mcpctl("import", "--all")
    mcpctl("set", "a", "description=A", *more)
    mcpctl("sync", "--client", "claude-code")
    assert entries("claude-code")["a"]["args"][0] == "run"
    mcpctl("eject", "--yes")
    assert [(name, each["command"]) for name, each in entries("claude-code").items()] == [
        (name, "true") for name in left
    ]


def test_what_was_accepted_once_stays(mcpctl):
    for name in "ab":
        mcpctl("add", name, "-s", "user", "--disabled-tools", "wipe", "--", "true")
    mcpctl("sync", "--client", "claude-code")
    mcpctl("eject", "--yes", "--accept", "a")
    assert mcpctl("eject", "--json").json["changed"] is False
    mcpctl("eject", "--yes", "--accept", "b")
    assert list(entries("claude-code")) == ["a", "b"]
