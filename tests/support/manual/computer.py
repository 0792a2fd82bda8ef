"""The machine on which a page's examples run."""

import json
import os
import secrets
import shutil
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from support.machine import write
from support.manual.packages import Packages
from support.manual.shell import Shell
from support.registry import Registry, npm_package, server_json

SHOWN_HOME = "/home/you"
CLIENT_FOLDERS = (".claude", ".codex", ".cursor")
REAL_SERVERS = ("mcp-server-filesystem", "mcp-server-everything", "playwright-mcp")
TIME_TOOLS = {"get_current_time": "Tells the time in a zone.", "convert_time": "Converts between two zones."}
NOTES_TOOLS = {"read_note": "Reads a note.", "delete_note": "Deletes a note."}
GIT_CONFIG = """
[user]
name = You
email = you@example.com
[init]
defaultBranch = main
[core]
pager = cat
"""


class Computer(ExitStack):
    """It has Claude Code, Codex and Cursor, without servers. The shell is in ~/shop, a git repository.

    mcpctl and the real node, npx and uvx are in ~/.local/bin. The runners fetch from `packages`, which has
    the real @modelcontextprotocol/server-filesystem, @modelcontextprotocol/server-everything and
    @playwright/mcp, and stand-ins for mcp-server-time and the made-up notes-mcp. The MCP `registry` lists
    io.github.microsoft/playwright-mcp. What a page starts is ended by `callback` or `enter_context`.
    """

    def __init__(self, base, plain_path):
        super().__init__()
        self.base, self._plain_path, self._real_by_shown = base, plain_path, {}

    def __enter__(self):
        self.packages, self.registry = Packages(self.base / "packages"), Registry()
        self.callback(self.packages.stop)
        self.callback(self.enter_context(self.registry).shutdown)
        *_, playwright = [self.packages.forward(_installed(program)) for program in REAL_SERVERS]
        self.packages.stand_in("mcp-server-time", "1.0.0", TIME_TOOLS)
        self.packages.stand_in("notes-mcp", "1.0.0", NOTES_TOOLS)
        package = npm_package("@playwright/mcp", playwright)
        name = "io.github.microsoft/playwright-mcp"
        self.registry.publish(server_json(name, playwright, "Playwright Tools for MCP", packages=[package]))
        self.change_person()
        self.run("git init -q shop && cd shop && git commit -q --allow-empty -m Start")
        return self

    def change_person(self):
        """Goes on in a new shell, in a new home that has the clients and the programs, and no project yet."""
        self.home = self._new_home()
        self.project = self.home / "shop"
        self.show(self.home, SHOWN_HOME)
        for folder in CLIENT_FOLDERS:
            (self.home / folder).mkdir()
        self.write("~/.gitconfig", GIT_CONFIG)
        self.write("~/.npmrc", f"registry={self.packages.npm}\nupdate-notifier=false\naudit=false\n")
        self.write("~/.config/uv/uv.toml", f'index-url = "{self.packages.pypi}"\n')
        self.program("mcpctl", Path(sys.executable).with_name("mcpctl").read_text())
        programs = self.home / ".local" / "bin"
        for name in ("node", "npm", "npx", "uv", "uvx"):
            (programs / name).symlink_to(_installed(name))
        environment = {name: value for name, value in os.environ.items() if name != "MCPCTL_HOME"} | {
            "HOME": str(self.home),
            "PATH": f"{programs}:{self._plain_path}",
            "SHELL": _installed("bash"),
            "NO_COLOR": "1",
            "MCPCTL_REGISTRY": self.registry.url,
        }
        self._shell = Shell(self.base / "bash", environment, self.home)
        self.callback(self._shell.close)

    def _new_home(self):
        """Its path is as long as the one that is shown, so that lines wrap as they would there."""
        while True:
            with suppress(FileExistsError):
                (home := Path("/tmp", f"M{secrets.token_hex(2)[:3]}")).mkdir(mode=0o700)
                self.callback(shutil.rmtree, home, ignore_errors=True)
                return home

    def show(self, real, shown):
        """The page has `shown` for `real`, in commands and output. Equal lengths keep the columns straight.

        For example, https://issues.example is as long as a loopback address with its port.
        """
        self._real_by_shown[shown] = str(real)

    def write(self, name, content):
        """A file under `~/`, or else in the project."""
        return write(self.home / name[2:] if name.startswith("~/") else self.project / name, content)

    def program(self, name, script):
        self.write(f"~/.local/bin/{name}", script).chmod(0o755)

    def trust_the_project_in_the_clients(self):
        """What Codex and Claude Code store when their user agrees in their own dialogs."""
        codex, claude = self.home / ".codex/config.toml", self.home / ".claude.json"
        settings = codex.read_text() if codex.exists() else ""
        write(codex, f'{settings}\n[projects."{self.project}"]\ntrust_level = "trusted"\n'.lstrip())
        data = json.loads(claude.read_text()) if claude.exists() else {}
        section = data.setdefault("projects", {}).setdefault(str(self.project), {})
        section.update(hasTrustDialogAccepted=True, enableAllProjectMcpServers=True)
        write(claude, data)

    def move_in(self):
        """As a user has who has synced once, and trusted the project in the clients."""
        self.trust_the_project_in_the_clients()
        self.run("mcpctl sync")

    def run(self, command):
        """In the page's shell, unseen. It must succeed, and a question gets no for an answer."""
        code, output = self._run(command, [])
        assert code == 0, "\n".join([command, *output])

    def type(self, command):
        return self._run(command.text, command.output)

    def _run(self, command, shown_output):
        for shown, real in self._real_by_shown.items():
            command = command.replace(shown, real)
        code, output = self._shell.run(command, shown_output)
        for shown, real in self._real_by_shown.items():
            output = [line.replace(real, shown) for line in output]
        return code, output


def _installed(program):
    path = shutil.which(program)
    assert path, f"{program} is not on PATH"
    return path
