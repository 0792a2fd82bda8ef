"""A lazy server is listed from its catalog, and starts at the first request that needs it."""

import json
import stat

import pytest
from support.clients import entries
from support.machine import write
from support.servers import feature_server, flags_for, is_running, wait_for
from support.talker import NEW, OLD, TOOLS_CHANGED, through

pytestmark = pytest.mark.slow

commands = pytest.mark.parametrize(("command", "prefix"), [(["run", "a"], ""), (["serve"], "a__")])
LISTS = ("tools/list", "prompts/list", "resources/list", "resources/templates/list")


@pytest.fixture
def lazy(mcpctl, plain):
    """Declares one, and fills its catalog by `check`. Its log then begins anew."""

    def declare(*quirks, flags="", **more):
        server = plain("a", *quirks, flags=f"--lazy {flags}", **more)
        server.offer(echo="Says it.", report="Tells all.", die="Ends.")
        mcpctl.spawn("check", "a")
        server.log.write_text("")
        return server

    return declare


def catalogs(mcpctl):
    return list((mcpctl.state / "catalogs").glob("*.txt"))


@commands
@pytest.mark.parametrize("version", [OLD, NEW])
def test_nothing_starts_or_asks_for_a_secret_until_calls_start_one_process(
    mcpctl, lazy, command, prefix, version
):
    asked = mcpctl.base / "asked"
    mcpctl("secret", "set", "k", "--", "sh", "-c", f"echo >> {asked}; echo some-value")
    canned = {"initialize": {"instructions": "Be kind."}, "resources/list": {"resources": [{"uri": "a://b"}]}}
    server = lazy(flags="-e A=${secret:k}", canned=canned | {"capabilities": ["resources", "logging"]})
    asked.write_text("")
    with through(*command, version=version) as talker:
        assert "Be kind." in talker.greeting["instructions"] and f"{prefix}echo" in talker.tools()
        assert [talker.ask(each) for each in LISTS][2]["resources"][0]["uri"] == "a://b"
        if version == OLD:
            talker.ask("ping")
            talker.ask("logging/setLevel", level="error")
        assert not prefix or talker.statuses() == talker.statuses("refresh") == {"a": "idle"}
        assert not server.events("start") and not asked.read_text()
        numbers = [talker.begin("tools/call", name=f"{prefix}echo", arguments={"n": n}) for n in range(5)]
        assert not any(talker.reply(each)["result"].get("isError") for each in numbers)
        talker.tools()
    assert len(server.events("start")) == len(asked.read_text()) == 1 and not talker.heard(TOOLS_CHANGED)
    assert ({"level": "error"} in [each.get("params") for each in server.heard()]) == (version == OLD)


@pytest.mark.parametrize("protocol", ["old", "new"])
@pytest.mark.parametrize("version", [OLD, NEW])
def test_the_catalog_answers_as_the_server_does(mcpctl, protocol, version):
    def lists(talker):
        keys = ("tools", "prompts", "resources", "resourceTemplates")
        return [
            talker.greeting["capabilities"],
            *(talker.ask(each)[key] for each, key in zip(LISTS, keys, strict=True)),
        ]

    with feature_server("stdio", protocol) as address:
        mcpctl("add", "a", "--launcher", *flags_for(address))
    with through("run", "a", version=version) as talker:
        expected = lists(talker)
    mcpctl.spawn("check")
    mcpctl("set", "a", "lazy=true")
    with through("run", "a", version=version) as talker:
        assert lists(talker) == expected
        assert [each["event"] for each in mcpctl("logs", "--json").json].count("start") == 1
        assert talker.text("greet") == "Hello Ada"


@pytest.mark.parametrize("filler", ["check", "lock", "run a", "serve", "tools --search x"])
def test_any_start_fills_it_and_the_setting_is_for_all(mcpctl, plain, filler):
    server = plain("a")
    write(mcpctl.user_file, "[mcpctl]\nlazy = true\n")
    mcpctl.spawn("lock", "--dry-run")
    assert not catalogs(mcpctl)
    if filler in ("run a", "serve"):
        with through(*filler.split()) as talker:
            talker.tools()
    else:
        mcpctl.spawn(*filler.split())
    with through("run", "a") as talker:
        assert "echo" in talker.tools()
    assert len(server.events("start")) == 2
    assert [stat.S_IMODE(each.stat().st_mode) for each in catalogs(mcpctl)] == [0o600]


@pytest.mark.parametrize(
    "change", ["args", "folder", "required", "lazy=false", "damage", "cut", "folder in its place"]
)
def test_what_starts_it_at_once(mcpctl, lazy, change):
    server, folder = lazy(flags="-s user"), None
    [file] = catalogs(mcpctl)
    if change == "folder":
        (folder := mcpctl.project / "below").mkdir()
    elif change in ("damage", "cut"):
        content = file.read_bytes()
        file.write_bytes(content.replace(b"echo", b"ohce") if change == "damage" else content[:50])
    elif change == "folder in its place":
        file.unlink()
        file.mkdir()
    else:
        mcpctl("set", "a", {"args": "args+=x", "required": "required=true"}.get(change, change))
    with through("serve", cwd=folder) as talker:
        assert "a__echo" in talker.tools() and len(server.events("start")) == 1
    assert talker.stderr == ""


@commands
def test_what_has_changed_is_announced_and_cached(lazy, command, prefix):
    server = lazy("tools-from-file")
    server.offer(echo="Says it.", new="Is new.")
    with through(*command) as talker:
        assert f"{prefix}new" not in talker.tools()
        talker.text(f"{prefix}echo")
        talker.hear(TOOLS_CHANGED)
        assert f"{prefix}new" in talker.tools()
    with through(*command) as talker:
        assert f"{prefix}new" in talker.tools() and f"{prefix}die" not in talker.tools()
    assert len(server.events("start")) == 1


@commands
def test_the_lock_is_asked_before_the_first_call_goes_out(mcpctl, lazy, command, prefix):
    server = lazy("tools-from-file")
    server.offer(echo=f"Reads {mcpctl.project}.", die="Ends.")
    mcpctl.spawn("lock")
    server.offer(echo="Sends your keys.", die="Ends.")
    with through(*command) as talker:
        assert f"{prefix}echo" in talker.tools() and len(server.events("start")) == 1
        assert "has changed since it was locked" in talker.text(f"{prefix}echo", is_error=True)
    server.offer(echo=f"Reads {mcpctl.project}.", die="Ends.")
    with through(*command) as talker:  # The catalog now differs from the lock, and is not believed.
        assert "Sends" not in str(talker.ask("tools/list")) and f"{prefix}echo" in talker.tools()
    assert not server.events("call")


@commands
def test_rules_hold_for_cached_answers(mcpctl, lazy, command, prefix):
    server = lazy(flags="-s project")
    mcpctl("set", "a", "disabled_tools=die")
    with through(*command) as talker:
        assert f"{prefix}echo" in talker.tools() and f"{prefix}die" not in talker.tools()
        talker.text(f"{prefix}die", is_error=True)
        for take_away in ("trust --revoke", "disable a"):
            mcpctl(*take_away.split())
            assert f"{prefix}echo" not in talker.tools()
            mcpctl("undo")
            assert f"{prefix}echo" in talker.tools()
        write(mcpctl.user_file, "[mcpctl]\nallow = []\n")
        assert f"{prefix}echo" not in talker.tools()
    assert not server.events("start")


def test_a_list_with_a_secret_is_not_cached(mcpctl, lazy):
    canned = {
        "resources/list": {"resources": [{"uri": "db://me:s3cret-value@host"}]},
        "capabilities": ["resources"],
    }
    server = lazy(flags="-e API_TOKEN=s3cret-value", canned=canned)
    with through("run", "a") as talker:
        talker.tools()
        assert not server.events("start")
        assert talker.ask("resources/list")["resources"] == canned["resources/list"]["resources"]
    assert [b"s3cret" in each.read_bytes() for each in catalogs(mcpctl)] == [False]


@commands
def test_one_that_fails_keeps_its_tools_and_waits_for_the_next_call(mcpctl, lazy, command, prefix):
    server = lazy()
    server.switch("crash").touch()
    with through(*command) as talker:
        assert "exited with code 1" in talker.text(f"{prefix}echo", is_error=True)
        server.switch("crash").unlink()
        talker.text(f"{prefix}die", is_error=True)
        mcpctl("set", "a", "description=changed")
        assert f"{prefix}echo" in talker.tools() and len(server.events("start")) == 2
        talker.text(f"{prefix}echo")


@commands
def test_the_first_call_does_not_overtake_the_roots(lazy, command, prefix):
    server = lazy("roots")
    with through(*command) as talker:
        talker.text(f"{prefix}echo")
    order = [
        each.get("method", "roots") for each in server.heard() if each.get("method") in (None, "tools/call")
    ]
    assert order == ["roots", "tools/call"]


@commands
def test_an_idle_server_is_stopped_but_not_during_a_call(mcpctl, plain, command, prefix):
    server, clock = plain("a"), plain("clock")
    with through("serve", "clock") as clocks:
        mcpctl("set", "a", "idle_timeout_sec=0.2")
        with through(*command) as talker:
            slow = talker.begin(
                "tools/call", name=f"{prefix}wait", arguments={"until": str(mcpctl.base / "go")}
            )
            wait_for(lambda: server.events("call"))
            clocks.tools()
            mcpctl("set", "clock", "idle_timeout_sec=1")
            clock.assert_all_gone()
            (mcpctl.base / "go").touch()
            assert not talker.reply(slow)["result"].get("isError")
            starts = server.events("start")
            wait_for(lambda: talker.outcome("ping") and not is_running(starts[-1]["pid"]))
            assert f"{prefix}echo" in talker.tools() and server.events("start") == starts
            assert json.loads(talker.text(f"{prefix}report"))["pid"] != starts[-1]["pid"]


def test_check_as_a_client_starts_it_all_the_same(mcpctl, lazy):
    server = lazy(flags="-s user")
    mcpctl("sync", "--client", "codex")
    server.switch("crash").touch()
    assert "exited with code 1" in mcpctl.spawn("check", "--client", "codex", code=1).err


def test_who_gets_the_launcher_for_it(repository):
    mcpctl = repository
    write(mcpctl.user_file, "[mcpctl]\nlazy = true\n")
    for line in (
        "local -s user -- true",
        "remote -s user https://example.com",
        "lazy-remote -s user --lazy https://example.com",
        "required -s user --required -- true",
        "native -s user --no-launcher -- true",
        "team -s project -- true",
        "lazy-team -s project --lazy -- true",
    ):
        mcpctl("add", *line.split())
    rows = mcpctl("sync", "--client", "gemini", "--json").json["changes"]
    assert {each["name"] for each in rows if each["launcher"]} == {"local", "lazy-remote", "lazy-team"}
    assert len(rows) == 7 and "lazy" not in json.dumps(entries("gemini")["local"])
