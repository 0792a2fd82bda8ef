"""What a client's entry really starts or contacts, and where else on this machine there are entries."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from mcpctl.clients import convert
from mcpctl.clients.adapter import Client
from mcpctl.clients.locations import Location
from mcpctl.clients.registry import all_clients, client_named, has_address
from mcpctl.clients.synced import declared_as, without_our_paths, without_our_pin
from mcpctl.config.command_lines import command_line_of
from mcpctl.config.entries import Entry
from mcpctl.config.packages import specs_in
from mcpctl.config.scopes import Scope
from mcpctl.edit.mending import without_cmd
from mcpctl.errors import McpctlError
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import Table, table_at
from mcpctl.plan.planner import SyncOptions
from mcpctl.secrets.mask import shown
from mcpctl.state.state import State
from mcpctl.store.ledger import Record


class Server(NamedTuple):
    """With its secrets masked. For a launcher it is the server behind that."""

    command: str | None = None
    args: list[str] | None = None
    url: str | None = None
    package: str | None = None
    version: str | None = None
    managed: bool = False
    forbidden: str | None = None


def as_declared(state: State, entry: Entry | None, scope: Scope) -> Server:
    if entry is None or entry.defects:
        return Server(managed=True)
    return _described(
        state, entry.pinned_config, entry.config if entry.enabled else {}, scope, is_managed=True
    )


def as_found(state: State, location: Location, key: str, found: Table, record: Record | None) -> Server:
    client, scope = location.client, location.scope
    config = without_cmd(convert.started_by(client, found))
    if convert.is_launcher(client, found):
        behind = _launched(state, config, scope)
        server = (
            as_declared(state, behind, scope)
            if behind
            else _described(state, config, {}, scope, is_managed=True)
        )
        return server._replace(managed=record is not None)
    judged, ours = config, declared_as(state, key, scope) if record else None
    if record and ours:  # What a sync has added is no part of the server.
        judged = without_our_pin(without_our_paths(config, ours, found, record), ours)[0]
    return _described(state, config or found, judged or found, scope, is_managed=record is not None)


def _launched(state: State, config: Table, scope: Scope) -> Entry | None:
    words = list(map(str, config.get("args", [])))
    after = words[words.index("run") + 1 :] if "run" in words else []
    name = after[-1] if "--" in after else "".join(after[:1])
    return state.find(name, Scope.local if scope.in_project else Scope.user)


def _described(state: State, config: Table, judged: Table, scope: Scope, *, is_managed: bool) -> Server:
    masked = shown({key: config[key] for key in ("command", "args", "url") if key in config}, None)
    refusal = (
        state.forbidding(judged, Scope.local if scope.in_project else Scope.user)
        if has_address(judged)
        else None
    )
    return Server(
        masked.get("command"),
        masked.get("args", []) if "command" in masked else None,
        masked.get("url"),
        *_package_in(masked),
        is_managed,
        refusal.message if refusal else None,
    )


def _package_in(config: Table) -> tuple[str | None, str | None]:
    line = command_line_of(config)
    specs = specs_in(line, config["args"]) if line and not line.unclear else []
    if not (line and specs):
        return None, None
    image, _, digest = specs[0].text.partition("@") if line.runner.ecosystem == "oci" else ("", "", "")
    if digest:
        return re.sub(r":[\w.-]+$", "", image), digest
    return specs[0].name or None, specs[0].exact_version(line.runner.ecosystem) or specs[0].wanted or None


def every_location(facts: Facts, options: SyncOptions) -> Iterator[tuple[Facts, Location]]:
    """Of all clients here, and of each other project for which a client keeps servers in its user file."""
    for client in map(client_named, options.clients) if options.clients else all_clients():
        found = [(facts, each) for each in facts.locations_of(client).values()]
        for there, location in [*found, *_in_other_projects(facts, client)]:
            is_wanted = options.scope is None or options.scope.in_project == location.scope.in_project
            if is_wanted and facts.exists(location.target.path):
                yield there, location


def _in_other_projects(facts: Facts, client: Client) -> Iterator[tuple[Facts, Location]]:
    if not (client.local_section and client.lists_projects_at):
        return
    with suppress(McpctlError):  # Reading its user file reports that.
        for root in table_at(facts.data_in(facts.user_file(client), client.syntax), client.lists_projects_at):
            there = Facts(facts.state.at(Path(root)))
            users, table = (
                there.locations_of(client)[Scope.user],
                (*client.lists_projects_at, root, *client.table),
            )
            yield there, replace(users, scope=Scope.local, table=table)
            if project := there.locations_of(client).get(Scope.project):
                yield there, project
