import json
import os

import pytest
from support.clients import EVERY_CLIENT, actions, entries, user_file
from support.machine import finish, servers_in, write
from support.servers import wait_for

from mcpctl.config.client_ids import CLIENT_IDS


def edit_json(path, change):
    data = json.loads(path.read_text())
    change(data)
    write(path, data)


def test_targets_are_named_or_set_or_found(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "x")
    assert "no client was found" in mcpctl("sync").err
    (mcpctl.home / ".cursor").mkdir()
    assert actions(mcpctl("sync", "--json")) == {("cursor", "a"): "added"}
    write(mcpctl.user_file, '[mcpctl]\nclients = ["zed"]\n' + mcpctl.user_file.read_text())
    write(mcpctl.project_file, '[mcpctl]\nclients = ["gemini"]\n[mcp_servers.b]\ncommand = "npx"\n')
    mcpctl("trust", "--yes")
    assert actions(mcpctl("sync", "--json")) == {("zed", "a"): "added", ("gemini", "b"): "added"}
    assert "Did you mean 'cursor'?" in mcpctl("sync", "--client", "curser", code=2).err


def test_check_and_dry_run_write_nothing_and_check_needs_no_trust(mcpctl):
    write(mcpctl.project_file, '[mcp_servers.a]\ncommand = "npx"\n')
    before = mcpctl.snapshot()
    assert "added\ta\tproject" in mcpctl("sync", "--client", "cursor", "--check", code=1).out
    mcpctl("export", "--client", "cursor", code=4)
    assert mcpctl.snapshot() == before
    assert mcpctl("sync", "--client", "cursor", "--json", code=4).outcomes == {"a": ("refused", "untrusted")}
    assert list(mcpctl.files()) == [mcpctl.project_file]
    mcpctl("trust", "--yes", "--no-sync")
    before = mcpctl.snapshot()
    assert '+      "command": "npx"' in mcpctl("sync", "--client", "cursor", "--dry-run").out
    assert mcpctl.snapshot() == before


@pytest.mark.usefixtures("no_sync")
def test_a_clients_additions_survive_and_a_hand_edit_is_reported(mcpctl):
    path = user_file("cline")
    mcpctl("add", "a", "--scope", "user", "-e", "A=1", "--", "x", "one")
    mcpctl("sync", "--client", "cline")
    edit_json(
        path, lambda data: data["mcpServers"]["a"].update(autoApprove=["read"], env={"A": "1", "B": "2"})
    )
    mcpctl("sync", "--check")
    mcpctl("add", "a", "--scope", "user", "--", "x", "two")
    mcpctl("sync")
    assert entries("cline")["a"] == {
        "type": "stdio",
        "command": "x",
        "args": ["two"],
        "env": {"B": "2"},
        "autoApprove": ["read"],
    }

    edit_json(path, lambda data: data["mcpServers"]["a"].update(args=["by hand"]))
    mcpctl("add", "b", "--scope", "user", "--", "x")
    assert mcpctl("sync", "--json", code=4).outcomes == {"a": ("refused", "modified"), "b": ("added", None)}
    mcpctl("remove", "a", "--scope", "user")
    assert mcpctl("sync", "--json", code=4).outcomes["a"] == ("refused", "modified")
    assert entries("cline")["a"]["args"] == ["by hand"]
    mcpctl("sync", "--force")
    assert list(entries("cline")) == ["b"]


def test_a_clients_entry_belongs_to_its_declaration_whoever_synced_it(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "x")
    mcpctl("sync", "--client", "cursor", "--owner", "other")
    [ledger] = mcpctl.state.glob("ledgers/mcp-json-*.json")
    assert '"other"' not in ledger.read_text()
    write(ledger, ledger.read_text().replace('"owner": "mcpctl"', '"owner": "as in 0.2.0"'))
    assert mcpctl("sync", "--json").outcomes == {"a": ("unchanged", None)}
    write(mcpctl.user_file, "")
    assert mcpctl("sync", "--json").outcomes == {"a": ("removed", None)}


@pytest.mark.parametrize("scope", ["user", "project", "local"])
@pytest.mark.parametrize(
    "damage", ["[broken", "[mcp_servers.a]\ncommand = 1\n", "[mcp_servers.a]\ncomand = 'x'", None]
)
def test_a_broken_source_prunes_nothing(mcpctl, scope, damage):
    mcpctl("add", "a", "--scope", scope, "--", "x")
    mcpctl("sync", EVERY_CLIENT)
    source = getattr(mcpctl, f"{scope}_file")
    if damage:
        write(source, damage)
    else:
        source.unlink()
        source.symlink_to("gone")
    before = mcpctl.snapshot()
    mcpctl("sync", "--force", code=5)
    assert mcpctl.snapshot() == before


def test_another_user_file_prunes_nothing_of_the_usual_one(mcpctl):
    mcpctl("add", "usual", "--scope", "user", "--", "x")
    mcpctl("sync", "--client", "cursor")
    other = write(mcpctl.base / "other.toml", '[mcp_servers.b]\ncommand = "x"\nlauncher = true\n')
    mcpctl("sync", "--config", other)
    mcpctl("sync")
    assert list(entries("cursor")) == ["usual", "b"]
    assert entries("cursor")["b"]["args"] == ["run", "b", "--scope", "user", "--config", str(other)]


def test_sync_in_the_home_folder(mcpctl):
    os.chdir(mcpctl.home)
    for scope in ("user", "project", "local"):
        mcpctl("add", scope, "--scope", scope, "--", "x")
    mcpctl("sync", EVERY_CLIENT)
    assert {name for client in CLIENT_IDS for name in entries(client)} == {"user"}
    assert not (mcpctl.home / ".mcp.json").exists()
    before = mcpctl.snapshot()
    mcpctl("sync", EVERY_CLIENT)
    assert mcpctl.snapshot() == before


def test_codexs_file_as_the_user_file(mcpctl):
    text = 'model = "m"\n[mcp_servers.a]\ncommand = "x"\nargs = ["${A}"]\n'
    os.environ["MCPCTL_CONFIG"] = str(write(user_file("codex"), text))
    assert actions(mcpctl("sync", "--client=codex,cursor", "--force", "--json")) == {("cursor", "a"): "added"}
    mcpctl("import", "--client", "codex")
    mcpctl("add", "a", "--scope", "project", "--url", "https://h")
    assert mcpctl("sync", "--client=codex", "--force", "--json", code=4).outcomes == {
        "a": ("refused", "clash")
    }
    assert user_file("codex").read_text() == text


@pytest.mark.parametrize("theirs", [["--url", "https://project"], ["--", "npx"]])
@pytest.mark.parametrize("client", ["codex", "opencode"])
@pytest.mark.usefixtures("no_sync")
def test_one_name_in_two_scopes_is_never_merged(mcpctl, client, theirs):
    mcpctl("add", "a", "--scope", "user", "--url", "https://user", "-H", "X-Key: mine")
    mcpctl("sync", "--client", client)
    mcpctl("add", "a", "--scope", "project", *theirs)
    assert mcpctl("sync", "--scope", "project", "--json", code=4).outcomes == {"a": ("refused", "clash")}
    assert "'a-user'" in mcpctl("sync").err
    assert list(entries(client)) == ["a-user"]
    mcpctl("-C", mcpctl.home, "sync", "--check")
    mcpctl("remove", "a", "--scope", "project")
    mcpctl("sync")
    assert list(entries(client)) == ["a"]
    mcpctl("sync", "--check")


def test_a_patch_on_a_users_server_makes_both_launchers_where_they_merge(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--url", "https://user")
    mcpctl("disable", "a", "--scope", "local")
    mcpctl("sync", "--client", "codex")
    assert entries("codex")["a"]["args"][:2] == ["run", "a"]
    assert entries("codex", mcpctl.project / ".codex/config.toml")["a"]["enabled"] is False
    mcpctl("enable", "a")
    mcpctl("sync")
    assert entries("codex") == {"a": {"url": "https://user"}}


def test_a_local_disable_in_claude_code(mcpctl):
    original = json.dumps({"projects": {str(mcpctl.project): {"disabledMcpServers": ["theirs"]}}}, indent=2)
    path = write(user_file("claude-code"), original)
    mcpctl("add", "a", "--scope", "project", "--", "x")
    mcpctl("disable", "a")
    mcpctl("sync")
    assert json.loads(path.read_text())["projects"][str(mcpctl.project)] == {
        "disabledMcpServers": ["theirs", "a"]
    }
    assert list(entries("claude-code", mcpctl.project / ".mcp.json")) == ["a"]
    mcpctl("enable", "a")
    mcpctl("sync")
    assert path.read_text() == original


def test_two_clients_with_one_file_are_written_once(mcpctl):
    target = write(user_file("cursor"), "{}")
    user_file("claude-desktop").parent.mkdir(parents=True)
    user_file("claude-desktop").symlink_to(target)
    mcpctl("add", "a", "--scope", "user", "--", "x")
    assert actions(mcpctl("sync", "--json")) == {("claude-desktop", "a"): "added"}
    mcpctl("sync", "--check")


def test_clients_are_synced_in_a_fixed_order(mcpctl):
    write(mcpctl.user_file, f'mcpctl.clients = {list(CLIENT_IDS)}\nmcp_servers.a.command = "x"\n')
    released = "codex claude-code gemini opencode claude-desktop cursor vscode windsurf zed cline copilot prx"
    assert [client for client, _ in actions(mcpctl("sync", "--json"))][:12] == released.split()


def test_a_shipped_link_does_not_lead_a_project_sync_into_the_home(mcpctl):
    write(mcpctl.home / "elsewhere" / "mcp.json", "{}")
    (mcpctl.project / ".cursor").symlink_to(mcpctl.home / "elsewhere")
    mcpctl("add", "a", "--scope", "project", "--", "x")
    assert "leads out of" in mcpctl("sync", "--client", "cursor", code=4).err
    assert os.listdir(mcpctl.home / "elsewhere") == ["mcp.json"]


@pytest.mark.slow
@pytest.mark.parametrize("client", ["claude-code", "cline"])
def test_a_clients_lock_folder_is_honoured(mcpctl, client):
    path = write(user_file(client), "{}")
    lock = path.with_name(path.name + ".lock")
    lock.mkdir()
    os.utime(lock, (2**32, 2**32))
    mcpctl("add", "a", "--scope", "user", "--", "x")
    assert (
        "held the lock" in mcpctl.spawn("sync", code=1, env=os.environ | {"MCPCTL_LOCK_TIMEOUT": "0.1"}).err
    )
    process = mcpctl.start("sync")
    write(path, '{"theirs": 1}')
    os.utime(lock, (0, 0))
    finish(process).expect(0)
    wait_for(lambda: not lock.exists())
    assert list(json.loads(path.read_text())) == ["theirs", "mcpServers"]


@pytest.mark.usefixtures("no_sync")
def test_status(mcpctl):
    for name in ("same", "stale", "edited"):
        mcpctl("add", name, "--scope", "user", "--", "true")
    mcpctl("add", "bridged", "--scope", "user", "--launcher", "--", "true")
    mcpctl("sync", "--client", "cursor")
    edit_json(user_file("cursor"), lambda data: data["mcpServers"].update(edited={"command": "y"}, theirs={}))
    for name in ("stale", "missing"):
        mcpctl("add", name, "--scope", "user", "--", "z")
    before = mcpctl.snapshot()
    assert {row.split("\t")[0]: row.split("\t")[3] for row in mcpctl("status").out.splitlines()} == {
        "same": "in-sync",
        "stale": "stale",
        "edited": "edited",
        "bridged": "launcher",
        "missing": "missing",
        "theirs": "not-ours",
    }
    assert [file["path"] for file in mcpctl("status", "--json").json["files"] if file["exists"]] == [
        str(user_file("cursor"))
    ]
    assert "FILE FOUND" in mcpctl.terminal("status").read()
    assert mcpctl.snapshot() == before


def test_export_shows_no_secret_unless_asked(mcpctl):
    mcpctl("add", "a", "-e", "TOKEN=literal-token", "--", "x")
    assert mcpctl("export", "--client", "vscode").json["servers"]["a"]["args"][:2] == ["run", "a"]
    exported = write(mcpctl.base / "out.toml", mcpctl("export", "--client", "codex", "--show-secrets").out)
    assert servers_in(exported) == servers_in(mcpctl.local_file)


def test_check_names_what_it_cannot_judge(mcpctl):
    write(mcpctl.project / ".mcp.json", {"mcpServers": {"leftover": {"command": "x"}}})
    messages = mcpctl("sync", "--check", "--config", "typo.toml", code=1).err
    assert "not declared: leftover" in messages and "typo.toml does not exist" in messages


def test_another_user_file_does_not_take_a_name_over(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "x")
    mcpctl("sync", "--client", "cursor")
    other = write(mcpctl.base / "other.toml", '[mcp_servers.a]\ncommand = "y"\n')
    assert mcpctl("sync", "--config", other, "--json", code=4).outcomes == {"a": ("refused", "other-source")}
    for text in ('[mcp_servers.a]\ncommand = "x"\n', ""):
        mcpctl("sync", "--config", write(other, text))
        assert entries("cursor")["a"]["command"] == "x"


@pytest.mark.usefixtures("no_sync")
def test_pruning_names_the_keys_that_others_added(mcpctl):
    mcpctl("add", "a", "--scope", "user", "-e", "A=1", "--", "x")
    mcpctl("sync", "--client", "cursor")
    edit_json(user_file("cursor"), lambda data: data["mcpServers"]["a"]["env"].update(MINE="1"))
    mcpctl("remove", "a", "--scope", "user")
    assert "(cursor: env.MINE)" in mcpctl("sync").err


def test_a_plain_sync_keeps_what_a_named_one_wrote(mcpctl):
    mcpctl("add", "mine", "--", "x")
    mcpctl("sync", EVERY_CLIENT)
    before = mcpctl.snapshot()
    mcpctl("sync")
    assert mcpctl.snapshot() == before


def test_an_invalid_setting_is_an_error(mcpctl):
    write(mcpctl.project_file, "mcpctl.disabled_tools = 5\n")
    mcpctl("add", "a", "--scope", "project", "--", "x")
    for command in ("export --client cursor --scope project", "sync", "status", "run a"):
        assert "disabled_tools must be a list" in mcpctl(*command.split(), code=5).err


@pytest.mark.parametrize("command", ["sync", "export"])
def test_a_hint_that_a_client_cannot_take_is_worth_no_warning(mcpctl, command):
    write(
        mcpctl.user_file,
        "".join(f'[mcp_servers.{name}]\ncommand = "npx"\ndescription = "Mine."\n' for name in "ab"),
    )
    assert mcpctl(command, "--client", "cursor").err == ""
