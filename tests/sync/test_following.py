"""An edit reaches the clients that the user has synced."""

import json
import os
import shutil

import pytest
from support.clients import entries, user_file
from support.locks import pin_by_hand
from support.machine import servers_in, write
from support.real_clients.driver import without_colours


@pytest.fixture
def synced(repository):
    repository("add", "a", "-s", "user", "--", "x")
    repository("sync", "--client", "codex,claude-code,cursor")
    return repository


def reached(result):
    return {(row["client"], row["name"]): row["action"] for row in result.json["clients"]}


def in_project(mcpctl, root=None):
    return entries("cursor", (root or mcpctl.project) / ".cursor/mcp.json")


def edit_in(path, old, new):
    assert old in path.read_text()
    write(path, path.read_text().replace(old, new))


def test_only_a_sync_is_consent_and_its_undo_takes_that_back(mcpctl):
    theirs = write(user_file("cursor"), {"mcpServers": {"a": {"command": "x"}}}).read_bytes()
    write(user_file("codex"), "")
    for line in (
        "import --all",
        "add b -s user -- x",
        "set a args=1",
        "sync --dry-run",
        "add c -s user -- x",
    ):
        mcpctl(*line.split())
    assert user_file("cursor").read_bytes() == theirs
    for line in ("sync --client codex", "add d -s user -- x"):
        mcpctl(*line.split())
    assert list(entries("codex")) == ["a", "b", "c", "d"] and user_file("cursor").read_bytes() == theirs
    for line in ("undo", "undo", "add e -s user -- x"):
        mcpctl(*line.split())
    assert entries("codex") == {}


def test_a_sync_of_nothing_is_consent_and_one_of_a_project_is_none_for_the_users_file(mcpctl):
    mcpctl("sync", "--client", "codex")
    mcpctl("sync", "--client", "cursor", "--scope", "project")
    assert reached(mcpctl("add", "a", "-s", "user", "--json", "--", "x")) == {("codex", "a"): "added"}
    assert set(reached(mcpctl("add", "b", "--json", "--", "x"))) == {("codex", "b"), ("cursor", "b")}


def test_a_client_that_an_earlier_release_synced_counts(synced):
    (synced.state / "synced.json").unlink()
    synced("remove", "a", "-s", "user")
    synced("add", "b", "-s", "user", "--", "x")
    assert list(entries("cursor")) == list(entries("codex")) == ["b"]


def test_a_client_that_was_uninstalled_or_is_no_longer_chosen_is_left_alone(synced):
    shutil.rmtree(synced.home / ".cursor")
    assert set(reached(synced("set", "a", "args=1", "--json"))) == {("codex", "a"), ("claude-code", "a")}
    write(synced.user_file, 'mcpctl.clients = ["codex"]\n' + synced.user_file.read_text())
    assert set(reached(synced("set", "a", "args=2", "--json"))) == {("codex", "a")}


@pytest.mark.parametrize("way", ["flag", "setting"])
def test_it_can_be_switched_off(synced, way):
    if way == "setting":
        write(synced.user_file, "mcpctl.auto_sync = false\n" + synced.user_file.read_text())
    assert reached(synced("remove", "a", "--all", "--json", *["--no-sync"] * (way == "flag"))) == {}
    assert list(entries("cursor")) == ["a"]


def test_it_writes_only_the_servers_that_it_changed(synced):
    for name in ("stale", "gone"):
        synced("add", name, "-s", "user", "--", name)
    synced("set", "stale", "args=new", "--no-sync")
    synced("remove", "gone", "-s", "user", "--no-sync")
    synced("add", "new", "-s", "user", "--no-sync", "--", "x")
    before = entries("cursor")
    synced("set", "a", "args=1")
    assert entries("cursor") == before | {"a": {"type": "stdio", "command": "x", "args": ["1"]}}


def test_running_it_again_passes_on_what_did_not_get_there(synced):
    synced("disable", "a", "--no-sync")
    assert reached(synced("disable", "a", "--json"))["cursor", "a"] == "removed"
    before = synced.snapshot()
    assert not synced("disable", "a", "--json").json["changed"] and synced.snapshot() == before


def test_what_a_script_reads_stays_and_a_dry_run_shows_the_clients(synced):
    before = synced.snapshot()
    diffs = synced("set", "a", "args=1", "--dry-run").out
    assert (
        all(f"+++ {user_file(each)}" in diffs for each in ("codex", "cursor")) and synced.snapshot() == before
    )
    result = synced("set", "a", "args=1")
    assert (result.out, result.err) == (f"updated\ta\tuser\t{synced.user_file}\n", "")
    for words in (["set", "a", "args=2"], ["undo"]):
        document = synced(*words, "--json").json
        assert [row["path"] for row in document["changes"]] == [str(synced.user_file)]
        assert [row["client"] for row in document["clients"]] == ["codex", "claude-code", "cursor"]


@pytest.mark.slow
def test_a_terminal_gets_two_lines(synced):
    def said(line):
        return without_colours(synced.terminal(*line.split()).read()).splitlines()

    clients = "codex, claude-code, cursor"
    assert said("add t -s user -- x") == ["added t (user: ~/mcpctl/config.toml)", f"now in {clients}"]
    assert said("disable t")[1:] == [f"now off in {clients}"]
    write(synced.project_file, '[mcp_servers.team]\ncommand = "x"\n')
    assert said("trust team --yes")[-1] == f"now in {clients}"
    assert said("undo")[1:] == [f"gone from {clients}"]
    assert said("add t -- y")[1] == f"now in {clients}"  # Though the user's is off.
    synced("remove", "t")
    assert said("remove a --all")[1:] == [f"gone from {clients}"]
    assert said("enable t --no-sync")[1:] == ["Run `mcpctl sync` to pass this on to your clients."]


@pytest.mark.slow
@pytest.mark.parametrize(("answer", "has_them"), [("y", True), ("n", False)])
def test_a_newcomer_joins_a_team_with_trust_alone(repository, answer, has_them):
    mcpctl = repository
    write(user_file("cursor"), "{}")
    write(mcpctl.project_file, '[mcp_servers.team]\ncommand = "x"\n')
    mcpctl("add", "mine", "-s", "user", "--", "x")
    terminal = mcpctl.terminal("trust")
    for question, reply in (("Trust it?", "y"), ("Sync your servers to cursor from now on?", answer)):
        terminal.expect_exact(question)
        terminal.sendline(reply)
    assert ("mcpctl sync" in terminal.read()) != has_them
    assert (mcpctl.project / ".cursor/mcp.json").exists() == has_them == ("mine" in entries("cursor"))


@pytest.mark.parametrize("scope", ["user", "project"])
@pytest.mark.parametrize("patch", ["enabled=false", "disabled_tools=wipe", "sandbox=true"])
def test_a_plain_remove_lifts_no_restriction(mcpctl, scope, patch):
    mcpctl("add", "a", "-s", scope, "--", "x")
    mcpctl("set", "a", patch, "-s", "local")
    before = mcpctl.files()
    assert "mcpctl remove a --all" in mcpctl("remove", "a", code=4).err and mcpctl.files() == before
    mcpctl("remove", "a", "-s", "local")
    assert mcpctl("get", "a", "--json").json["scope"] == scope


def test_force_and_adopt_are_not_for_a_clients_file(synced):
    path = user_file("cursor")
    edit_in(path, '"x"', '"by hand"')
    write(path, {"mcpServers": entries("cursor") | {"b": {"command": "theirs"}}})
    before = path.read_bytes()
    for line in ("add a -s user --force -- y", "add b -s user --adopt --force -- y"):
        [warning] = synced(*line.split()).err.splitlines()
        assert warning.startswith("warning: skipped") and "mcpctl sync --client cursor --" in warning
    assert path.read_bytes() == before and entries("codex")["b"] == {"command": "y"}


def test_a_scripts_owner_claims_none_of_the_users_servers(synced):
    os.environ["MCPCTL_OWNER"] = "installer"
    synced("add", "theirs", "-s", "user", "--", "x")
    synced("sync")
    del os.environ["MCPCTL_OWNER"]
    synced("sync", "--check")
    synced("remove", "a", "-s", "user")
    synced("remove", "theirs", "-s", "user", code=4)
    assert list(entries("cursor")) == ["theirs"]


@pytest.mark.parametrize("obstacle", ["read-only", "invalid", "edited", "locked"])
@pytest.mark.parametrize(
    ("line", "code"),
    [("set a args=1", 0), ("remove a --all", 4), ("disable a", 4), ("set a disabled_tools=t", 4)],
)
def test_a_client_in_the_way_fails_a_restriction_and_nothing_else(synced, obstacle, line, code):
    path = user_file("claude-code")
    if obstacle == "read-only":
        path.chmod(0o400)
    elif obstacle == "locked":
        path.with_name(path.name + ".lock").mkdir()
        os.utime(path.with_name(path.name + ".lock"), (2**32, 2**32))
        os.environ["MCPCTL_LOCK_TIMEOUT"] = "0"
    else:
        write(path, "{" if obstacle == "invalid" else {"mcpServers": {"a": {"command": "y", "args": ["z"]}}})
    before, result = entries("cursor"), synced(*line.split(), "--json", code=code)
    assert entries("cursor") != before and reached(result)["claude-code", "a"] in ("skipped", "refused")
    if code:
        assert "error: claude-code can still use 'a'" in result.err and '"not-restricted"' in result.err
    else:
        assert result.err.count("warning: skipped 'a' for claude-code") == result.err.count("\n") == 1


def test_a_client_without_a_place_for_a_new_server_is_named_once(synced):
    synced("sync", "--client", "claude-desktop")
    assert synced("add", "b", "--", "x").err.count("skipped 'b' for claude-desktop") == 1
    assert synced("set", "b", "args=1").err == synced("disable", "b").err == ""


@pytest.mark.parametrize("restriction", ["disable team", "set team disabled_tools=t -s local"])
def test_a_restriction_that_a_tracked_file_defeats_fails_until_it_holds(synced, restriction):
    synced("add", "team", "-s", "project", "--", "x")
    synced.commit()
    for line in (restriction, restriction, "sync"):
        error = synced(*line.split(), code=4).err
        assert "cursor can still use 'team'" in error and "claude-code" not in error
    synced("sync", "--check")
    assert "mcpctl set team launcher=true --scope project" in error
    synced("set", "team", "launcher=true", "--scope", "project")
    synced("sync")


def test_the_tracked_files_follow_on_a_machine_that_never_synced(synced):
    for name in ("changed", "gone", "old"):
        synced("add", name, "-s", "project", "--", name)
    synced("sync", "--client", "kiro")
    synced.commit()
    for each in (synced.home, synced.project / ".mcpctl"):
        shutil.rmtree(each)
    write(user_file("gemini"), {})
    synced("trust", "changed", "old", "--yes")
    assert synced.git("status", "-s") == ""
    for line in ("set changed args=1", "remove gone -s project --force", "rename old new", "add mine -- x"):
        assert synced(*line.split()).err == ""
    assert list(in_project(synced)) == ["changed", "new"]
    synced("sync", "-s", "project", "--check", "--strict", "--client", "cursor,codex,kiro")
    assert {line[:2] for line in synced.git("status", "-s").splitlines()} == {" M"}
    assert sorted(os.listdir(synced.home)) == [".gemini", "mcpctl"]
    for _ in range(4):
        synced("undo")
    assert synced.git("status", "-s") == ""


def test_the_copy_of_a_patched_server_in_another_project_follows(synced):
    other, untouched = synced.base / "other", synced.base / "untouched"
    for root, flags in ((other, []), (untouched, ["--no-sync"])):
        (root / ".git").mkdir(parents=True)
        synced("-C", root, "set", "a", "env.A=1", "-s", "local", *flags)
    before = synced.files()
    synced("set", "a", "args=new")
    assert in_project(synced, other)["a"]["args"] == ["new"] and not (untouched / ".cursor").exists()
    synced("rename", "a", "b")
    assert list(in_project(synced, other)) == ["b"]
    synced("disable", "b")
    assert in_project(synced, other) == {}
    for _ in range(3):
        synced("undo")
    assert synced.files() == before


@pytest.mark.parametrize(
    ("declared", "patched"), [("user", "local"), ("project", "local"), ("user", "project")]
)
def test_a_patch_that_is_left_keeps_no_server_in_a_client(synced, declared, patched):
    synced("add", "s", "-s", declared, "--", "the-program")
    synced("set", "s", "env.A=1", "-s", patched)
    synced("remove", "s", "-s", declared)
    assert not [path for path, content in synced.files().items() if b"the-program" in content]


def test_an_undo_that_lifts_a_restriction_fails(synced):
    synced("add", "team", "-s", "project", "--", "x")
    synced.commit()
    synced("disable", "team", code=4)
    synced("set", "team", "launcher=true", "-s", "project")
    assert "codex, cursor can still use 'team'" in synced("undo", code=4).err


def test_a_client_that_misses_an_undo_is_left_to_a_sync(synced):
    synced("add", "b", "-s", "user", "--", "x")
    whole = user_file("cursor").read_text()
    write(user_file("cursor"), whole + "{{")
    assert "then run mcpctl sync" in synced("undo", code=4).err
    write(user_file("cursor"), whole)
    synced("sync")
    assert list(entries("cursor")) == list(entries("codex")) == ["a"]


def test_a_teams_server_is_switched_off_without_being_trusted(synced):
    synced("add", "team", "-s", "project", "--", "x")
    synced.commit()
    synced("trust", "team", "--revoke")
    assert "cursor can still use 'team'" in synced("disable", "team", code=4).err
    [section] = json.loads(user_file("claude-code").read_text())["projects"].values()
    assert ["team"] in section.values()


@pytest.mark.parametrize("line", ["disable a", "set a disabled_tools=erase", "set a command=y"])
def test_nothing_is_left_to_sync_when_another_project_patches_the_server(synced, line):
    synced("set", "a", "env.A=1", "-s", "local")
    (other := synced.base / "other").mkdir()
    for words in (line, "undo"):
        synced("-C", other, *words.split())
        for folder in (other, synced.project):
            synced("-C", folder, "sync", "--check")


def test_a_worktree_that_was_synced_follows_its_main_checkout(synced):
    synced("add", "mine", "--", "x")
    linked = synced.worktree()
    synced("-C", linked, "sync")
    synced("remove", "mine")
    assert not (linked / ".cursor/mcp.json").exists()
    synced("undo")
    assert list(in_project(synced, linked)) == ["mine"]


def test_trust_use_and_import_reach_them(synced):
    write(synced.project_file, '[mcp_servers.team]\ncommand = "node"\n')
    [review] = synced("trust", "--yes", "--json").json
    assert len(review["clients"]) == 3 and list(in_project(synced)) == ["team"]
    synced("set", "a", "profiles=work")
    assert entries("cursor") == {}
    assert reached(synced("use", "work", "--json"))["cursor", "a"] == "added"
    write(user_file("zed"), {"context_servers": {"z": {"command": "z"}}})
    synced("import", "--client", "zed")
    assert list(entries("cursor")) == ["a", "z"] and list(entries("zed")) == ["z"]


def test_a_desktop_app_learns_where_a_secrets_command_is(synced):
    manager = write(synced.home / "tools/manager", "#!/bin/sh\n")
    manager.chmod(0o755)
    os.environ["PATH"] += f"{os.pathsep}{manager.parent}"
    synced("set", "a", "env.K=${secret:k}")
    synced("sync", "--client", "claude-desktop")
    before = synced.files()
    synced("secret", "set", "k", "--", "manager")
    assert str(manager.parent) in entries("claude-desktop")["a"]["args"]
    synced("undo")
    assert synced.files() == before


def test_a_pin_goes_with_its_lock(synced):
    synced("add", "p", "-s", "user", "--", "npx", "pkg")
    pin_by_hand(synced.user_file, "p", kind="npm", package="pkg", version="1.2.3")
    synced("rename", "p", "q")
    assert "pkg@1.2.3" in entries("cursor")["q"]["args"]


@pytest.mark.slow
def test_login_and_logout_reach_them_and_stand_in_no_undos_way(synced, web):
    before = user_file("cursor").read_bytes()
    synced("add", "r", "-s", "user", *web("oauth").flags)
    for command, has_launcher in (("login", True), ("logout", False), ("login", True)):
        assert reached(synced.spawn(command, "r", "--json"))["cursor", "r"] == "updated"
        assert ("command" in entries("cursor")["r"]) is has_launcher
    synced("undo")
    assert user_file("cursor").read_bytes() == before and list(servers_in(synced.user_file)) == ["a"]


def test_a_switch_acts_where_ones_own_server_is_declared(synced):
    synced("add", "team", "-s", "project", "--", "x")
    synced("disable", "a", "team")
    assert servers_in(synced.user_file)["a"]["enabled"] is False
    assert servers_in(synced.local_file) == {"team": {"enabled": False}}
    synced("disable", "a", "-s", "local")
    write(synced.local_file, synced.local_file.read_text() + "\n[mcp_servers.a]\nenabled = false\n")
    synced("enable", "a", "team")
    assert servers_in(synced.user_file) == {"a": {"command": "x"}} and not synced.local_file.exists()


def answered(mcpctl, line, question, answer):
    terminal = mcpctl.terminal(*line.split())
    terminal.expect_exact(question)
    terminal.sendline(answer)
    terminal.read()
    return terminal.wait()


@pytest.mark.slow
def test_remove_offers_the_scope_that_has_the_name(synced):
    synced("remove", "a", code=3)
    assert answered(synced, "remove a", "in the user scope", "n") == 3 and "a" in entries("cursor")
    assert answered(synced, "remove a", "in the user scope", "y") == 0 and entries("cursor") == {}


@pytest.mark.slow
def test_import_offers_the_first_sync(mcpctl):
    write(user_file("cursor"), {"mcpServers": {"a": {"command": "x"}}})
    write(user_file("codex"), "")
    before = mcpctl.files()
    for answer, names in (("n", []), ("", ["a"])):
        assert answered(mcpctl, "import --all", "to codex, cursor from", answer) == 0
        assert list(entries("codex")) == names
        mcpctl("undo")
        assert mcpctl.files() == before


def with_own_key(path, name="a"):
    data = json.loads(path.read_text())
    data["mcpServers"][name]["env"] = {"REGION": "by-hand"}
    write(path, data)


@pytest.mark.parametrize(
    "lines",
    [
        "key, disable a, move a local, enable a",
        "key, disable a, enable a, undo, enable a",
        "key, disable a, remove a --all, undo, enable a",
        "key, set a profiles=work, use work, undo, use work",
        "key, set a clients=codex, set a clients+=cursor",
        "key, move a local, undo",
        "key, move a project, move a user",
        "move a local, key, undo",
        "rename a b, rename b a, key, undo, undo",
        "disable a, enable a, key, undo, undo",
    ],
)
def test_added_keys_survive_every_path(synced, lines):
    synced("add", "team", "-s", "project", "--", "x")
    if "move a project" in lines:  # A tracked file takes nobody's keys, which wait.
        synced.commit()
    paths = [user_file("cursor"), synced.project / ".cursor/mcp.json"]

    def having_it():
        [path] = [path for path in paths if "a" in entries("cursor", path)]
        return path

    for line in lines.split(", "):
        with_own_key(having_it()) if line == "key" else synced(*line.split())
        assert synced.execute(["git", "grep", "by-hand"]).code == 1
    assert entries("cursor", having_it())["a"]["env"] == {"REGION": "by-hand"}
    synced("sync", "--check")
