"""Makes each real client connect to its servers without an account, and returns those that it reached."""

import json
import os
import re
import subprocess

from support.machine import write


def _listing(mcpctl, *command):
    return re.sub(r"\x1b\[[0-9;]*m", "", mcpctl.execute([*command, "mcp", "list"]).text)


def prepare(mcpctl):
    """What a user who has trusted the project, and switched telemetry off, has in each client's files."""
    project, home = str(mcpctl.project), mcpctl.home
    write(
        home / ".codex/config.toml",
        f'analytics.enabled = false\n[projects."{project}"]\ntrust_level = "trusted"\n',
    )
    write(home / ".claude.json", {"projects": {project: {"hasTrustDialogAccepted": True}}})
    write(home / ".claude/settings.json", {"enableAllProjectMcpServers": True})
    write(home / ".gemini/settings.json", {"privacy": {"usageStatisticsEnabled": False}})
    write(home / ".gemini/trustedFolders.json", {project: "TRUST_FOLDER"})
    (home / ".config/opencode").mkdir(parents=True)


def codex(mcpctl):
    process = subprocess.Popen(
        ["timeout", "120", "codex", "app-server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )

    def ask(method, **params):
        print(json.dumps({"id": method, "method": method, "params": params}), file=process.stdin, flush=True)
        reply = next(message for message in map(json.loads, process.stdout) if message.get("id") == method)
        assert "result" in reply, reply
        return reply["result"]

    with process:
        ask("initialize", clientInfo={"name": "test", "version": "0"})
        print('{"method": "initialized"}', file=process.stdin, flush=True)
        thread = ask("thread/start", cwd=os.getcwd(), ephemeral=True)["thread"]["id"]
        return {
            server["name"]
            for server in ask("mcpServerStatus/list", threadId=thread)["data"]
            if server["tools"]
        }


def claude_code(mcpctl):
    return set(re.findall(r"(?m)^([\w-]+): .*✔ Connected$", _listing(mcpctl, "claude")))


def gemini(mcpctl):
    # Its listing gives a server five seconds unless the entry says more, and a busy machine needs more.
    paths = [root / ".gemini/settings.json" for root in (mcpctl.home, mcpctl.project)]
    synced = {path: path.read_text() for path in paths if path.exists()}
    for path, text in synced.items():
        settings = json.loads(text)
        for entry in settings.get("mcpServers", {}).values():
            entry["timeout"] = 60_000
        write(path, settings)
    listing = _listing(mcpctl, "gemini")
    for path, text in synced.items():
        write(path, text)
    return set(re.findall(r"(?m)([\w-]+): .*- Connected$", listing))


def opencode(mcpctl):
    return set(re.findall(r"([\w-]+) connected", _listing(mcpctl, "opencode")))


CONNECTED = {"codex": codex, "claude-code": claude_code, "gemini": gemini, "opencode": opencode}
