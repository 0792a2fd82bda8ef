"""The clients that list the tools of their servers themselves."""

import json
import os
import re
import subprocess
from contextlib import contextmanager
from functools import partial

from support.machine import write
from support.plain_web import running
from support.real_clients.driver import CLIENT_PATIENCE, Driver
from support.real_clients.model import AnthropicModel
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

    @contextmanager
    def _thread(self):
        with _conversation("codex", "app-server") as (send, messages):

            def ask(method, **params):
                send(id=method, method=method, params=params)
                reply = next(message for message in messages if message.get("id") == method)
                assert "result" in reply, reply
                return reply["result"]

            ask("initialize", clientInfo={"name": "test", "version": "0"})
            send(method="initialized")
            yield partial(ask, threadId=ask("thread/start", cwd=os.getcwd(), ephemeral=True)["thread"]["id"])

    def tools(self, awaited):
        with self._thread() as ask:
            servers = ask("mcpServerStatus/list")["data"]
        return [(server["name"], tool) for server in servers for tool in server["tools"]]

    def call(self, calls):
        """For each (server, tool, arguments), whether it worked, and its text."""
        with self._thread() as ask:
            ask("mcpServerStatus/list")
            results = [ask("mcpServer/tool/call", server=s, tool=t, arguments=a) for s, t, a in calls]
        return [(not each.get("isError"), _text_of(each["content"])) for each in results]


def _text_of(content):
    return content if isinstance(content, str) else "\n".join(each["text"] for each in content)


class ClaudeCode(Driver):
    def prepare(self):
        write(self.home / ".claude.json", {"projects": {self.project: {"hasTrustDialogAccepted": True}}})
        write(self.home / ".claude/settings.json", {"enableAllProjectMcpServers": True})

    @contextmanager
    def _session(self, *flags):
        """Begins once no server is starting. Given a prompt at once, it would wait only a few seconds."""
        formats = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        with _conversation("claude", "--print", *formats, *flags) as (send, messages):

            def settled():
                send(type="control_request", request_id="status", request={"subtype": "mcp_status"})
                reply = next(message for message in messages if message["type"] == "control_response")
                servers = reply["response"]["response"]["mcpServers"]
                return all(server["status"] != "pending" for server in servers) and servers

            yield wait_for(settled, CLIENT_PATIENCE), send, messages

    def tools(self, awaited):
        with self._session() as (servers, _, _):
            return [(server["name"], tool["name"]) for server in servers for tool in server.get("tools", [])]

    def call(self, calls):
        """As Codex's. It gives its servers the root / among its roots."""
        wanted = [{"name": f"mcp__{server}__{tool}", "input": given} for server, tool, given in calls]
        allowed = ",".join({each["name"] for each in wanted})
        with running(AnthropicModel(wanted)) as model:
            os.environ.update(ANTHROPIC_BASE_URL=model.base, ANTHROPIC_API_KEY="none")
            with self._session("--add-dir", "/", "--allowedTools", allowed) as (servers, send, messages):
                assert {server["status"] for server in servers} == {"connected"}, servers
                send(type="user", message={"role": "user", "content": "Go."})
                next(message for message in messages if message["type"] == "result")
        return [(not each.get("is_error"), _text_of(each["content"])) for each in model.results]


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
