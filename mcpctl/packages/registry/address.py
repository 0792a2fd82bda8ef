"""Which registry is asked. It is reached like a remote server, so it can have the same keys."""

import os

from mcpctl.config.entries import Entry, Layer
from mcpctl.config.references import escape
from mcpctl.config.scopes import Scope
from mcpctl.errors import Invalid
from mcpctl.formats.values import Table
from mcpctl.state.state import State

OFFICIAL = "https://registry.modelcontextprotocol.io"
VARIABLE = "MCPCTL_REGISTRY"
LOGIN_NAME = "--registry"  # What `mcpctl login` takes in the place of a server's name.


def registry_entry(state: State) -> Entry:
    """The setting's headers go to its own URL, or to the variable's if it has none. Never to another."""
    setting, chosen = state.user_settings.registry, os.environ.get(VARIABLE, "").strip()
    config: Table = {"url": setting} if isinstance(setting, str) else dict(setting or {})
    if chosen and str(config.get("url", chosen)).rstrip("/") != chosen.rstrip("/"):
        config = {}
    if config and not (chosen or "url" in config):
        raise Invalid("[mcpctl] registry has no url", f"Add one, or set {VARIABLE}.")
    config = {"url": escape(chosen) or OFFICIAL} | config
    entry = Entry(LOGIN_NAME, (Layer(Scope.user, state.paths.user_file, config),), ())
    if defects := entry.defects:
        raise Invalid(f"the registry of {VARIABLE if chosen else '[mcpctl]'} is invalid: {defects[0]}")
    return entry
