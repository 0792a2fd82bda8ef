"""Some clients merge entries of one name key by key. That can break them, or send a user's headers to a
project's host. This finds such clashes."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mcpctl.clients.adapter import Client
from mcpctl.clients.convert import is_launcher
from mcpctl.clients.registry import all_clients, has_address
from mcpctl.config.paths import Paths
from mcpctl.config.scopes import Scope
from mcpctl.errors import McpctlError
from mcpctl.formats import documents
from mcpctl.formats.values import Table, overlay, same, table_at, without
from mcpctl.state.state import State
from mcpctl.state.trust import Trust
from mcpctl.store import git
from mcpctl.store.draft import Draft
from mcpctl.store.snapshot import take_snapshot
from mcpctl.store.target import Target


def is_harmful(client: Client, lower: object, upper: object) -> bool:
    if client.merging is None:
        return False
    if not (isinstance(lower, dict) and isinstance(upper, dict) and has_address(upper)):
        return False  # An entry without a command or URL is meant to be merged.
    if is_launcher(client, lower) and is_launcher(client, upper):
        return lower.get("enabled") is False and "enabled" not in upper
    inherited = without(lower, *client.merging.harmless_keys)
    return not same(overlay(inherited, upper), upper)


class Projects:
    """Those that mcpctl or the client knows of. In one that neither trusts, only what mcpctl wrote counts."""

    def __init__(self, client: Client, paths: Paths, trust: Trust, user_data: Table) -> None:
        self._client, self._paths = client, paths
        by_client = client.merging.trusted_projects(user_data) if client.merging else []
        self._trusted = {paths.root: False} | trust.projects() | dict.fromkeys(map(Path, by_client), True)
        for root, is_trusted in list(self._trusted.items()):
            for other in git.in_other_checkouts(root):
                self._trusted[other] = is_trusted or self._trusted.get(other, False)

    def tables(self, but: list[Path]) -> Iterator[Table]:
        for root in self._trusted:
            for target in _project_files(self._client, self._paths.at(root)):
                if target.path not in but and os.path.exists(target.path):
                    with suppress(McpctlError):
                        yield self.table_of(root, take_snapshot(target).draft())

    def table_of(self, root: Path, draft: Draft) -> Table:
        table, records = self._client.table, draft.ledger.records
        servers = table_at(draft.data, table)
        return {name: servers[name] for name in servers if self._trusted[root] or (*table, name) in records}


def _project_files(client: Client, paths: Paths) -> list[Target]:
    names = [] if paths.root_is_home else filter(None, (*client.project_files, client.local_file))
    return [Target(paths.root / name, client.syntax, paths.state_folder, paths.root) for name in names]


def described_clashes(state: State) -> Iterator[str]:
    """The user's servers that this project's client files have too, where the client would merge them."""
    for client in [client for client in all_clients() if client.merging]:
        for target in _project_files(client, state.paths):
            with suppress(McpctlError):
                theirs = table_at(documents.load(target.path, client.syntax).data, client.table)
                for name in sorted(theirs.keys() & state.source(Scope.user).servers.keys()):
                    file = target.path.relative_to(state.paths.root)
                    yield f"{file} has a '{name}' too, so yours may get another name in that client"
