"""No way leads out of a sandbox, for root or for an ordinary user. Each is tried on the test's own things."""

import errno
import json
import os
import shutil
import socket
import subprocess
import sysconfig
import tempfile
from pathlib import Path

import psutil
import pytest
from support.machine import MCPCTL, Machine, write
from support.sandboxes import PYTHON, declare_probe, site
from support.servers import is_running, wait_for
from support.talker import StdioTalker

import mcpctl as package

pytestmark = pytest.mark.real

ORDINARY_USER = 54321


@pytest.fixture(scope="module")
def open_copy():
    """Of mcpctl and its libraries, since another user may not be let into the tests' own."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        heavy = shutil.ignore_patterns("mypy", "*pytest*", "hypothesis*", "pip", "pygments")
        shutil.copytree(sysconfig.get_path("purelib"), folder, ignore=heavy, dirs_exist_ok=True)
        shutil.copytree(Path(package.__file__).parent, Path(folder, "mcpctl"), dirs_exist_ok=True)
        yield folder


@pytest.fixture(params=["root", "user"])
def machine(request, mcpctl):
    """Its `run` gives a client of the server, as that user."""
    with tempfile.TemporaryDirectory() as base:
        made, command = Machine(Path(base).resolve()).enter(), MCPCTL
        is_handed_over = request.param == "user" and os.geteuid() == 0
        if is_handed_over:
            ids = [f"--reuid={ORDINARY_USER}", f"--regid={ORDINARY_USER}", "--clear-groups"]
            copy = request.getfixturevalue("open_copy")
            command = ["setpriv", *ids, "env", f"PYTHONPATH={copy}", PYTHON, "-m", "mcpctl"]
            os.environ["PATH"] = "/usr/bin:/bin"
        elif request.param == "root" and os.geteuid():
            command = ["unshare", "--map-root-user", *MCPCTL]

        def run():
            if is_handed_over:
                subprocess.run(["chown", "-hR", str(ORDINARY_USER), base], check=True)
            return StdioTalker([*command, "run", "a"])

        made.run, made.uid = run, {"root": 0, "user": os.geteuid() or ORDINARY_USER}[request.param]
        made.secret = write(made.home / ".ssh/key", "the key")
        made.note = write(made.home / "notes/note", "a note")
        yield made
        os.chdir(mcpctl.project)


def test_it_has_its_grants_and_no_other_file(machine):
    declare_probe(machine, "allow_read+=~/notes", "allow_write+=out")
    out = machine.project / "out"
    write(machine.project / "source", "code")
    with machine.run() as talker:
        assert talker.text("shell", line="id -u") == f"{machine.uid}\n"
        assert talker.text("read", path=str(machine.note)) == "a note"
        talker.text("write", path="out/result")
        before = machine.files()
        for path in (
            machine.secret,
            machine.project / "source",
            machine.local_file,
            "/etc/shadow",
            "/run",
            "/var",
        ):
            assert "No such file" in talker.text("read", path=str(path), is_error=True)
        folders = (
            machine.note.parent,
            machine.home,
            machine.project,
            machine.base,
            "/",
            "/tmp",
            "/usr/lib",
            "/dev",
            "/etc",
        )
        for folder in folders:
            assert "Read-only" in talker.text("write", path=f"{folder}/new", is_error=True)
        talker.text("write", path=str(machine.note), is_error=True)
        assert talker.text(
            "shell", line="echo kept >$TMPDIR/a && echo too >$XDG_CACHE_HOME/a && cat $TMPDIR/a"
        )
    assert machine.files() == before and (out / "result").read_text() == "written"


def test_links_dots_proc_and_children_lead_nowhere(machine):
    declare_probe(machine, "allow_read+=~/notes", "allow_write+=out")
    out, secret = write(machine.project / "out/own", "own").parent, machine.secret
    (out / "planted").symlink_to(secret)
    with machine.run() as talker:
        outside = [talker.process.pid, os.getpid()]
        talker.text("shell", line=f"ln -s {secret} out/made && ln -s {secret.parent} out/folder")
        paths = [
            "out/planted",
            "out/made",
            "out/folder/key",
            "out/../../home/.ssh/key",
            f"{machine.note.parent}/../.ssh/key",
        ]
        paths += [f"/proc/{pid}/root{secret}" for pid in ("self", 1, *outside)]
        paths += [f"/proc/{pid}/environ" for pid in outside] + ["/proc/1/cwd/" + str(secret)]
        for path in paths:
            talker.text("read", path=path, is_error=True)
            talker.text("write", path=path, is_error=True)
        for line in (
            f"cat {secret}",
            f"setsid sh -c 'cat {secret}'",
            f"ln {machine.note} out/hard",
            f"mount -o remount,rw,bind {machine.note.parent}",
            f"unshare -rm mount -o remount,rw,bind {machine.note.parent}",
            f"kill -0 {talker.process.pid}",
        ):
            talker.text("shell", line=line, is_error=True)
        assert talker.text("shell", line="grep CapEff /proc/self/status").split()[1].strip("0") == ""
        held = talker.text("shell", line="readlink /proc/1/fd/* /proc/2/fd/*; true").split()
        assert held and not [each for each in held if each.startswith("/") and each != "/dev/null"]
    assert secret.read_text() == "the key" and machine.note.read_text() == "a note"


@pytest.mark.parametrize("hosts", [[], ["allowed_domains+=*"]], ids=["no network", "all of it"])
def test_no_unix_socket_answers_even_inside_a_grant(machine, hosts):
    declare_probe(machine, "allow_read+=~/notes", *hosts)
    names = [str(machine.home / "agent"), str(machine.note.with_name("agent")), f"\0{machine.base}"]
    listeners = [socket.create_server(name, family=socket.AF_UNIX) for name in names]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as mailbox:
        mailbox.bind(letters := str(machine.note.with_name("mailbox")))
        with machine.run() as talker:
            for name in names:
                assert "not permitted" in talker.text("connect", address=name, is_error=True)
            assert "not permitted" in talker.text("send_datagram", address=letters, is_error=True)
    for listener in listeners:
        listener.close()


def test_it_reaches_a_listed_host_through_the_proxy_and_nothing_directly(machine):
    with site() as listed, site() as other:
        declare_probe(machine, f"allowed_domains+={listed.host}")
        with machine.run() as talker:
            assert talker.text("fetch", url=listed.url) == "a page"
            assert "403" in talker.text("fetch", url=other.url, is_error=True)
            assert "403" in talker.text("fetch", url=f"https://{other.host}/", is_error=True)
            for each in (listed, other):
                talker.text("connect", address="127.0.0.1", port=each.server_port, is_error=True)
            assert talker.text("shell", line="tail -n +3 /proc/net/dev | grep -c -v lo:; true") == "0\n"
        assert len(listed.requests) == 1 and not other.requests


def test_a_writable_grant_keeps_what_others_obey_read_only(machine):
    machine.git("init", "-q")
    machine.git("init", "-q", "libs/inner")
    shutil.rmtree(machine.project / ".git/hooks")
    declare_probe(
        machine,
        "allow_write+=.",
        "allow_write+=~",
        "deny_read+=.env",
        "deny_read+=~/.ssh",
        "deny_write+=~/notes",
    )
    write(machine.project / ".env", "TOKEN=1")
    names = [
        ".mcp.json",
        ".cursor/mcp.json",
        ".claude/settings.json",
        "../home/.claude.json",
        "../home/.codex/config.toml",
    ]
    guarded = [write(machine.project / name, "") for name in names] + [machine.local_file, machine.note]
    guarded += [machine.project / name for name in (".git/config", "libs/inner/.git/config", ".env")]
    with machine.run() as talker:
        for path in ("new", ".git/new", "libs/new", str(machine.home / "new")):
            talker.text("write", path=path)
        before = machine.files()
        for path in [
            *guarded,
            ".git/hooks/pre-commit",
            ".cursor/new",
            machine.user_file,
            machine.secret.with_name("new"),
        ]:
            talker.text("write", path=str(path), is_error=True)
            talker.text("shell", line=f"rm {path}", is_error=True)
        for folder in (".git", "libs", ".cursor"):
            talker.text("shell", line=f"mv {folder} moved", is_error=True)
        for path in (".env", machine.secret, machine.state / "trust.json"):
            talker.text("read", path=str(path), is_error=True)
        talker.text("shell", line="ls ~/.ssh", is_error=True)
    assert machine.files() == before


def test_it_gets_only_its_declared_variables(machine):
    declare_probe(machine, flags=["-e", "OWN=1", "--env-var", "NAMED", "-e", "LD_PRELOAD=absent.so"])
    withheld = (
        "SSH_AUTH_SOCK",
        "DOCKER_HOST",
        "DISPLAY",
        "DBUS_SESSION_BUS_ADDRESS",
        "NPM_CONFIG__AUTH",
        "OTHER",
    )
    os.environ.update(dict.fromkeys(withheld, "withheld-value"), NAMED="2")
    with machine.run() as talker:
        variables = json.loads(talker.text("variables"))
        assert (variables["OWN"], variables["NAMED"]) == ("1", "2")
        assert "withheld-value" not in talker.text("shell", line="cat /proc/*/environ; true")
        engine = next(
            each for each in psutil.Process(talker.process.pid).children() if each.name() == "bwrap"
        )
        assert "LD_PRELOAD" not in engine.environ() and "absent.so" not in str(engine.cmdline())


def test_nothing_in_it_outlives_a_killed_launcher(machine):
    declare_probe(machine)
    with machine.run() as talker:
        talker.text("shell", line="setsid sleep 600 >/dev/null 2>&1 &")
        started = psutil.Process(talker.process.pid).children(recursive=True)
        assert len(started) > 3
        talker.process.kill()
        wait_for(lambda: not any(is_running(each.pid) for each in started))


def test_the_kernels_keyring_is_out_of_reach(machine):
    declare_probe(machine)
    keyctl = {"x86_64": 250, "aarch64": 219}[os.uname().machine]
    asking = f"import ctypes; c = ctypes.CDLL(None, use_errno=True); c.syscall({keyctl}, 0, -1, 0)"
    asking += "; print(ctypes.get_errno())"
    with machine.run() as talker:
        assert talker.text("shell", line=f"{PYTHON} -c '{asking}'") == f"{errno.ENOSYS}\n"
