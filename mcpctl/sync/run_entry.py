"""The `mcpctl run NAME` entry that a client gets when its own form would mean something else."""

import os
import shutil
import sys
from functools import cache
from typing import Literal

from mcpctl.clients.adapter import Client
from mcpctl.clients.convert import Form, effective, native
from mcpctl.config.entries import Entry
from mcpctl.config.paths import KEYRING_VARIABLES, LOCATION_VARIABLES, Places
from mcpctl.config.references import escape
from mcpctl.formats.values import Table
from mcpctl.policy.trust import inputs

# Whom an entry is for: all of a person's projects, a whole team, or one person in one project.
Audience = Literal["user", "shared", "personal"]

_PASSED_ON = ("enabled", "required", "startup_timeout_sec", "tool_timeout_sec", "description")
_PROXY_VARIABLES = ("HTTPS_PROXY", "NO_PROXY")


@cache
def _own_command() -> list[str]:
    """Desktop apps have no useful PATH. This is the same however mcpctl was started."""
    script = shutil.which("mcpctl", path=os.path.dirname(sys.executable))
    return [script] if script else [sys.executable, "-P", "-m", "mcpctl"]


def launcher_form(client: Client, entry: Entry, audience: Audience, places: Places, reason: str) -> Form:
    variables, secrets = inputs(entry)
    env: Table = {}
    name = ["--", entry.name] if entry.name.startswith("-") else [entry.name]
    if audience == "shared":
        words = ["mcpctl", "run", *map(escape, name)]
        words[1:1] = ["-C", "${workspaceFolder}"] if client.dialect.has_workspace else []
    else:
        flags = ["--scope", "user"] if audience == "user" else ["-C", str(places.root)]
        flags += ["--config", str(places.user_file)] if places.user_file != places.usual_user_file else []
        words = [*_own_command(), "run", *(flags + name if len(name) > 1 else name + flags)]
        words = list(map(escape, words))
        env = {key: escape(str(value)) for key, value in places.moved_by.items()}
    forwarded = list(variables)
    if client.inherits == "few":
        forwarded += LOCATION_VARIABLES if audience == "shared" else ()
        forwarded += KEYRING_VARIABLES if secrets or entry.transport != "stdio" else ()
        forwarded += _PROXY_VARIABLES if entry.transport != "stdio" else ()
    can_forward = client.passes_by_name or client.dialect.variable or client.inherits == "all"
    config = {key: entry.config[key] for key in _PASSED_ON if key in entry.config}
    config |= {
        "command": words[0],
        "args": words[1:],
        "env": env,
        "env_vars": forwarded if can_forward else [],
    }
    form = native(client, effective(config), in_project=audience != "user")
    # The launcher itself honours the timeouts.
    lost = [key for key in form.lost_hints if not key.endswith("_timeout_sec")]
    lost += [] if can_forward else [f"the variable {name} (use a stored secret)" for name in variables]
    return Form(form.entry, reason, lost)
