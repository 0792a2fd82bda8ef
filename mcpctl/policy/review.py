"""The work of `trust`: what the user is shown of a project's entry before trusting it."""

import json
from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple

from mcpctl.config.aliases import main_spelling
from mcpctl.config.entries import Entry, check_config
from mcpctl.config.runners import COMMON_COMMANDS
from mcpctl.config.sandbox import patched, sandbox_of, widens
from mcpctl.config.scopes import Scope
from mcpctl.config.session_variables import changes_what_runs
from mcpctl.formats.values import MISSING, Table, differences, lookup, table_at
from mcpctl.policy.env_files import is_read_from_elsewhere
from mcpctl.secrets.mask import MASK, shown
from mcpctl.state.state import State
from mcpctl.state.trust import Trust


class KeyChange(NamedTuple):
    """Masked. None stands for an absent key."""

    key: str
    before: Any
    after: Any


class Review(NamedTuple):
    entry: Entry
    risks: list[str]
    changes: list[KeyChange]  # Since it was last trusted.


def reviews_of(state: State, names: list[str]) -> list[Review]:
    """For each entry that needs trust, or for those of `names`."""
    state.require_readable()
    named = {state.entry(name).name for name in names}
    return [
        Review(entry, _risks_of_each_scope(state, entry), list(_changes(state.trust, entry)))
        for entry in state.entries_in_use()
        if (not named or entry.name in named) and state.trust.pending(entry)
    ]


def masked(raw: Any) -> Any:
    """As JSON can hold it."""
    return json.loads(json.dumps(shown(raw, None) if isinstance(raw, dict) else {}, default=str))


def _changes(trust: Trust, entry: Entry) -> Iterator[KeyChange]:
    for layer in trust.pending(entry):
        earlier = trust.last_trusted(layer.scope, entry.name)
        if not isinstance(earlier, dict):
            continue
        now = masked(layer.content)
        paths = dict.fromkeys(path for path, _, _ in differences(earlier, now, ()))
        for path in paths:
            before, after = (
                None if (found := lookup(side, path)) is MISSING else found for side in (earlier, now)
            )
            yield KeyChange(".".join(path), before, after)
        if not paths:
            yield KeyChange("a masked value", MASK, MASK)


def _earlier_sandboxes(state: State, entry: Entry) -> Iterator[Table | None]:
    """The one that you gave a server of this name, and the one that you last trusted."""
    own = state.find(entry.name, Scope.user)
    last = [
        (state.trust.last_trusted(each.scope, entry.name) if each.scope.in_project else each.raw) or {}
        for each in entry.layers
    ]
    for config in (
        own.config if own else {},
        reduce(patched, map(main_spelling, last)) if entry.server else {},
    ):
        if entry.server and entry.transport == "stdio" and check_config(config)[0]:
            yield sandbox_of(config)


def _risks_of_each_scope(state: State, entry: Entry) -> list[str]:
    """A patch may cover a risk, and nothing asks again when that patch goes."""
    scopes = [layer.scope for layer in state.trust.pending(entry) if layer.scope is not entry.scope]
    below = [state.entry(entry.name, scope) for scope in scopes]
    return list(dict.fromkeys(risk for each in (entry, *below) for risk in _risks(state, each)))


def _risks(state: State, entry: Entry) -> Iterator[str]:
    """Why the entry must be trusted by its name."""
    config = entry.config
    command = config.get("command")
    if command is not None and not COMMON_COMMANDS.fullmatch(str(command)):
        yield "its command is not a known runner, such as npx or uvx"
    names = [*table_at(config, ("env",)), *(entry.server.env_vars if entry.server else [])]
    for name in names:
        if changes_what_runs(name):
            yield f"it sets {name}"
    if entry.server and entry.server.inherit_env:
        yield "it gets all of your variables"
    if any(widens(each, entry.sandbox) for each in _earlier_sandboxes(state, entry)):
        yield "it lifts its sandbox" if entry.sandbox is None else "it widens its sandbox"
    if "http_headers_helper" in config:
        yield "it runs a shell command for its headers"
    if is_read_from_elsewhere(state, entry):
        yield "its env_file is outside the project"
    for key in ("assume_pkce", "allow_other_issuer"):
        if table_at(config, ("oauth",)).get(key):
            yield f"oauth.{key} relaxes a check of its login"
