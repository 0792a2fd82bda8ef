"""Starts an entry of a client's file as it stands there, and talks to it."""

import os

from mcpctl.clients import convert
from mcpctl.clients.registry import client_named
from support.talker import StdioTalker


def started(client_id, entry, folder=None, **options):
    config, folder = convert.read(client_named(client_id), entry).config, str(folder or os.getcwd())
    words = [
        word.replace("${workspaceFolder}", folder) for word in (config["command"], *config.get("args", []))
    ]
    return StdioTalker(
        words, env=os.environ | config.get("env", {}), cwd=config.get("cwd", folder), **options
    )
