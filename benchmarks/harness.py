"""Times whole processes in a throwaway home, taking turns so that a busy moment hits all alike."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

MCPCTL = str(Path(sys.executable).parent / "mcpctl")
CLIENTS = "codex,claude-code,gemini,opencode,claude-desktop,cursor,vscode,windsurf,zed,cline,copilot,prx"
ALL_CLIENTS = f"{CLIENTS},antigravity,pi,kiro,goose,qwen,kilo,kimi,amp,vibe,droid"

_MAKE_CLAUDE_FILE = """
import json, sys
history = [{"display": f"prompt number {n} " * 5, "pastedContents": {}, "tokens": n} for n in range(100)]
projects = {f"/code/project-{n}": {"allowedTools": [], "history": history} for n in range(int(sys.argv[2]))}
json.dump({"projects": projects, "mcpServers": {}}, open(sys.argv[1], "w"), indent=2)
"""


@contextmanager
def throwaway_home():
    outer, folder = dict(os.environ), os.getcwd()
    with tempfile.TemporaryDirectory() as base:
        home, project = Path(base, "home"), Path(base, "project")
        (project / ".git").mkdir(parents=True)
        home.mkdir()
        os.environ.clear()
        os.environ.update(HOME=str(home), PATH=outer["PATH"], LANG="C.UTF-8", DO_NOT_TRACK="1")
        os.chdir(project)
        try:
            yield home
        finally:
            os.chdir(folder)
            os.environ.clear()
            os.environ.update(outer)


def servers(count):
    stdio = 'command = "true"\nargs = ["-y", "package-{n}"]\nenv = {{ A = "b", TOKEN = "${{HOME}}" }}\n'
    remote = 'url = "https://example.com/{n}"\nhttp_headers = {{ Authorization = "Bearer ${{HOME}}" }}\n'
    return "\n".join(
        f"# Server {n}.\n[mcp_servers.s{n}]\n" + (remote if n % 4 == 3 else stdio).format(n=n)
        for n in range(count)
    )


def change_every_server(file):
    text = file.read_text()
    old, new = ("example.com", "example.org") if "example.com" in text else ("example.org", "example.com")
    flag, other = ('"-y"', '"-q"') if '"-y"' in text else ('"-q"', '"-y"')
    file.write_text(text.replace(old, new).replace(flag, other))


def set_up_prx(home):
    """mcpctl writes to no PRX that has not made its own config."""
    write(home / ".openprx/config.toml", "default_temperature = 0.7\n")


def large_claude_file(path, projects):
    """Made by another process, since a child's peak memory counts from its parent's."""
    subprocess.run([sys.executable, "-c", _MAKE_CLAUDE_FILE, path, str(projects)], check=True)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@dataclass
class Case:
    label: str
    command: list
    prepare: object = None
    code: int = 0
    seconds: list = field(default_factory=list)
    megabytes: float = 0

    def run(self):
        if self.prepare:
            self.prepare()
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, self.command)), **quiet)
        _, status, usage = os.wait4(process.pid, 0)
        self.seconds.append(time.perf_counter() - start)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != self.code:
            raise SystemExit(f"{self.label} exited with {process.returncode}")
        self.megabytes = max(self.megabytes, usage.ru_maxrss * 1024 / 1e6)

    @property
    def milliseconds(self):
        return statistics.median(self.seconds[1:]) * 1000  # The first run fills the caches.


def measure(cases, runs):
    for _ in range(runs + 1):
        for case in cases:
            case.run()


def print_table(headers, rows):
    for row in (headers, ["---"] * len(headers), *rows):
        print(f"| {' | '.join(map(str, row))} |")
    print()


def compare_sizes(small_cases, large_cases, headers, runs):
    """Times the same commands at two sizes, and prints how they grow."""
    pairs = list(zip(small_cases, large_cases, strict=True))
    measure([case for pair in pairs for case in pair], runs)
    rows = [
        [
            small.label,
            f"{small.milliseconds:.0f}",
            f"{large.milliseconds:.0f}",
            f"{large.milliseconds / small.milliseconds:.1f}",
            f"{large.megabytes:.0f}",
        ]
        for small, large in pairs
    ]
    print_table(["command", *headers, "ratio", "peak MB"], rows)
