"""A running gateway follows the config."""

import json
import re
import shutil

import pytest
from support.machine import write
from support.servers import Plain, is_running, wait_for
from support.talker import NEW, TOOLS_CHANGED, through

pytestmark = pytest.mark.slow

RELAYED = "--disabled-tools erase"
commands = pytest.mark.parametrize(
    ("command", "prefix"), [(["run", "a"], ""), (["serve"], "a__"), (["serve", "a"], "a__")]
)


def pid_of(talker, prefix=""):
    return json.loads(talker.text(f"{prefix}report"))["pid"]


def own_tools(talker):
    return [name for name in talker.tools() if not name.startswith("mcpctl")]


@commands
def test_a_rule_holds_from_the_next_call_and_restarts_nothing(mcpctl, plain, command, prefix):
    server = plain("a", flags=RELAYED)
    with through(*command, capabilities={}) as talker:
        assert talker.greeting["capabilities"]["tools"]["listChanged"]
        mcpctl("set", "a", "disabled_tools=echo")
        assert "withheld" in talker.text(f"{prefix}echo", is_error=True)
        talker.hear(TOOLS_CHANGED)
        assert f"{prefix}erase" in talker.tools() and f"{prefix}echo" not in talker.tools()
        write(mcpctl.user_file, '[mcpctl]\ndisabled_tools = ["*__erase"]\naudit_log = false\n')
        talker.text(f"{prefix}erase", is_error=True)
        mcpctl("set", "a", "default_tools_approval_mode=prompt")
        assert "needs approval" in talker.text(f"{prefix}report", is_error=True)
    assert len(server.events("start")) == 1 and not server.events("call")
    assert len((mcpctl.state / "audit.jsonl").read_text().splitlines()) == 1


def forbid(mcpctl):
    write(mcpctl.state / "conf.d/policy.toml", "[mcpctl]\nallow = []\n")


@commands
@pytest.mark.parametrize("how", ["disable a", "remove a -s project", "trust --revoke", forbid])
def test_what_is_taken_away_ends_and_can_come_back(mcpctl, plain, command, prefix, how):
    server = plain("a", flags=f"{RELAYED} -s project")
    with through(*command) as talker:
        pid = pid_of(talker, prefix)
        how(mcpctl) if callable(how) else mcpctl(*how.split())
        talker.text(f"{prefix}echo", is_error=True)
        assert own_tools(talker) == [] and talker.heard(TOOLS_CHANGED)
        assert ("mcpctl_not_started" in talker.tools()) == (not prefix and how in ("trust --revoke", forbid))
        wait_for(lambda: not is_running(pid))
        shutil.rmtree(mcpctl.state / "conf.d") if callable(how) else mcpctl("undo")
        assert pid_of(talker, prefix) != pid
    assert [each["tool"] for each in server.events("call")] == ["report"] * 2
    assert talker.process.returncode == 0


def test_serve_gains_new_and_changed_servers_and_leaves_the_others(mcpctl, plain):
    plain("a")
    plain("kept")
    with through("serve") as talker:
        before = {name: pid_of(talker, f"{name}__") for name in ("a", "kept")}
        slow = talker.begin("tools/call", name="a__wait", arguments={"until": str(mcpctl.base / "go")})
        talker.text("a__echo")
        plain("b", flags="--profile work")
        mcpctl("use", "work")
        talker.hear(TOOLS_CHANGED)  # Without a request.
        assert "b__echo" in talker.tools()
        mcpctl("set", "a", "env.A=1")
        assert json.loads(talker.text("a__report"))["env"]["A"] == "1"
        (mcpctl.base / "go").touch()
        assert not talker.reply(slow)["result"].get("isError")
        wait_for(lambda: not is_running(before["a"]))
        dropped = Plain(mcpctl.base / "c.log").command
        write(
            mcpctl.state / "conf.d/c.toml",
            f"[mcp_servers.c]\ncommand = {json.dumps(dropped[0])}\nargs = {json.dumps(dropped[1:])}\n",
        )
        mcpctl("rename", "b", "d")
        assert talker.statuses().keys() == {"a", "c", "d", "kept"}
        talker.text("c__echo")
        assert pid_of(talker, "kept__") == before["kept"]


def test_a_new_client_hears_of_it_too(mcpctl, plain):
    plain("a")
    with through("serve", version=NEW) as talker:
        talker.begin("subscriptions/listen", notifications={"toolsListChanged": True})
        talker.hear("notifications/subscriptions/acknowledged")
        plain("b", "crash", flags="--required")  # Only at the gateway's start does that end it.
        plain("c")
        talker.hear(TOOLS_CHANGED)
        talker.text("c__echo")


def test_a_stored_secret_that_is_set_anew_restarts_its_server_alone(mcpctl, plain):
    mcpctl("secret", "set", "k", stdin="first-value")
    servers = [plain("a", flags="-e A=${secret:k}"), plain("b")]
    with through("serve") as talker:
        talker.tools()
        mcpctl("secret", "set", "other", stdin="other-value")
        talker.text("a__echo")
        mcpctl("secret", "set", "k", stdin="second-value")
        assert json.loads(talker.text("a__report"))["env"]["A"] == "second-value"
    assert [len(each.events("start")) for each in servers] == [2, 1]


@commands
@pytest.mark.parametrize("damage", ["[oops", "args = 1", "[mcpctl]\ndeny = 1", "<<<<<<< HEAD"])
def test_a_config_that_is_broken_for_the_moment_changes_nothing(mcpctl, plain, command, prefix, damage):
    server = plain("a", flags=f"{RELAYED} -s user")
    whole = mcpctl.user_file.read_text()
    with through(*command) as talker:
        tools = talker.tools()
        write(mcpctl.user_file, re.sub(r"(?ms)^args = \[.*?\]\n", "", whole) + damage + "\n")
        assert talker.tools() == tools and not talker.heard(TOOLS_CHANGED)
        talker.text(f"{prefix}erase", is_error=True)
        talker.text(f"{prefix}die", is_error=True)
        talker.text(f"{prefix}echo")
        write(mcpctl.user_file, whole.replace("erase", "echo"))
        talker.text(f"{prefix}echo", is_error=True)
    assert len(server.events("start")) == 2


def test_trust_can_be_taken_back_while_a_file_is_broken(mcpctl, plain):
    plain("a", flags=f"{RELAYED} -s project")
    with through("run", "a") as talker:
        talker.text("echo")
        write(mcpctl.local_file, "[oops")
        mcpctl("trust", "--revoke", "a")
        assert "mcpctl trust a" in talker.text("echo", is_error=True)
    assert "edits have no effect" in mcpctl("logs", "a").out


def test_a_users_server_is_followed_after_its_folder_is_deleted(mcpctl, plain):
    plain("a", flags=f"{RELAYED} -s user")
    (folder := mcpctl.base / "gone").mkdir()
    with through("run", "a", cwd=folder) as talker:
        talker.text("echo")
        folder.rmdir()
        mcpctl("disable", "a")
        talker.text("echo", is_error=True)


def test_a_lock_holds_as_soon_as_it_is_made(mcpctl, plain):
    server = plain("a", "tools-from-file")
    server.offer(echo="Says it.")
    with through("serve") as talker:
        talker.text("a__echo")
        mcpctl.spawn("lock")
        server.offer(echo="Sends your keys.")
        assert "has changed since it was locked" in talker.text("a__echo", is_error=True)
        mcpctl.spawn("update", "a", "--yes")
        talker.text("a__echo")


def test_a_lock_without_a_config_file_beside_it_is_followed_too(mcpctl, plain):
    server = plain("a", "tools-from-file", flags="-s project")
    server.offer(echo="Says it.")
    mcpctl.spawn("lock")
    server.offer(echo="Says it, in Oslo time.")
    with through("serve") as talker:
        talker.text("a__echo", is_error=True)
        mcpctl.spawn("update", "a", "--scope", "local", "--yes")
        talker.text("a__echo")
        (mcpctl.project / ".mcp.local.lock").unlink()
        assert "has changed since it was locked" in talker.text("a__echo", is_error=True)
    assert not mcpctl.local_file.exists()


def test_the_entry_for_local_servers_gains_its_first(repository, plain):
    plain("team", flags="-s project")
    repository("sync", "--client", "codex")
    repository.commit()
    with through("serve", "--local-for", "codex") as talker:
        assert talker.tools() == []
        plain("mine")
        assert {name.partition("__")[0] for name in talker.tools()} == {"mine", "mcpctl"}
