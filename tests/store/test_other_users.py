"""Root in somebody's home, and a checkout that two people share."""

import os
import pickle
import shutil
import stat
import tempfile
from pathlib import Path

import pytest
from support.clients import EVERY_CLIENT
from support.machine import Machine, servers_in, write
from support.servers import Plain

pytestmark = pytest.mark.skipif(not hasattr(os, "fork") or os.geteuid() != 0, reason="needs root")

ANNA, BEN, TEAM = 4242, 4243, 4300


@pytest.fixture
def machine(mcpctl):
    """Outside pytest's folder, which is closed to other users."""
    for line in ("add a -- x", f"sync {EVERY_CLIENT}", "history", "undo", "list"):
        mcpctl(*line.split())  # Imports all that is needed, since Python's own files may be closed too.
    base = Path(tempfile.mkdtemp()).resolve()
    base.chmod(0o755)
    yield Machine(base).enter()
    shutil.rmtree(base)


def as_user(user, machine, line):
    reading, writing = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            os.setgroups([TEAM])
            os.setgid(user)
            os.setuid(user)
            os.write(writing, pickle.dumps(machine(*line.split(), code=None)))
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as stream:
        result = pickle.load(stream)
    os.waitpid(pid, 0)
    return result


def give(folder, user, group):
    for path in (folder, *folder.rglob("*")):
        os.chown(path, user, group)


@pytest.mark.slow
def test_all_that_root_makes_in_a_home_belongs_to_its_owner(machine):
    del os.environ["MCPCTL_HOME"]
    server = Plain(machine.base / "log")
    write(machine.project / ".git/HEAD", "ref: refs/heads/main\n")
    for folder in (machine.home, machine.project):
        give(folder, ANNA, ANNA)
    for scope in ("user", "project", "local"):
        machine("add", scope, "--scope", scope, "--", "x")
    machine("add", "real", "--", *server.command)
    machine.spawn("call", "real", "echo")
    machine("secret", "set", "k", stdin="value")
    machine("sync", EVERY_CLIENT)
    made = [*machine.home.rglob("*"), *machine.project.rglob("*")]
    assert {"audit.jsonl", "credentials.json", "exclude", ".mcp.local.toml.bak"} <= {p.name for p in made}
    assert [path for path in made if path.stat().st_uid != ANNA] == []
    for line in ("list", "undo", "add b -s user -- x"):
        as_user(ANNA, machine, line).expect(0)


@pytest.mark.slow
def test_two_people_edit_one_group_writable_file(machine):
    write(machine.project_file, "# The team's.\n").chmod(0o664)
    give(machine.project, ANNA, TEAM)
    machine.project.chmod(0o775)
    for number, user in enumerate((ANNA, BEN, ANNA, BEN)):
        home = machine.base / str(user)
        home.mkdir(exist_ok=True)
        give(home, user, user)
        os.environ.update(HOME=str(home), MCPCTL_HOME=str(home / "mcpctl"))
        as_user(user, machine, f"add s{number} -s project -- x").expect(0)
        as_user(user, machine, "list").expect(0)
    status = machine.project_file.stat()
    assert (status.st_gid, stat.S_IMODE(status.st_mode)) == (TEAM, 0o664)
    assert list(servers_in(machine.project_file)) == ["s0", "s1", "s2", "s3"]


def test_a_home_that_cannot_be_written_stops_no_sync_of_the_checkout(machine):
    machine("add", "a", "-s", "project", "--", "x")
    for folder in (machine.home, machine.project):
        give(folder, ANNA, ANNA)
    (machine.state / "history").chmod(0o500)
    result = as_user(ANNA, machine, "sync --scope project --client cursor").expect(0)
    assert "cannot be undone" in result.err and (machine.project / ".cursor/mcp.json").exists()
