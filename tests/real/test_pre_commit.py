"""The real pre-commit installs the shipped hook from this repository's last commit, and runs it."""

import os
import re
import subprocess

import pytest
from support.machine import CHECKOUT, write
from support.servers import Plain
from support.team import MEND, found

WHEELS = os.environ.get("MCPCTL_TEST_WHEELS")


@pytest.mark.real
@pytest.mark.usefixtures("whole_path")
def test_the_hook_stops_a_stale_commit(repository):
    assert WHEELS, "MCPCTL_TEST_WHEELS must name a folder with the wheels of hatchling and the dependencies"
    os.environ.update(PIP_NO_INDEX="1", PIP_FIND_LINKS=WHEELS)
    author, server = found(repository, ["claude-code", "codex"]), Plain(repository.base / "server.log")
    author("add", "notes", "-s", "project", "--", *server.command)
    author("set", "notes", "launcher=false")
    author("lock")
    author("sync")
    revision = author.git("-C", CHECKOUT, "rev-parse", "HEAD").strip()
    [hooks] = re.findall(r"(?ms)^```yaml\n(.*?)^```", (CHECKOUT / "docs/teams.md").read_text())
    hooks = re.sub(r"https://\S+", CHECKOUT.as_uri(), hooks).replace("COMMIT", f"'{revision}'")
    write(author.project / ".pre-commit-config.yaml", hooks)
    author.git("add", "-A")
    # It installs mcpctl with all its dependencies, which may take longer than any other program here.
    subprocess.run(["pre-commit", "install", "--install-hooks"], check=True)

    def commit(*flags):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        return author.execute(["git", *identity, "commit", "-m", "Change", *flags])

    assert "Passed" in commit().expect(0).err
    good = author.git("rev-parse", "HEAD")

    author("set", "notes", "env.FOLDER=drafts", "--no-sync")
    assert f"mcpctl {' '.join(MEND)}" in commit("-a").expect(1).err
    author(*MEND)
    author.git("add", ".mcp.toml")
    assert ".mcp.json" in commit().expect(1).err  # The files are mended, and not staged.
    author("set", "notes", "args+=v2")
    assert "has changed since it was locked" in commit("-a").expect(1).err
    assert author.git("rev-parse", "HEAD") == good

    author("lock")
    assert "Passed" in commit("-a").expect(0).err
    assert author.git("rev-parse", "HEAD~") == good
