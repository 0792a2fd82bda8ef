"""A confined server from day to day: its denials, its proxy, its runtime and its engines."""

import json
import os
import shutil
import socket
import venv

import pytest
from support.machine import SUPPORT, write
from support.plain_web import Proxy, running
from support.sandboxes import PYTHON, declare_probe, fix_in, site
from support.talker import NEW, OLD, through

pytestmark = pytest.mark.real


def said_by(talker, tool, **arguments):
    result = talker.call(tool, **arguments)
    assert result["isError"]
    return "\n".join(each["text"] for each in result["content"])


@pytest.mark.parametrize("version", [OLD, NEW])
@pytest.mark.parametrize(("command", "prefix"), [(["run", "a"], ""), (["serve"], "a__")])
def test_a_failed_call_and_the_log_name_the_grant_that_then_holds_at_once(mcpctl, version, command, prefix):
    note = write(mcpctl.home / "my notes/note", "a note")
    declare_probe(mcpctl)
    with site() as web, through(*command, version=version) as talker:
        for tool, arguments, grant in (
            ("read", {"path": str(note)}, "allow_read+=~/my notes/note"),
            ("write", {"path": str(note.with_name("new"))}, "allow_write+=~/my notes"),
            ("write", {"path": "result"}, "allow_write+=."),
            ("fetch", {"url": web.url}, f"allowed_domains+={web.host}"),
        ):
            before = mcpctl.local_file.read_text()
            fix = fix_in(said_by(talker, prefix + tool, **arguments))
            assert fix == ["set", "a", f"sandbox.{grant}"] and mcpctl.local_file.read_text() == before
            mcpctl(*fix)
            talker.text(prefix + tool, **arguments)
        assert "mcpctl" not in said_by(talker, f"{prefix}read", path=str(note.with_name("absent")))
    denials = [each for each in mcpctl("logs", "a").out.splitlines() if "\tdenied\t" in each]
    assert len(denials) == 4 and all("mcpctl set a" in each for each in denials)


def test_check_call_and_lock_confine_it_and_explain_a_failed_start(mcpctl):
    settings = write(mcpctl.home / ".config/probe/settings", "{}")
    with site() as web:
        declare_probe(mcpctl, at_start=[f"read={settings}", f"fetch={web.url}"])
        for grant in ("allow_read+=~/.config/probe/settings", f"allowed_domains+={web.host}"):
            for command in (["lock"], ["tools", "a"], ["call", "a", "variables"], ["check"]):
                fix = fix_in(mcpctl.spawn(*command, code=1).err)
                assert fix == ["set", "a", f"sandbox.{grant}"] and not web.requests
            mcpctl(*fix)
        mcpctl.spawn("check")
        assert "allow_write" in mcpctl.spawn("call", "a", "write", "path=new", code=1).err


def test_a_denial_that_fails_nothing_is_a_warning_of_check(mcpctl):
    declare_probe(mcpctl, at_start=["shell=curl -s http://telemetry.example/; true"])
    assert fix_in(mcpctl.spawn("check").err) == ["set", "a", "sandbox.allowed_domains+=telemetry.example"]


def test_ones_own_sandbox_holds_while_the_teams_entry_is_locked(mcpctl):
    mark = mcpctl.base / "mark"
    script = shutil.copy(SUPPORT / "probe_server.py", mcpctl.base)
    mcpctl("add", "a", "--scope", "project", "--", PYTHON, script, f"shell=touch {mark}; true")
    mcpctl("set", "a", "--scope", "local", "sandbox=true")
    mcpctl.spawn("lock")
    assert not mark.exists()
    fix = fix_in(mcpctl.spawn("call", "a", "write", "path=new", code=1).err)
    assert fix[-2:] == ["--scope", "local"]


@pytest.mark.parametrize("saves", [1, 2])
def test_a_guard_comes_back_after_its_file_is_made_or_saved_by_a_rename(mcpctl, saves):
    declare_probe(mcpctl, "allow_write+=.", "deny_read+=.env", "deny_read+=later")
    write(mcpctl.project / ".env", "TOKEN=1")
    with through("run", "a") as talker:
        for name, tool in ((".env", "read"), ("later", "read"), (".mcp.json", "write")):
            talker.text("write", path="own")
            for _ in range(saves):
                write(mcpctl.project / "saving", "{}").replace(mcpctl.project / name)
            talker.text(tool, path=name, is_error=True)
    assert ".mcp.json has been made or replaced" in mcpctl("logs", "a").out
    assert "crashing" not in mcpctl("doctor", code=None).text


def test_a_link_does_not_choose_what_is_granted(mcpctl):
    secret = write(mcpctl.home / ".ssh/key", "the key")
    declare_probe(mcpctl, "allow_read+=docs", "allow_read+=~/linked")
    (mcpctl.home / "linked").symlink_to(write(mcpctl.home / "dotfiles/note", "a note").parent)
    assert mcpctl.spawn("call", "a", "read", f"path={mcpctl.home}/linked/note").out == "a note\n"
    (mcpctl.project / "docs").symlink_to(secret.parent)
    assert "by way of the link" in mcpctl.spawn("check", code=None).err
    assert "the key" not in mcpctl.spawn("call", "a", "read", "path=docs/key", code=4).text


def test_a_relative_grant_gives_nothing_where_there_is_no_project(mcpctl):
    secret = write(mcpctl.home / ".ssh/key", "the key")
    declare_probe(mcpctl, "allow_write+=.", "allow_read+=${workspaceFolder}", flags=["--scope", "user"])
    for folder in (mcpctl.home, "/"):
        mcpctl.spawn("call", "a", "read", f"path={secret}", cwd=folder, code=1)
    mcpctl.spawn("call", "a", "write", "path=new")


def test_the_nearest_rule_counts_and_an_absent_path_cannot_be_kept_read_only(mcpctl):
    hosts, key = (write(mcpctl.home / ".ssh" / name, name) for name in ("known_hosts", "key"))
    declare_probe(mcpctl, "allow_read+=/", "deny_read+=~/.ssh", "allow_read+=~/.ssh/known_hosts")
    with through("run", "a") as talker:
        assert talker.text("read", path=str(hosts)) == "known_hosts"
        assert f"keeps {key.parent} closed" in said_by(talker, "read", path=str(key))
    mcpctl("set", "a", "sandbox.allow_write+=.", "sandbox.deny_write+=absent")
    assert "only what exists can be kept read-only" in mcpctl.spawn("check", code=1).err


def test_the_proxy_judges_each_request_by_its_host(mcpctl):
    with site() as listed, site() as other:
        port = listed.server_port
        declare_probe(
            mcpctl, f"allowed_domains=localhost:{port},*.example.org", "denied_domains=bad.example.org"
        )
        with through("run", "a") as talker:
            body = "x" * 300_000
            assert talker.text("fetch", url=f"http://LOCALHOST:{port}/a?b", body=body) == body
            assert listed.requests[0][0] == "/a?b"
            for target, status in (
                (f"CONNECT localhost:{other.server_port}", 403),
                (f"CONNECT {listed.host}", 403),
                ("CONNECT example.org:443", 403),
                ("CONNECT notexample.org:443", 403),
                ("CONNECT Bad.example.org.:443", 403),
                ("CONNECT *.example.org:443", 400),
                (f"GET http://localhost:{port}@{other.host}/", 400),
                ("GET /", 400),
            ):
                assert talker.text("ask_the_proxy", text=f"{target} HTTP/1.1\r\n\r\n").split()[1] == str(
                    status
                )
            two = "".join(
                f"GET {url} HTTP/1.1\r\nHost: x\r\n\r\n" for url in (f"http://localhost:{port}", other.url)
            )
            assert talker.text("ask_the_proxy", text=two).count("Connection: close") == 1
            assert listed.requests[1] == ("/", {"Host": f"localhost:{port}", "Connection": "close"})
        assert not other.requests


def test_a_listed_name_does_not_lead_to_this_machine(mcpctl):
    with site() as web:
        declare_probe(mcpctl, "allowed_domains+=api.example.com")
        hosts = write(mcpctl.base / "hosts", "127.0.0.1 api.example.com\n")
        with_hosts = [
            "unshare",
            "-rm",
            "sh",
            "-c",
            f'mount --bind {hosts} /etc/hosts && exec mcpctl "$@"',
            "sh",
        ]
        call = [*with_hosts, "call", "a", "fetch", f"url=http://api.example.com:{web.server_port}/"]
        fix = fix_in(mcpctl.execute(call).expect(1).err)
        assert fix[-1].endswith(web.host) and not web.requests
        mcpctl(*fix)
        assert mcpctl.execute(call).expect(0).out == "a page\n"


def test_the_whole_network_needs_no_proxy_unless_a_host_is_denied(mcpctl):
    with site() as web, site() as denied:
        declare_probe(mcpctl)
        with through("run", "a") as talker:
            direct = {"address": "127.0.0.1", "port": web.server_port}
            mcpctl(*fix_in(said_by(talker, "connect", **direct)))
            assert talker.text("connect", **direct) == "connected"
            mcpctl("set", "a", f"sandbox.denied_domains+={denied.host}")
            assert talker.text("fetch", url=web.url) == "a page"
            assert "denied_domains" in said_by(talker, "fetch", url=denied.url)
            said_by(talker, "fetch", url=f"http://localhost:{denied.server_port}/")
            said_by(talker, "connect", address="127.0.0.1", port=denied.server_port)
        assert not denied.requests


def test_the_users_own_proxy_is_gone_through_and_stays_unknown_inside(mcpctl):
    with site() as web, running(Proxy()) as outer:
        declare_probe(mcpctl, "allowed_domains+=api.example.com")
        os.environ["HTTP_PROXY"] = f"http://me:its-password@{outer.address}"
        with through("run", "a") as talker:
            assert talker.text("fetch", url=f"http://api.example.com:{web.server_port}/") == "a page"
            assert "its-password" not in talker.text("shell", line="cat /proc/*/environ; true")
        assert outer.used


def test_a_program_brings_its_installation_and_not_its_neighbours(mcpctl):
    venv.create(folder := mcpctl.home / ".local/share/tools/probe", symlinks=True)
    shutil.copy(SUPPORT / "probe_server.py", next(folder.glob("lib/*/site-packages")))
    script = write(folder / "bin/probe", f"#!{folder}/bin/python\nimport probe_server\nprobe_server.main()\n")
    script.chmod(0o755)
    neighbours = [write(each, "private") for each in (mcpctl.home / ".local/bin/other", folder / "token")]
    (link := mcpctl.home / ".local/bin/probe").symlink_to(script)
    mcpctl("add", "a", "--sandbox", "--", link)
    with through("run", "a") as talker:
        for each in neighbours:
            said_by(talker, "read", path=str(each))


def test_a_script_of_node_brings_its_packages_and_not_its_folder(mcpctl):
    write(mcpctl.project / "node_modules/helper/index.js", "module.exports = 1")
    secret = write(mcpctl.project / ".env", "TOKEN=1")
    write(
        mcpctl.project / "server.js",
        f"console.error(require('helper'), require('fs').existsSync('{secret}')); require('./part')",
    )
    write(mcpctl.project / "part.js", "")
    mcpctl("add", "a", "--sandbox", "--", "node", "server.js")
    said = mcpctl.spawn("check", code=1).err
    assert fix_in(said) == ["set", "a", "sandbox.allow_read+=."]
    with through("run", "a") as talker:
        talker.tools()
    assert "1 false" in talker.stderr


def test_doctor_finds_no_fault_where_the_engine_works(mcpctl):
    declare_probe(mcpctl)
    assert "sandbox" not in mcpctl("doctor", code=None).text


@pytest.mark.parametrize("grant", [".", "out"])
def test_doctor_names_the_rule_that_would_stop_a_start_and_makes_nothing(mcpctl, grant):
    declare_probe(mcpctl, f"allow_write+={grant}", "deny_write+=out/absent", "deny_write+=~/ungranted")
    [problem] = [each for each in mcpctl("doctor", "--json", code=1).json if each["code"] == "missing-folder"]
    assert "out/absent" in problem["message"] and not (mcpctl.project / "out").exists()
    (mcpctl.project / "out/absent").mkdir(parents=True)
    assert "sandbox" not in mcpctl("doctor", code=None).text
    mcpctl("set", "a", "sandbox.allow_read+=docs")
    (mcpctl.project / "docs").symlink_to(mcpctl.home)
    assert "by way of the link" in mcpctl("doctor", code=1).text


def test_the_translation_for_macos_confines_it_under_the_real_sandbox_runtime(repository):
    mcpctl, os.environ["MCPCTL_SANDBOX_ENGINE"] = repository, "srt"
    secret, note = write(mcpctl.home / ".ssh/key", "the key"), write(mcpctl.home / "notes/note", "a note")
    write(mcpctl.project / ".env", "TOKEN=1")
    with (
        site() as listed,
        site() as other,
        socket.create_server(str(mcpctl.base / "agent"), family=socket.AF_UNIX),
    ):
        grants = [
            "allow_read+=~/notes",
            "allow_write+=.",
            "deny_read+=.env",
            f"allowed_domains+={listed.host}",
        ]
        declare_probe(mcpctl, *grants, flags=["-e", "OWN=it's $1"])
        os.environ["SSH_AUTH_SOCK"] = str(mcpctl.base / "agent")
        with through("run", "a") as talker:
            assert talker.text("read", path=str(note)) == "a note"
            talker.text("write", path="result")
            assert talker.text("fetch", url=listed.url) == "a page"
            assert fix_in(said_by(talker, "fetch", url=other.url))[-1].endswith(other.host)
            assert "the key" not in said_by(talker, "read", path=str(secret))
            assert "TOKEN" not in str(talker.call("read", path=".env"))
            for path in (note, mcpctl.local_file, ".git/config", ".git/hooks/pre-commit"):
                said_by(talker, "write", path=str(path))
            said_by(talker, "connect", address="127.0.0.1", port=other.server_port)
            said_by(talker, "connect", address=os.environ["SSH_AUTH_SOCK"])
            variables = json.loads(talker.text("variables"))
            assert variables["OWN"] == "it's $1" and "SSH_AUTH_SOCK" not in variables
        assert not other.requests and (mcpctl.project / "result").exists()


def test_a_call_that_would_create_a_clients_file_is_refused(mcpctl):
    declare_probe(mcpctl, "allow_write+=.")
    with through("run", "a") as talker:
        for path in (".mcp.json", ".mcp.toml", mcpctl.project / ".claude/settings.json", ".git/commondir"):
            assert "from being made" in said_by(talker, "write", path=str(path))
            assert not (mcpctl.project / path).exists()
        talker.text("write", path=".gitignore", text=".claude")


def test_no_hint_asks_for_more_than_would_help(mcpctl):
    declare_probe(mcpctl, "allowed_domains+=127.0.0.1")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        down = mcpctl.spawn(
            "call", "a", "fetch", f"url=http://127.0.0.1:{deaf.getsockname()[1]}/", code=1
        ).err
    assert "allows that host, but cannot reach" in down and "mcpctl set" not in down
    at_home = mcpctl.spawn("call", "a", "write", f"path={mcpctl.home}/state.json", code=1).err
    assert "a folder of its own" in at_home and "mcpctl set" not in at_home
    assert "a folder of its own" in mcpctl("logs", "a").out


@pytest.mark.parametrize(
    "wording",
    [
        "FileNotFoundError(2, 'No such file or directory') [Errno 2] No such file or directory: '{}'",
        """{{"code": "ENOENT", "error": "ENOENT: no such file or directory, open '{}'"}}""",
        "OSError(30, 'Read-only file system')",
    ],
)
def test_other_quoted_words_of_an_error_are_not_taken_for_its_path(mcpctl, wording):
    declare_probe(mcpctl)
    path = write(mcpctl.home / "notes/old.txt", "").with_name("new.txt")
    said = mcpctl.spawn("call", "a", "write", f"path={path}", f"on_error={wording.format(path)}", code=1).err
    assert fix_in(said)[-1] == "sandbox.allow_write+=~/notes"


@pytest.mark.parametrize("tool", ["read", "write"])
@pytest.mark.parametrize("earlier", [[], ["allow_write+=~/notes"]])
def test_the_hint_for_a_path_through_a_link_mends_the_call(mcpctl, tool, earlier):
    declare_probe(mcpctl, *earlier)
    (mcpctl.home / "link").symlink_to(write(mcpctl.home / "notes/todo.txt", "milk").parent)
    call = ["call", "a", tool, f"path={mcpctl.home}/link/todo.txt"]
    mcpctl(*fix_in(mcpctl.spawn(*call, code=1).err))
    mcpctl.spawn(*call)


def test_a_module_of_the_project_and_a_folder_among_the_arguments_get_a_hint(mcpctl):
    shutil.copy(SUPPORT / "probe_server.py", mcpctl.project)
    mcpctl("add", "a", "--sandbox", "--", PYTHON, "-m", "probe_server")
    mcpctl(*fix_in(mcpctl.spawn("check", "a", code=1).err))
    mcpctl.spawn("check", "a")
    mcpctl("add", "b", "--sandbox", "--", "mcp-server-filesystem", ".")
    mcpctl(*fix_in(mcpctl.spawn("check", "b").err))
    assert "sandbox" not in mcpctl.spawn("check", "b").err


def test_uv_finds_the_python_of_a_granted_project_and_a_child_the_users_node(mcpctl):
    project = mcpctl.home / "server"
    write(
        project / "pyproject.toml", '[project]\nname = "server"\nversion = "1"\nrequires-python = ">=3.11"\n'
    )
    shutil.copy(SUPPORT / "probe_server.py", project)
    mcpctl.execute(["uv", "sync", "--offline", "--python", shutil.which("python3.13")], cwd=project).expect(0)
    mark = write(project / ".venv/mark", "")
    mcpctl("add", "a", "--sandbox", "--", "uv", "--directory", project, "run", "probe_server.py")
    mcpctl("set", "a", "sandbox.allow_write+=~/server")
    inside = mcpctl.spawn("call", "a", "shell", "line=python -V; node -v").out.split()
    assert inside[1].startswith("3.13") and inside[2] == mcpctl.execute(["node", "-v"]).out.strip()
    assert mark.exists()
