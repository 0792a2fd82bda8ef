"""A throwaway home and project, and the ways to run mcpctl in them."""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import tomli

from mcpctl.cli.app import run

CHECKOUT = Path(__file__).parents[2]
SUPPORT = Path(__file__).parent
MCPCTL = [sys.executable, "-m", "mcpctl"]
PATIENCE = 120  # Seconds before a test gives up on a process. No test asserts a speed.
EDITS = """add add-json add-toml disable edit enable import install lock logout move remove rename set trust
undo update use"""


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def text(self):
        return self.out + self.err

    @property
    def outcomes(self):
        return {change["name"]: (change["action"], change["reason"]) for change in self.json["changes"]}

    def expect(self, code):
        assert "Traceback" not in self.err, self.err
        assert code is None or self.code == code, self.text
        return self


class Stderr(io.StringIO):
    def fileno(self):
        """For a child that is given this stream, as the browser is."""
        return 2


def run_here(args, stdin=b""):
    """The command line, in this process."""
    out, err, real_stdin = io.StringIO(), Stderr(), sys.stdin
    sys.stdin = io.TextIOWrapper(io.BytesIO(_as_bytes(stdin)))
    try:
        with redirect_stdout(out), redirect_stderr(err):
            code = run(list(map(str, args)))
    finally:
        sys.stdin = real_stdin
    return Result(code, out.getvalue(), err.getvalue())


class Machine:
    def __init__(self, base):
        self.base, self.home, self.project = base, base / "home", base / "project"
        self.home.mkdir(parents=True)
        (self.project / ".git").mkdir(parents=True)
        self.state = self.home / "mcpctl"
        self.user_file = self.state / "config.toml"
        self.project_file = self.project / ".mcp.toml"
        self.local_file = self.project / ".mcp.local.toml"
        self.edits_sync = True

    def enter(self):
        os.environ.update(HOME=str(self.home), USERPROFILE=str(self.home), MCPCTL_HOME=str(self.state))
        os.chdir(self.project)
        return self

    def __call__(self, *args, stdin=b"", code=0):
        words = list(args)
        if words[:1] in (["run"], ["serve"]):  # They take over the process's own streams.
            return self.spawn(*args, stdin=stdin, code=code)
        command = 2 if words[:1] in (["-C"], ["--config"]) else 0
        if not self.edits_sync and words[command] in EDITS.split():
            words.insert(command + 1, "--no-sync")
        return run_here(words, stdin).expect(code)

    def spawn(self, *args, stdin=b"", code=0, **options):
        """The command line, as a process of its own."""
        return self.execute([*MCPCTL, *args], stdin=stdin, **options).expect(code)

    def start(self, *args, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([*MCPCTL, *map(str, args)], text=True, **pipes | options)

    def execute(self, command, stdin=b"", **options):
        done = subprocess.run(
            below_a_client(command), input=_as_bytes(stdin), capture_output=True, timeout=PATIENCE, **options
        )
        return Result(done.returncode, done.stdout.decode(), done.stderr.decode())

    def terminal(self, *args):
        import pexpect

        return pexpect.spawn(
            MCPCTL[0], [*MCPCTL[1:], *map(str, args)], dimensions=(24, 80), encoding="utf-8", timeout=PATIENCE
        )

    def git(self, *args):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        return self.execute(["git", *identity, *args]).expect(0).out

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Change")

    def worktree(self):
        self.commit()
        self.git("worktree", "add", "-q", "--detach", self.base / "linked")
        return self.base / "linked"

    def snapshot(self):
        return {path: path.read_bytes() if path.is_file() else None for path in self.base.rglob("*")}

    def files(self):
        """The user's and the clients', without backups, locks, git's folder and mcpctl's state."""
        found = {}
        for folder, folders, names in os.walk(self.base):
            folders[:] = [name for name in folders if name not in (".git", ".mcpctl") and ".lock" not in name]
            for path in (Path(folder, name) for name in sorted(names)):
                is_state = path.is_relative_to(self.state) and path != self.user_file
                if not is_state and path.suffix not in (".bak", ".lock", ".mcpctl-tmp") and path.exists():
                    found[path] = path.read_bytes()
        return dict(sorted(found.items()))


def below_a_client(command):
    """Such a launcher reads its parent's variables, and pytest was started with the machine's own."""
    words = list(map(str, command))
    needs_one = "--client-env" in words and sys.platform != "win32"
    return ["/bin/sh", "-c", '"$@"; exit $?', "client", *words] if needs_one else words


def _as_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        _as_bytes(content if isinstance(content, str | bytes) else json.dumps(content, indent=2))
    )
    return path


def servers_in(path):
    return tomli.loads(path.read_text(encoding="utf-8-sig")).get("mcp_servers", {})


def finish(process):
    out, err = process.communicate(timeout=PATIENCE)
    return Result(process.returncode, out, err)
