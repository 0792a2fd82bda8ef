import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.clients import entries, user_file
from support.machine import servers_in, write
from support.toml_files import files, fresh, parsed, read

from mcpctl.formats.values import overlay

COMMENTED = '# top\n\n# why a\n[mcp_servers.a]\ncommand = "npx" # own\n\n[mcp_servers.z]\ncommand = "npx"\n'


def view(mcpctl, name, *flags):
    found = mcpctl("get", name, "--json", *flags).json
    return found["scope"], found["owner"], found["trusted"], found["enabled"]


def add_in_client(path, name, **keys):
    data = json.loads(path.read_text())
    data["mcpServers"][name] = overlay(data["mcpServers"][name], keys)
    write(path, data)


@pytest.mark.slow
@given(files().filter(lambda file: "a" in file[1]), st.data())
def test_a_rename_changes_only_the_name_in_every_layout(mcpctl, file, data):
    text, names = file
    name, path = data.draw(st.sampled_from(names)), fresh(mcpctl, text)
    mcpctl("rename", name, "NEW")
    assert read(path).replace("NEW", name if name == "a" else json.dumps(name)) == text
    assert parsed(read(path))["mcp_servers"]["NEW"] == parsed(text)["mcp_servers"][name]


def test_patches_follow_a_rename_in_other_projects_too(mcpctl):
    other = mcpctl.base / "other"
    (other / ".git").mkdir(parents=True)
    mcpctl("add", "a", "-s", "user", "--owner", "me", "--", "x")
    mcpctl("set", "a", "env.A=1", "-s", "local")
    mcpctl("disable", "a", "-s", "local", "-C", other)
    before = mcpctl.files()
    mcpctl("rename", "a", "b", code=4)
    assert mcpctl.files() == before
    mcpctl("rename", "a", "b", "--force")
    assert view(mcpctl, "b") == ("local", "mcpctl", True, True)
    assert view(mcpctl, "b", "-s", "user") == ("user", "me", True, True)
    assert view(mcpctl, "b", "-C", other)[3] is False
    assert mcpctl("rename", "a", "b", "--json").outcomes == {"b": ("unchanged", None)}
    mcpctl("undo")
    assert mcpctl.files() == before


def test_a_rename_leaves_another_server_of_that_name_and_takes_no_name(mcpctl):
    for scope in ("user", "project"):
        mcpctl("add", "a", "-s", scope, "--", scope)
    mcpctl("disable", "a")
    mcpctl("rename", "a", "b", "-s", "user")
    assert [list(servers_in(file)) for file in (mcpctl.user_file, mcpctl.local_file)] == [["b"], ["a"]]
    assert mcpctl("rename", "a", "b", "--json", code=4).outcomes == {"b": ("refused", "collision")}
    mcpctl("rename", "a", "no name", code=2)
    mcpctl("rename", "absent", "c", code=3)


def test_an_undo_of_a_rename_keeps_comments_and_later_changes(mcpctl):
    write(mcpctl.user_file, COMMENTED)
    mcpctl("rename", "a", "b")
    write(mcpctl.user_file, mcpctl.user_file.read_text() + "# later\n")
    mcpctl("undo")
    assert mcpctl.user_file.read_text() == COMMENTED + "# later\n"


def test_a_pattern_that_a_rename_lifts_is_named(mcpctl):
    write(mcpctl.user_file, '[mcpctl]\ndisabled_tools = ["a__drop", "*__erase"]\n' + COMMENTED)
    said = mcpctl("rename", "a", "b").err
    assert "a__drop" in said and "erase" not in said


@pytest.mark.parametrize("flags", [[], ["--launcher"]])
def test_added_keys_follow_a_rename_and_a_move(mcpctl, flags):
    mcpctl("add", "a", "-s", "user", *flags, "--", "x")
    mcpctl("sync", "--client", "cursor")
    add_in_client(user_file("cursor"), "a", autoApprove=["t"], env={"MINE": "1"})
    mcpctl("rename", "a", "b")
    mcpctl("rename", "b", "c")
    mcpctl("set", "c", "args+=new")
    assert mcpctl("sync").err == ""
    [(name, renamed)] = entries("cursor").items()
    assert (name, renamed["autoApprove"], renamed["env"]["MINE"]) == ("c", ["t"], "1")

    mcpctl("move", "c", "local")
    assert "gone from" not in mcpctl("sync", "--client", "cursor").err
    moved = entries("cursor", mcpctl.project / ".cursor/mcp.json")["c"]
    assert (entries("cursor"), moved["autoApprove"], moved["env"]["MINE"]) == ({}, ["t"], "1")
    mcpctl("sync", "--check", "--client", "cursor")


@pytest.mark.parametrize("obstacle", ["secret", "tracked", "another program"])
@pytest.mark.usefixtures("no_sync")
def test_added_keys_stay_behind_where_they_would_do_harm(repository, obstacle):
    mcpctl, theirs = repository, repository.project / ".cursor/mcp.json"
    mcpctl("add", "a", "-s", "user", "--", "x")
    mcpctl("add", "team", "-s", "project", "--", "x")
    mcpctl("sync", "--client", "cursor")
    add_in_client(user_file("cursor"), "a", env={"API_KEY" if obstacle == "secret" else "MINE": "hunter2"})
    if obstacle == "tracked":
        mcpctl.commit()
    mcpctl("move", "a", "project")
    if obstacle == "another program":
        mcpctl("set", "a", "command=y")
    assert "gone from 'a' (cursor: env)" in mcpctl("sync").err
    assert "a" in entries("cursor", theirs) and "hunter2" not in theirs.read_text()


@pytest.mark.slow
def test_the_login_follows(mcpctl, web):
    mcpctl("add", "a", *web("oauth").flags)
    mcpctl.spawn("login", "a")
    mcpctl("rename", "a", "b")
    mcpctl("move", "b", "user")
    mcpctl("check", "b")
    mcpctl("remove", "b", "--all")
    assert mcpctl("logout", "b", "--json").json["removed"]


def test_a_move_takes_comments_and_the_patches_below_along(mcpctl):
    write(mcpctl.user_file, COMMENTED)
    write(mcpctl.local_file, '# mine\n\n# why here\n[mcp_servers.a]\ncwd = "sub"\n')
    mcpctl("trust", "a", "--yes")
    before = mcpctl.files()
    mcpctl("move", "a", "project")
    assert mcpctl.project_file.read_text() == '# why a\n[mcp_servers.a]\ncommand = "npx" # own\n'
    assert mcpctl.user_file.read_text() == '# top\n\n[mcp_servers.z]\ncommand = "npx"\n'
    assert mcpctl("move", "a", "project", "--json").outcomes == {"a": ("unchanged", None)}
    mcpctl("move", "a", "local")
    assert mcpctl.local_file.read_text() == (
        '# mine\n\n# why here\n# why a\n[mcp_servers.a]\ncommand = "npx" # own\ncwd = "sub"\n'
    )
    assert view(mcpctl, "a") == ("local", None, True, True) and not servers_in(mcpctl.project_file)
    mcpctl("undo")
    mcpctl("undo")
    assert mcpctl.files() == before


@pytest.mark.slow
@given(files().filter(lambda file: file[1]), st.data())
def test_a_move_keeps_the_entry_and_its_comments_in_every_layout(mcpctl, file, data):
    text, names = file
    name, path = data.draw(st.sampled_from(names)), fresh(mcpctl, text)
    write(mcpctl.local_file, "")
    mcpctl("move", name, "local")
    assert servers_in(mcpctl.local_file) == {name: parsed(text)["mcp_servers"][name]}
    both = read(path) + read(mcpctl.local_file)
    assert both.count("# own") == text.count("# own") and both.count("# note") >= text.count("# note")


def test_a_move_is_refused_for_a_secret_a_taken_name_or_no_trust(mcpctl):
    mcpctl("add", "secret", "-e", "API_KEY=hunter2", "--", "x")
    mcpctl("add", "taken", "--", "x")
    mcpctl("add", "taken", "-s", "project", "--", "y")
    write(mcpctl.project_file, mcpctl.project_file.read_text() + '[mcp_servers.foreign]\ncommand = "x"\n')
    before = mcpctl.files()
    for name, scope, reason in (
        ("secret", "project", "inline-secret"),
        ("taken", "project", "collision"),
        ("foreign", "user", "untrusted"),
    ):
        changes = mcpctl("move", name, scope, "--json", code=4).json["changes"]
        assert changes[0]["reason"] == reason
    assert mcpctl.files() == before
    mcpctl("move", "foreign", "local")
    assert view(mcpctl, "foreign") == ("local", None, False, True)
    mcpctl("move", "taken", "project", "--force")
    assert servers_in(mcpctl.project_file) == {"taken": {"command": "x"}}
