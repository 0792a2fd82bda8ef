"""The editors, which need a display or a browser and run until they are ended."""

import json
import os
import re
import shlex
import subprocess
from contextlib import contextmanager, suppress

import psutil

from support.machine import SUPPORT, write
from support.real_clients.driver import Driver
from support.servers import free_port, wait_for
from support.witness import DESCRIPTION


class Editor(Driver):
    def prepare(self):
        # It asks a login shell.
        write(self.home / ".profile", f"export PATH={shlex.quote(os.environ['PATH'])}\n")
        os.environ["SHELL"] = "/bin/sh"

    @contextmanager
    def started(self, program, *args):
        """Gives a function for its output so far. Afterwards it is ended, with all that it started."""
        log = self.mcpctl.base / f"{program}.out"
        with log.open("w") as file:
            process = psutil.Popen([program, *args], stdin=subprocess.DEVNULL, stdout=file, stderr=file)

        def output():
            assert process.status() != psutil.STATUS_ZOMBIE, f"{program} ended"
            return log.read_text(errors="replace")

        try:
            yield output
        finally:
            for each in [process, *process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
            process.wait()
            print(log.read_text(errors="replace")[-20_000:])


def _server_of(tool):
    return tool["description"].removeprefix(DESCRIPTION)


class VsCode(Editor):
    """Run as code-server, with an extension that starts the servers and writes down the editor's tools."""

    def tools(self, awaited):
        extension, report = self.home / "extensions/tools", self.home / "tools.json"
        manifest = {
            "name": "tools",
            "publisher": "test",
            "version": "1.0.0",
            "engines": {"vscode": "^1.100.0"},
        }
        write(
            extension / "package.json",
            manifest | {"main": "main.js", "activationEvents": ["onStartupFinished"]},
        )
        write(extension / "main.js", (SUPPORT / "real_clients/vscode_extension.js").read_text())
        write(
            extension / "task.json",
            {"awaited": [DESCRIPTION + name for name in awaited], "report": str(report)},
        )
        address = f"127.0.0.1:{free_port()}"
        server = [
            *("--auth", "none", "--bind-addr", address),
            *("--disable-telemetry", "--disable-update-check", "--disable-workspace-trust"),
            *("--user-data-dir", self.home / ".config/Code", "--extensions-dir", extension.parent),
        ]
        # The debugging port keeps a headless browser from ending once the page has loaded.
        browser = ["--headless", "--remote-debugging-port=0", "--enable-logging=stderr"]
        browser += ["--disable-background-networking", *["--no-sandbox"] * (os.geteuid() == 0)]
        with self.started("code-server", *server) as output:
            wait_for(lambda: "HTTP server listening" in output())
            with self.started("chromium", *browser, f"http://{address}/?folder={self.project}"):
                wait_for(report.exists)
        tools = [
            tool for tool in json.loads(report.read_text()) if tool["description"].startswith(DESCRIPTION)
        ]
        return [(_server_of(tool), tool["name"].rpartition("_")[2]) for tool in tools]


class Zed(Editor):
    """Nothing but a click prompts its agent, so these are the tools that its log shows it receiving."""

    def prepare(self):
        super().prepare()
        settings = {
            "session": {"trust_all_worktrees": True},
            "auto_update": False,
            "telemetry": {"metrics": False, "diagnostics": False},
        }
        write(self.home / ".config/zed/settings.json", settings)
        (runtime := self.mcpctl.base / "run").mkdir(0o700)
        os.environ.update(XDG_RUNTIME_DIR=str(runtime), ZED_ALLOW_EMULATED_GPU="1", ZED_ALLOW_ROOT="true")

    def tools(self, awaited):
        os.environ["RUST_LOG"] = "info,context_server=trace"
        with self.started("Xvfb", "-displayfd", "1", "-nolisten", "tcp") as announced:
            os.environ["DISPLAY"] = ":" + wait_for(lambda: re.search(r"(?m)^(\d+)\n", announced()))[1]
            with self.started("zed-editor", self.project) as output:
                wait_for(lambda: {server for server, _ in self._received(output)} >= set(awaited))
                return self._received(output)

    def _received(self, output):
        messages = map(json.loads, re.findall(r"recv: (\{.*\})\s*\n", output()))
        tools = [tool for message in messages for tool in message.get("result", {}).get("tools", [])]
        return [(_server_of(tool), tool["name"]) for tool in tools]
