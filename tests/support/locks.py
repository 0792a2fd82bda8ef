"""Reads and writes lock files."""

import json

import tomli

from mcpctl.config.lock import fingerprint
from mcpctl.config.paths import find_paths
from mcpctl.state.state import State
from support.machine import servers_in, write


def records_in(path):
    return tomli.loads(path.read_text()).get("servers", {}) if path.exists() else {}


def pin_by_hand(config_file, name, **record):
    record = {"declared": fingerprint(servers_in(config_file)[name])} | record
    lines = "".join(f"{key} = {_as_toml(value)}\n" for key, value in record.items() if value)
    return write(config_file.with_suffix(".lock"), f"version = 1\n\n[servers.{name}]\n{lines}")


def exported(mcpctl, name):
    """The server's command line. A guarded one reaches a client only behind the launcher."""
    entry = mcpctl("export", "--client", "claude-code").json["mcpServers"][name]
    if entry["args"][:2] == ["run", name]:
        entry = State(find_paths()).entry(name).pinned_config
    return [entry["command"], *entry["args"]]


def _as_toml(value):
    return json.dumps(value, separators=(", ", " = "))
