import itertools
import os
import shutil
import stat
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from filelock import FileLock
from support.crashing import run_until_killed
from support.machine import finish, servers_in, write

from mcpctl.store.state_folder import make_state_folder

ORIGINAL = '# mine\n[mcp_servers.old]\ncommand = "x"\n'


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_several_first_commands_can_make_the_state_folder_at_once(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        for folder in (tmp_path / str(number) for number in range(40)):
            list(pool.map(make_state_folder, [folder] * 8))
            assert "/credentials.json*" in (folder / ".gitignore").read_text().splitlines()


@pytest.mark.slow
def test_32_parallel_adds_keep_32_servers(mcpctl):
    os.environ["MCPCTL_LOCK_TIMEOUT"] = "120"
    for process in [mcpctl.start("add", f"s{number}", "--", "x") for number in range(32)]:
        finish(process).expect(0)
    assert [server["owner"] for server in mcpctl("list", "--json").json] == ["mcpctl"] * 32
    assert all(server["trusted"] for server in mcpctl("list", "--json").json)
    assert [each["id"] for each in mcpctl("history", "--json").json] == list(range(32, 0, -1))


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="crashes are forked")
@pytest.mark.parametrize("command", ["add new -- x", "add ours -- y", "remove ours"])
def test_after_a_kill_at_each_step_the_file_is_whole_and_the_command_succeeds(repository, command):
    mcpctl = repository

    def reset():
        for folder in (mcpctl.project / ".mcpctl", mcpctl.state):
            shutil.rmtree(folder, ignore_errors=True)
        for leftover in mcpctl.project.glob(".mcp.*"):
            leftover.unlink()
        write(mcpctl.local_file, ORIGINAL)
        mcpctl("add", "ours", "-e", "A=1", "--", "x")
        return mcpctl.local_file.read_text()

    def outcome():
        return mcpctl.local_file.read_text(), mcpctl("list", "--json").json

    old = reset()
    mcpctl(*command.split())
    wanted, seen = outcome(), set()
    for step in itertools.count(1):
        reset()
        if not run_until_killed(mcpctl, step, *command.split()):
            break
        seen.add(mcpctl.local_file.read_text())
        assert mcpctl.git("status", "--porcelain") == ""
        mcpctl(*command.split())
        assert outcome() == wanted, step
        assert not list(mcpctl.project.glob("*-tmp"))
    assert seen == {old, wanted[0]}


@pytest.mark.parametrize("room", [0, 100, 2000, 5010])
def test_a_write_that_finds_no_room_loses_nothing(mcpctl, room):
    import resource

    text = ORIGINAL.ljust(5000, "#") + "\n"
    write(mcpctl.user_file, text)
    add = ["add", "new", "--scope", "user", "--", "x"]
    result = mcpctl.spawn(
        *add,
        code=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},  # Python would cut its own cache short.
    )
    assert "File too large" in result.err
    assert mcpctl.user_file.read_text() == text
    assert not list(mcpctl.state.rglob("*-tmp"))
    mcpctl(*add)
    assert mcpctl("get", "new", "--json").json["owner"] == "mcpctl"


@pytest.mark.parametrize("scope", ["user", "local"])
def test_a_link_stays_a_link_and_the_mode_stays(mcpctl, scope):
    target = write(mcpctl.base / "dotfiles" / "mcp.toml", ORIGINAL)
    target.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(target, 1234, 1234)
    owner = target.stat().st_uid
    link = getattr(mcpctl, f"{scope}_file")
    link.parent.mkdir(exist_ok=True)
    link.symlink_to(target)
    mcpctl("add", "new", "--scope", scope, "--", "x")
    assert link.is_symlink() and "new" in servers_in(target)
    assert (mode(target), target.stat().st_uid) == (0o640, owner)
    assert os.listdir(target.parent) == ["mcp.toml"]


@pytest.mark.parametrize("scope", ["project", "local"])
def test_a_link_that_a_repository_ships_is_refused(repository, scope):
    outside = write(repository.home / "other.toml", ORIGINAL)
    getattr(repository, f"{scope}_file").symlink_to(outside)
    repository.git("add", ".")
    assert "leads out of" in repository("add", "new", "--scope", scope, "--force", "--", "x", code=4).err
    assert outside.read_text() == ORIGINAL


def test_a_shipped_link_as_the_state_folder_or_the_backup_leads_nowhere(mcpctl):
    outside = write(mcpctl.home / "precious", "keep")
    write(mcpctl.project_file, ORIGINAL)
    (mcpctl.project / ".mcpctl").symlink_to(mcpctl.home)
    mcpctl("add", "new", "--scope", "project", "--", "x", code=4)
    (mcpctl.project / ".mcpctl").unlink()
    for suffix in (".bak", ".mcpctl.bak"):
        (mcpctl.project / f".mcp.toml{suffix}").symlink_to(outside)
    mcpctl("add", "new", "--scope", "project", "--", "x")
    assert outside.read_text() == "keep"


def test_new_files_and_backups_are_private(mcpctl):
    for scope in ("user", "project", "local"):
        mcpctl("add", "a", "--scope", scope, "--", "x")
    assert mode(mcpctl.user_file) == mode(mcpctl.local_file) == 0o600
    for name in ("b", "c"):
        before = mcpctl.project_file.read_bytes()
        mcpctl("add", name, "--scope", "project", "--", "x")
        assert (mcpctl.project / ".mcp.toml.bak").read_bytes() == before
    assert mode(mcpctl.project / ".mcp.toml.bak") == 0o600


def test_somebody_elses_backup_is_left_alone(mcpctl):
    write(mcpctl.local_file, ORIGINAL)
    theirs = write(mcpctl.project / ".mcp.local.toml.bak", "theirs")
    mcpctl("add", "new", "--", "x")
    assert theirs.read_text() == "theirs"
    assert (mcpctl.project / ".mcp.local.toml.mcpctl.bak").read_text() == ORIGINAL


def test_a_read_only_file_is_left_untouched(mcpctl):
    write(mcpctl.local_file, ORIGINAL).chmod(0o444)
    before = mcpctl.snapshot()
    assert "is read-only" in mcpctl("add", "new", "--force", "--", "x", code=1).err
    assert mcpctl.snapshot() == before
    assert mcpctl("add", "old", "--json", "--", "x").outcomes == {"old": ("unchanged", None)}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"[mcp_servers.a\n", ":1:15: invalid TOML"),
        (ORIGINAL.encode("utf-16"), "UTF-16"),
        (b"\n# caf\xe9\n", ":2: not valid UTF-8"),
        (b"mcp_servers = 3\n", "must be a table"),
        (b"#" * (4 * 2**20 + 1), "4 MiB"),
        (b"a = " + b"[" * 101 + b"]" * 101, "100 levels"),
        (b"a = " + b"[" * 100_000, "100 levels"),
        (b"a." * 100_000 + b"a = 1", "100 levels"),
    ],
    ids=range(8),
)
def test_a_file_that_cannot_be_read_is_never_written(mcpctl, content, cause):
    write(mcpctl.local_file, content)
    before = mcpctl.snapshot()
    for command in ("list", "add new --force -- x", "remove a --force", "disable a", "validate"):
        assert cause in mcpctl(*command.split(), code=5).err
    assert mcpctl.snapshot() == before


def test_a_held_lock_times_out(mcpctl):
    mcpctl("add", "a", "--", "x")
    [ledger] = (mcpctl.project / ".mcpctl").glob("*.json")
    os.environ["MCPCTL_LOCK_TIMEOUT"] = "0.1"
    with FileLock(ledger.with_suffix(".lock")):
        assert "held the lock" in mcpctl.spawn("add", "b", "--", "x", code=1).err
    mcpctl("add", "b", "--", "x")


INTRUDER = """
import sys
from mcpctl.__main__ import main
path, done = sys.argv.pop(1), []
def intrude(event, args):
    if event == "os.chmod" and "config.toml" in str(args[0]) and not done:
        done.append(open(path, "a").write("[theirs]\\n"))
sys.addaudithook(intrude)
main()
"""


def test_a_write_by_a_program_that_ignores_the_lock_is_kept(mcpctl):
    write(mcpctl.user_file, ORIGINAL)
    add = ["add", "new", "--scope", "user", "--", "x"]
    mcpctl.execute([sys.executable, "-c", INTRUDER, mcpctl.user_file, *add]).expect(0)
    assert "[theirs]" in mcpctl.user_file.read_text()
    assert list(servers_in(mcpctl.user_file)) == ["old", "new"]
