"""The clients that list the tools of their servers themselves."""

import json
import os
import re
import subprocess
from contextlib import contextmanager

from support.machine import write
from support.real_clients.driver import CLIENT_PATIENCE, Driver
from support.servers import wait_for


@contextmanager
def _conversation(*command):
    """Gives a function that sends a line of JSON, and an iterator over those that come back."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["timeout", str(CLIENT_PATIENCE), *command], **pipes) as process:
        yield (
            lambda **message: print(json.dumps(message), file=process.stdin, flush=True),
            map(json.loads, process.stdout),
        )


class Codex(Driver):
    def prepare(self):
        trust = f'[projects."{self.project}"]\ntrust_level = "trusted"\n'
        write(self.home / ".codex/config.toml", f"analytics.enabled = false\n{trust}")

    def tools(self, awaited):
        with _conversation("codex", "app-server") as (send, messages):

            def ask(method, **params):
                send(id=method, method=method, params=params)
                reply = next(message for message in messages if message.get("id") == method)
                assert "result" in reply, reply
                return reply["result"]

            ask("initialize", clientInfo={"name": "test", "version": "0"})
            send(method="initialized")
            thread = ask("thread/start", cwd=os.getcwd(), ephemeral=True)["thread"]["id"]
            servers = ask("mcpServerStatus/list", threadId=thread)["data"]
        return [(server["name"], tool) for server in servers for tool in server["tools"]]


class ClaudeCode(Driver):
    def prepare(self):
        write(self.home / ".claude.json", {"projects": {self.project: {"hasTrustDialogAccepted": True}}})
        write(self.home / ".claude/settings.json", {"enableAllProjectMcpServers": True})

    def tools(self, awaited):
        formats = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        with _conversation("claude", "--print", *formats) as (send, messages):

            def settled():
                send(type="control_request", request_id="status", request={"subtype": "mcp_status"})
                reply = next(message for message in messages if message["type"] == "control_response")
                servers = reply["response"]["response"]["mcpServers"]
                return all(server["status"] != "pending" for server in servers) and servers

            servers = wait_for(settled)
        return [(server["name"], tool["name"]) for server in servers for tool in server.get("tools", [])]


class Pi(Driver):
    def prepare(self):
        os.environ.update(PI_OFFLINE="1", PI_TELEMETRY="0")
        write(self.home / ".pi/agent/trust.json", {self.project: True})

    def tools(self, awaited):
        servers = re.findall(r"(?m)^([\w-]+): connected.*\n.*\n  tools: (.*)", self.run("pi", "mcp", "list"))
        listed = [(server, *tool.split()) for server, tools in servers for tool in tools.split(", ")]
        return [(server, tool) for server, tool, *exposure in listed if exposure != ["[hidden]"]]


class Droid(Driver):
    def prepare(self):
        os.environ.update(
            FACTORY_DROID_AUTO_UPDATE_ENABLED="false",
            FACTORY_OTEL_ENABLED="false",
            FACTORY_AIRGAP_ENABLED="true",
        )

    def tools(self, awaited):
        return re.findall(
            r"\[MCP\] ([\w-]+):(\w+)\) - status: allowed", self.run("droid", "exec", "--list-tools")
        )
