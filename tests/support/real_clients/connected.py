"""A quicker question for four clients, about any server: which of them did you reach?"""

import json
import re

from support.machine import write
from support.real_clients.driver import without_colours
from support.real_clients.listing import Codex


def _listing(mcpctl, program):
    return without_colours(mcpctl.execute([program, "mcp", "list"]).text)


def codex(mcpctl):
    return {server for server, _ in Codex(mcpctl).tools(awaited=())}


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
