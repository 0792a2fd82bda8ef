import json
import os
import signal
import stat
import threading

import pytest
from support.machine import finish, write
from support.servers import wait_for
from support.talker import through

pytestmark = pytest.mark.slow

RELAYED = "--launcher"


def events(mcpctl, *args):
    return [(each["event"], each["message"]) for each in mcpctl("logs", *args, "--json").json]


def crashing(mcpctl):
    return [each["fix"] for each in mcpctl("doctor", "--json", code=None).json if each["code"] == "crashing"]


@pytest.mark.parametrize(("command", "prefix"), [(["run", "a"], ""), (["serve"], "a__")])
def test_a_crash_has_its_call_its_last_words_and_its_client(mcpctl, plain, command, prefix):
    plain("a", flags=f"{RELAYED} -e API_TOKEN=literal-secret")
    plain("b")
    with through(*command) as talker:
        talker.text(
            f"{prefix}echo", stderr="using {API_TOKEN}\n\x1b[31mout of\a memory", note="literal-secret"
        )
        talker.text(f"{prefix}die", is_error=True)
        talker.text(f"{prefix}echo")
    lines = mcpctl("logs", "a", "--json").json
    assert {(each["server"], each["client"], each["pid"]) for each in lines} == {
        ("a", "talker", talker.process.pid)
    }
    assert [each["time"] for each in lines] == sorted(each["time"] for each in lines)
    assert [each["call"]["outcome"] for each in lines if each["call"]] == ["ok", "failed", "ok"]
    assert [each["event"] for each in lines if not each["call"]] == [
        "start",
        "ready",
        "stderr",
        "stderr",
        "exit",
        "start",
        "ready",
        "stop",
    ]
    rows = [row.split("\t")[1:] for row in mcpctl("logs", "a").out.splitlines()]
    for shown in (
        ["stderr", "using ***"],
        ["stderr", "out of\\x07 memory"],
        ["exit", "exited with code 9"],
    ):
        assert ["a", "talker", *shown] in rows
    assert mcpctl("logs", "b").err.startswith("'b' runs") != bool(prefix)
    assert [each["call"]["reason"] for each in lines if each["call"]] == [None, "a: exited with code 9", None]
    assert events(mcpctl, "a", "-n", "2") == events(mcpctl, "a")[-2:] and events(mcpctl, "-n", "0") == []
    assert {each["server"] for each in mcpctl("logs", "--json").json} == ({"a", "b"} if prefix else {"a"})
    for file in (mcpctl.state / "logs").glob("*.jsonl"):
        assert b"literal-secret" not in file.read_bytes() and stat.S_IMODE(file.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("declared", "words", "said"),
    [
        ('command = "no-such-program"', "run a", "command not found"),
        ('command = "true"\nenv.A = "${secret:k}"\nrequired = true', "run a", "mcpctl secret set k"),
        ("command = oops", "run a", "config.toml:2"),
        ('command = "true"', "run a -C gone", "no longer in gone"),
        ('command = "true"\nenabled = false', "run a", "is disabled"),
        ('command = "true"\nargs = 1', "serve", "invalid entry"),
    ],
)
def test_a_launchers_own_failure_is_kept(mcpctl, declared, words, said):
    write(mcpctl.user_file, f"[mcp_servers.a]\n{declared}\n")
    mcpctl.spawn(*words.split(), code=None)
    assert said in mcpctl("logs", "a").out


def test_what_a_secrets_command_said_is_kept(mcpctl):
    write(mcpctl.user_file, '[mcpctl.secrets]\nk = ["sh", "-c", "echo vault is locked >&2; exit 3"]\n')
    mcpctl("add", "a", "-e", "A=${secret:k}", "--", "true")
    assert mcpctl.spawn("run", "a", code=1).err.count("vault is locked") == 1
    assert "vault is locked" in mcpctl("logs", "a").out


@pytest.mark.parametrize("flags", ["-s user", "-s project", "-s user -e A=${secret:k}"])
def test_it_says_who_runs_a_server_itself_and_its_advice_brings_a_log(repository, plain, flags):
    mcpctl = repository
    mcpctl("secret", "set", "k", stdin="some-value")
    plain("a", flags=flags)
    mcpctl("sync", "--client", "claude-code")
    advice = mcpctl("logs", "a").err
    assert "runs in Claude Code without mcpctl" in advice
    mcpctl(*advice.rpartition(": mcpctl ")[2].split())
    assert mcpctl("logs", "a").err == "Nothing is logged yet.\n"
    [row] = mcpctl("sync", "--json").json["changes"][-1:]
    assert row["launcher"]
    with through("run", "a") as talker:
        talker.text("echo", stderr="hello\n")
    assert ("stderr", "hello") in events(mcpctl, "a")


def test_names_and_projects_are_kept_apart(mcpctl, plain):
    plain("a", "crash", flags=RELAYED)
    mcpctl.spawn("run", "a", code=1)
    assert "Did you mean" in mcpctl("logs", "aa", code=3).err
    (other := mcpctl.base / "other/.git").mkdir(parents=True)
    os.chdir(other.parent)
    assert events(mcpctl, "a") and not events(mcpctl)
    mcpctl("add", "a", "--", "true")
    assert not events(mcpctl, "a")


def test_sessions_at_once_keep_within_the_bound_and_follow_misses_nothing(mcpctl, plain):
    plain("a", flags=RELAYED)
    mcpctl.spawn("run", "a")
    following, followed = mcpctl.start("logs", "a", "-f", "--json"), []
    reader = threading.Thread(target=lambda: followed.extend(map(json.loads, following.stdout)))
    reader.start()
    wait_for(lambda: followed)

    def said():
        return [each["message"].split()[0] for each in list(followed) if each["event"] == "stderr"]

    with through("run", "a") as one, through("serve") as other:
        for round_ in range(12):
            for talker, prefix in ((one, ""), (other, "a__")):
                lines = "".join(f"{prefix}{round_}-{n} {'. ' * 5000}\n" for n in range(15))
                last = talker.begin("tools/call", name=f"{prefix}echo", arguments={"stderr": lines})
            other.reply(last)
            wait_for(lambda done=round_ + 1: len(said()) >= 30 * done)
    following.send_signal(signal.SIGINT)
    reader.join()
    finish(following).expect(130)
    assert len(said()) == len(set(said())) == 360
    files = list((mcpctl.state / "logs").glob("*.jsonl"))
    assert len(files) == 2 and all(each.stat().st_size < 1.3 * 2**20 for each in files)
    assert all(json.loads(line) for each in files for line in each.read_text().splitlines())


def test_a_damaged_unwritable_or_old_log_stops_nothing(mcpctl, plain):
    plain("a", flags=RELAYED)
    mcpctl.spawn("run", "a")
    [file] = (mcpctl.state / "logs").glob("*.jsonl")
    whole = events(mcpctl, "a")
    write(file, b'[]\n{"time": 1}\n\xff{"cut\n' + file.read_bytes() + b'{"unfinished')
    assert events(mcpctl, "a") == whole
    os.utime(old := write(file.with_name("old.jsonl"), ""), (0, 0))
    file.unlink()
    file.mkdir()
    with through("run", "a") as talker:
        talker.text("echo", stderr="still shown\n")
    assert talker.stderr == "still shown\n" and not old.exists()


def test_git_does_not_see_the_logs(repository, plain):
    plain("a", flags=RELAYED)
    repository.git("-C", repository.home, "init", "-q")
    repository.spawn("run", "a")
    assert "logs" not in repository.git("-C", repository.home, "status", "--porcelain", "-uall")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_server_that_another_program_ends_has_not_crashed(mcpctl, plain, number):
    plain("a", flags=RELAYED)
    with through("run", "a") as talker:
        for count in (1, 2, 3):
            os.kill(json.loads(talker.text("report"))["pid"], number)
            wait_for(lambda count=count: [event for event, _ in events(mcpctl, "a")].count("stop") == count)
    assert "exit" not in dict(events(mcpctl, "a")) and not crashing(mcpctl)


def test_a_renamed_server_keeps_its_log_until_another_takes_the_old_name(mcpctl, plain):
    plain("a", "crash", flags=RELAYED)
    mcpctl.spawn("run", "a", code=1)
    before = events(mcpctl, "a")
    mcpctl("rename", "a", "b")
    assert events(mcpctl, "b") == before != []
    mcpctl("add", "a", "--", "true")
    assert not events(mcpctl, "b")


def test_doctor_mentions_a_server_that_keeps_crashing_until_it_is_mended(mcpctl, plain):
    server = plain("a", flags=RELAYED)
    server.switch("crash").touch()
    with through("run", "a") as talker:
        for _ in range(3):
            talker.text("echo", is_error=True)
    assert crashing(mcpctl) == ["mcpctl logs a"]
    mcpctl("doctor")
    server.switch("crash").unlink()
    with through("run", "a") as talker:
        talker.text("die", is_error=True)
        talker.text("echo")
    assert not crashing(mcpctl)
    with through("run", "a") as talker:
        for tool in ("die", "die", "echo"):
            talker.call(tool)
    assert crashing(mcpctl)
    mcpctl("set", "a", "env.MEMORY=more")
    assert not crashing(mcpctl)
